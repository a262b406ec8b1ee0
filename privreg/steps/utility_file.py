"""The utility comparison, from both models' outputs on records that no model trained on and no attack used."""

from functools import partial
from pathlib import Path

from privreg import storage
from privreg.contracts.document import Side
from privreg.contracts.policy import PairBindings
from privreg.contracts.utility import METRICS, UtilityV1
from privreg.data.split import Role, Split
from privreg.errors import PolicyError
from privreg.evaluation.metrics import measure_utility
from privreg.evaluation.roc import Floats
from privreg.own_code import called
from privreg.steps import host
from privreg.steps.approval import Approval


def write_utility(
    approval: Approval, split: Split, outputs: dict[Side, Floats], digests: dict[Side, str], out: Path
) -> None:
    """`outputs` are of `split.one_row_each(Role.UTILITY)`, with a column for each of the corpus's classes."""
    policy, corpus, rows = approval.policy, split.corpus, split.one_row_each(Role.UTILITY)
    approval.require("the utility evaluator's image", utility_evaluator_image_sha256=host.image_sha256())
    metric, own = policy.utility_metric_id, None
    if approval.code and ":" in metric:
        own = partial(called(approval.code, metric), classes=corpus.classes)
    elif metric not in METRICS[corpus.task]:
        raise PolicyError(f"policy.json: utility_metric_id: must be {' or '.join(METRICS[corpus.task])}")
    targets = corpus.labels[rows] if corpus.values is None else corpus.values[rows]
    found = measure_utility(
        metric, corpus.task, targets, **outputs, tail=policy.tail, seed=policy.bootstrap_seed, own=own
    )
    comparison = UtilityV1(
        schema_version="privreg.utility.v1",
        metric_id=metric,
        baseline_utility=found.baseline,
        candidate_utility=found.candidate,
        baseline_model_sha256=digests["baseline"],
        candidate_model_sha256=digests["candidate"],
        rows=len(rows),
        confidence_level=policy.bootstrap_confidence_level,
        drop_interval=found.drop_interval,
        candidate_interval=found.candidate_interval,
        **policy.model_dump(include=set(PairBindings.model_fields)),
    )
    storage.create(out / "utility.json", comparison.to_bytes())
