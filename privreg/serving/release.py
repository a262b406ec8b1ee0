"""Opening a model for serving: the very bytes that passed, at no wider exposure than was judged."""

from dataclasses import dataclass
from typing import Any

from privreg import storage
from privreg.contracts.document import sha256, validate
from privreg.contracts.outputs import FULL_OUTPUTS, OutputPolicy
from privreg.errors import InputError, NotApprovedError
from privreg.exposure import no_wider
from privreg.serving.callers import check_name
from privreg.serving.model import Servable, load
from privreg.steps.verify import verify


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    model: Servable
    outputs: OutputPolicy = FULL_OUTPUTS
    expires_on: str | None = None
    self_attested: bool = False


def _narrowed(judged: OutputPolicy, changes: dict[str, Any]) -> OutputPolicy:
    kept = {} if changes.get("label_only") or (changes and judged.label_only) else judged.model_dump()
    served = validate(kept | changes, "outputs", OutputPolicy)
    if not no_wider(served, judged):
        raise NotApprovedError(
            f"the verdict covers {judged}, and {served} cannot be computed from that",
            "Serve what was judged, or approve these outputs and run the gate again.",
        )
    return served


def open_release(
    model: storage.PathLike,
    *,
    verdict: storage.PathLike,
    trust: storage.PathLike,
    name: str | None = None,
    **outputs: Any,
) -> Release:
    """`outputs` are fields of an `OutputPolicy`, which replace those that were judged."""
    passed = verify(verdict, trust=trust, model=model, restricted_outputs=True)
    data = storage.read(storage.locate(model))
    if sha256(data) != passed.candidate_model_sha256:
        raise NotApprovedError(
            f"{model}: changed while it was being verified", "A pass covers only the very file that was attacked."
        )
    served = _narrowed(passed.outputs or FULL_OUTPUTS, outputs)
    name = check_name(name or passed.model_name or "model")
    loaded = load(data)
    if loaded.task == "language_model":
        raise InputError(
            f"{model}: is a language model, which privreg does not serve",
            "Run `privreg verify` before starting a server that is made for generating text.",
        )
    if loaded.task != "classification" and served != FULL_OUTPUTS:
        raise InputError(f"{model}: is a {loaded.task} model, and only a classifier can be served with {served}")
    return Release(name, passed.candidate_model_sha256[:12], loaded, served, passed.expires_on, passed.self_attested)
