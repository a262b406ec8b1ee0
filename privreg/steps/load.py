"""Loading a model file. One that holds code runs it, so it is first checked against its verdict."""

from privreg import storage
from privreg.contracts.document import sha256
from privreg.errors import InputError, NotApprovedError
from privreg.steps.verify import verify
from privreg.training.device import choose_device
from privreg.training.loading import LoadedModel
from privreg.training.model import Model


def load_model(
    model: storage.PathLike,
    *,
    verdict: storage.PathLike | None = None,
    trust: storage.PathLike | None = None,
    run_code: bool = False,
    device: str = "cpu",
) -> LoadedModel:
    """With `verdict` and `trust`, only a model with a trusted pass is loaded."""
    if (verdict is None) != (trust is None):
        raise InputError("verdict and trust go together")
    data = storage.read(storage.locate(model))
    digest = sha256(data)
    passed = verify(verdict, trust=trust, model=model, restricted_outputs=True) if verdict and trust else None
    if passed and passed.candidate_model_sha256 != digest:
        raise NotApprovedError(f"{model}: changed while it was being verified")
    return LoadedModel(Model.from_bytes(data, choose_device(device), run_code=run_code or bool(passed)), digest)
