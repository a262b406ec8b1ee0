"""Models that were trained elsewhere: the rows of their references, and their outputs, checked and attacked."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from privreg import storage
from privreg.contracts.document import Side
from privreg.data.outcomes import Holds
from privreg.data.predictions import Predictions, read_predictions
from privreg.errors import InputError, Problems
from privreg.progress import stage
from privreg.project.config import Project, load_project
from privreg.project.draft import Draft, draft_approval
from privreg.scoring.alignment import reference_problems, slip_problems
from privreg.scoring.saved import Attacker
from privreg.steps.approval import Approval
from privreg.steps.score_files import write_score_files

_FORMULA = re.compile(r"[=+@]|-(?![0-9]+$)")


def as_holds(holds: str | None) -> Holds | None:
    for known in (None, *get_args(Holds)):
        if holds == known:
            return known
    raise InputError("holds: must be probabilities or logits")


def check_not_ours(file: storage.Location) -> None:
    """A safetensors file's header is text that comes first."""
    with storage.opened(file) as stream:
        start = stream.read(256)
    if start[8:9] == b"{" and b'"privreg.encoder.v1"' in start:
        raise InputError(
            f"{file}: was trained by privreg, so it has training records, which a declared change would skip",
            "Use the project that trained it.",
        )


@dataclass(frozen=True)
class Elsewhere:
    draft: Draft
    holds: Holds | None = None
    classes: Sequence[str] = ()

    @cached_property
    def attacker(self) -> Attacker:
        return Attacker(self.draft.split, self.draft.policy.attack_plan, self.draft.project.config.seed)

    @cached_property
    def _columns(self) -> list[str]:
        project, is_table = self.draft.project, not self.draft.split.corpus.inputs
        return list(project.config.data.open(project.folder, self.draft.code).cells.columns) if is_table else []

    def read(self, file: storage.Location, *, is_model: bool = False) -> Predictions:
        """Saved predictions, or those that weights give."""
        draft, needed = self.draft, self.attacker.needed
        if not is_model and file.suffix.lower() != ".safetensors":
            return read_predictions(file, draft.split.corpus, draft.job.table, needed, self.holds)
        if not (draft.code and draft.job.recipe.model != "mlp" and draft.policy.attack_plan.features):
            raise InputError(
                f"{file}: privreg cannot run this model",
                "Give its predictions. For safetensors weights, training.model can name what builds their module.",
            )
        from privreg.steps.weights import predict

        check_not_ours(file)
        arguments = file, draft.split, needed, draft.job.recipe, draft.code
        return predict(*arguments, columns=self._columns, classes=self.classes, device=draft.project.config.device)

    def reference_files(self, folder: storage.PathLike | None, side: Side) -> list[storage.Location]:
        count = self.attacker.plan.references
        if bool(count) != (folder is not None):
            raise InputError(
                f"attack.references is {count}, and --references is {'not ' * bool(count)}given",
                "`privreg references` lists the rows to train them on. With 0 of them, the audit is far weaker.",
            )
        names = [f"{side}_reference_{number}.*" for number in range(count)]
        found: dict[str, list[storage.Location]] = {n: [*storage.locate(folder or "").glob(n)] for n in names}
        if wrong := [name for name, files in found.items() if len(files) != 1]:
            raise InputError(f"{folder}: needs exactly one file of each of these names: {', '.join(wrong)}")
        return [files[0] for files in found.values()]

    def attack(
        self,
        approval: Approval,
        side: Side,
        predictions: Predictions,
        reference_files: Sequence[storage.Location],
        model_sha256: str,
        work: Path,
    ) -> None:
        """Leaves the scorer's files in `work/scorer`, and the most exposed members in `work/private`."""
        stage(f"Attacking the {side}")
        attacker, references = self.attacker, None
        Problems(slip_problems(predictions, attacker.split, attacker.needed, features=attacker.plan.features)).raise_as(
            InputError,
            "They slipped against their ids, the classes are misnamed, or the model learned nothing. "
            "Take the ids from the very rows that are predicted, with no shuffling in between.",
        )
        if reference_files:
            references = attacker.references([self.read(file) for file in reference_files])
            margin, names = attacker.margins(predictions, attacker.audited), [file.name for file in reference_files]
            Problems(
                reference_problems(margin, attacker.is_member, references.audited, references.is_in, names)
            ).raise_as(
                InputError, "Train each as that model was trained, on the rows that `privreg references` gives it."
            )
        origin = {
            "profile_sha256": approval.profile_sha256(side),
            "training_code_sha256": approval.policy.training_code_sha256,
        }
        write_score_files(
            approval,
            side,
            attacker.split,
            model_sha256=model_sha256,
            signals=attacker.signals(predictions, references),
            rescore=partial(attacker.rescore, predictions),
            references=(references, origin) if references else None,
            out=work / "scorer",
            exposure_out=work / "private",
        )


def reference_rows(project: storage.PathLike | Project, *, out: storage.PathLike | None = None) -> pa.Table:
    """For each id, whether each reference model trains on it, and whether the audit needs its predictions.

    `out` is a .csv or .parquet file. It says much of who was trained on, so it is private.
    """
    draft = draft_approval(load_project(project), local=True)
    attacker, name = Elsewhere(draft).attacker, draft.job.table.id
    if not (draft.policy.trained_elsewhere and attacker.plan.references and name):
        raise InputError("this needs a declared change, data.id, and attack.references above 0")
    ids = draft.split.corpus.ids
    flags = {f"reference_{number}": rows for number, rows in enumerate(attacker.reference_rows())}
    table = pa.table({name: ids, "predict": np.isin(np.arange(len(ids)), attacker.needed), **flags})
    if out is not None:
        suffix, file = Path(str(out)).suffix.lower(), io.BytesIO()
        if suffix not in (".csv", ".parquet"):
            raise InputError(f"{out}: must end in .csv or .parquet")
        if suffix == ".csv" and any(map(_FORMULA.match, ids)):
            raise InputError(f"{out}: a spreadsheet would run some of the ids as formulas", "Write a .parquet file.")
        (csv.write_csv if suffix == ".csv" else parquet.write_table)(table, file)
        storage.create(storage.locate(out), file.getvalue(), private=True)
    return table
