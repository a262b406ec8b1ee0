"""The part of a replay that runs the model's code. It holds no key, and signs nothing.

Its result is a flat folder: `retrained.*` is the evidence on the new pair, `shipped.*` that on the run's own pair
where the two differ, and `build` the digest of the image or installation that made them.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from privreg import storage
from privreg.contracts.document import SIDES, Side
from privreg.data.sources import Source
from privreg.errors import PolicyError
from privreg.steps import host, train
from privreg.steps.approval import Approval
from privreg.steps.model_files import model_sha256
from privreg.steps.prepare import prepare_source
from privreg.steps.score import score
from privreg.steps.utility import compare_utility


class _OnAnyBuild(Approval):
    """A replay may have other libraries or another image. Its data and code must still be those that are bound."""

    def require(self, what: str, **found: str) -> None:
        try:
            super().require(what, **{name: value for name, value in found.items() if "_image_" not in name})
        except PolicyError as error:
            raise PolicyError(error.problems, "A replay needs the run's data, and its release of privreg.") from error


def remeasure(
    approval: Approval,
    dataset: Path,
    evidence: Path,
    retrained: dict[Side, Path],
    references: dict[Side, Sequence[Path]],
    device: str,
    out: Path,
) -> None:
    """Attack and measure the new pair. Other weights say nothing of the ones that ship, so then those too."""
    pairs = {"retrained": retrained}
    if any(model_sha256(retrained[side], side) != model_sha256(evidence, side) for side in SIDES):
        pairs["shipped"] = dict.fromkeys(SIDES, evidence)
    for name, pair in pairs.items():
        with tempfile.TemporaryDirectory() as scratch:
            made = Path(scratch, "made")
            for side in SIDES:
                score(approval, side, dataset, pair[side], references[side], device, made, Path(scratch, "exposure"))
            compare_utility(approval, dataset, pair, device, made)
            for file in made.iterdir():
                storage.create(out / f"{name}.{file.name}", storage.read(file), private=True)
    storage.create(out / "build", host.image_sha256().encode())


def retrain(approval: Approval, data: Source, evidence: Path, device: str, out: Path) -> None:
    """All of it in this process, from the data, in a new folder that no earlier result can be found in."""
    approval = _OnAnyBuild(**{field.name: getattr(approval, field.name) for field in fields(approval)})
    with tempfile.TemporaryDirectory(prefix="privreg-") as scratch:
        prepare_source(approval, data, dataset := Path(scratch, "dataset"))
        models = {side: Path(scratch, side) for side in SIDES}
        references = {side: Path(scratch, f"{side}-references") for side in SIDES}
        for side in SIDES:
            train.train(approval, side, dataset, device, models[side])
            train.references(approval, side, dataset, device, references[side])
        remeasure(approval, dataset, evidence, models, {side: [references[side]] for side in SIDES}, device, out)
