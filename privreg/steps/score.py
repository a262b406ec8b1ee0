"""Attacking one model that privreg can query."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from privreg import storage
from privreg.contracts.document import Side
from privreg.data.split import Rows
from privreg.errors import InputError
from privreg.evaluation.roc import Floats
from privreg.progress import stage
from privreg.scoring.queries import Queries
from privreg.scoring.signals import compute_signals
from privreg.scoring.tasks import plain_signals
from privreg.steps.approval import Approval
from privreg.steps.score_files import check_scorer, write_score_files
from privreg.steps.train import open_model, open_references, open_trainer
from privreg.training.loop import TARGET
from privreg.training.network import Network


def score(
    approval: Approval,
    side: Side,
    dataset: Path,
    trained: Path,
    reference_shards: Sequence[Path],
    device: str,
    out: Path,
    exposure_out: Path,
) -> None:
    stage(f"Attacking the {side}")
    check_scorer(approval)
    trainer = open_trainer(approval, side, dataset, device)
    model, replay = open_model(approval, side, trained, trainer.device)
    split, references = trainer.split, open_references(approval, reference_shards)
    queries = Queries(model.network, model.encoder, split, trainer.config.outputs, trainer.config.seed)

    def initial() -> Network:
        if trainer.initial_weights_sha256 != replay.initial_weights_sha256:
            raise InputError("the model's function now gives other initial weights than those that were trained from")
        return trainer.initial([TARGET])

    def rescore(rows: Rows) -> tuple[dict[str, Floats], float]:
        outputs, targets = queries.outputs(rows)[0], model.encoder.targets(split.corpus, rows)
        return plain_signals(model.encoder.task, outputs, targets), np.abs(outputs).max()

    write_score_files(
        approval,
        side,
        split,
        model_sha256=replay.model_sha256,
        signals=compute_signals(queries, approval.policy.attack_plan, references and references[0], initial),
        rescore=rescore,
        references=references,
        out=out,
        exposure_out=exposure_out,
    )
    storage.create(out / f"{side}_replay.json", replay.to_bytes())
