"""What attacking a model leaves: its score file, the record of the attack's controls, and its most exposed members."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from privreg import storage
from privreg.contracts.attack import AttackRecord, References
from privreg.contracts.document import Side
from privreg.contracts.scores import DIGEST_COLUMNS, Scores, read_scores, write_scores
from privreg.data.split import AUDITED, CANARIES, TRAINED, Split
from privreg.evaluation.controls import agreement
from privreg.evaluation.roc import Floats
from privreg.scoring.calibrated import ReferenceMargins, attack_each_reference
from privreg.scoring.controls import Rescore, measure_controls
from privreg.scoring.exposure import exposed_records
from privreg.steps import host
from privreg.steps.approval import Approval


def check_scorer(approval: Approval) -> None:
    approval.require(
        "the scorer's code or image",
        attack_implementation_sha256=approval.policy.attack_plan.binding(host.source_sha256(*host.ATTACK_SOURCE)),
        score_evaluator_image_sha256=host.image_sha256(),
    )


def write_score_files(
    approval: Approval,
    side: Side,
    split: Split,
    *,
    model_sha256: str,
    signals: dict[str, Floats],
    rescore: Rescore,
    references: tuple[ReferenceMargins, dict[str, str]] | None,
    out: Path,
    exposure_out: Path,
) -> None:
    """`signals` are of `split.one_row_each(*AUDITED)`, and `references` come with the digests of what trained them."""
    rows, name = split.one_row_each(*AUDITED), f"{side}_scores.csv"
    is_member, is_canary = np.isin(split.role[rows], TRAINED), np.isin(split.role[rows], CANARIES)
    digests = approval.policy.model_dump(include=set(DIGEST_COLUMNS))
    digests |= {"model_sha256": model_sha256, "regularization_profile_sha256": approval.profile_sha256(side)}
    ids, slices = pa.array(split.corpus.ids).take(rows), split.corpus.slice_values(rows)
    scores = Scores(ids, is_member, digests, signals, slices, is_canary if is_canary.any() else None)
    with tempfile.TemporaryFile() as file:
        write_scores(scores, file)
        storage.create_from(out / name, file, private=True)
        file.seek(0)
        written, trained = read_scores(file, name), None
    if references:
        margins, origin = references
        trained = References(
            **origin,
            attack_aucs=attack_each_reference(margins, ~is_canary),
            agreement=agreement(signals["margin"], margins.audited.mean(axis=0), is_member),
        )
    record = AttackRecord(
        schema_version="privreg.attack-record.v1",
        scores_sha256=storage.file_sha256(out / name),
        references=trained,
        controls=measure_controls(written, rescore, split, np.random.default_rng(approval.profiles[side].seed)),
    )
    storage.create(out / f"{side}_attack.json", record.to_bytes())
    storage.create(exposure_out / f"{side}_exposed.csv", exposed_records(written), private=True)
