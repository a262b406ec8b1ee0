"""Comparing the utility of two models that privreg can query."""

from pathlib import Path

import numpy as np

from privreg.contracts.document import Side
from privreg.data.encoder import lookup
from privreg.data.split import Role
from privreg.evaluation.roc import Floats
from privreg.progress import stage
from privreg.scoring.queries import Queries
from privreg.steps.approval import Approval
from privreg.steps.prepare import open_split
from privreg.steps.train import checked_source, open_model
from privreg.steps.utility_file import write_utility
from privreg.training.device import choose_device


def utility_outputs(queries: Queries) -> Floats:
    """As they are served: a regressor's in its own units, and a classifier's with no chance for a class it lacks."""
    encoder, outputs = queries.encoder, queries.outputs(queries.split.one_row_each(Role.UTILITY))[0]
    if encoder.task == "classification":
        places = lookup(encoder.classes, queries.split.corpus.classes)
        return np.where(places >= 0, outputs[:, places] / getattr(queries.policy, "temperature", 1), -np.inf)
    return encoder.in_own_units(outputs)


def compare_utility(approval: Approval, dataset: Path, trained: dict[Side, Path], device: str, out: Path) -> None:
    stage("Comparing utility")
    checked_source(approval)
    split, outputs, digests = open_split(approval, dataset), {}, {}
    for side, folder in trained.items():
        model, record = open_model(approval, side, folder, choose_device(device))
        outputs[side] = utility_outputs(Queries(model.network, model.encoder, split, approval.profiles[side].outputs))
        digests[side] = record.model_sha256
    write_utility(approval, split, outputs, digests, out)
