"""A signed verdict as an in-toto attestation, for deployers who check with cosign.

Some releases of cosign exit 0 whatever the predicate's type, but all compare the subject's digest. So only a pass that
approves has the model as its subject. Any other verdict's subject is verdict.json, and it names its candidate inside.
"""

from dataclasses import dataclass

from privreg import storage
from privreg.contracts.verdict import Decided, Verdict
from privreg.errors import AlreadyExistsError, InputError, NotApprovedError, PolicyError
from privreg.signing.attestation import Statement, holds, sign_statement
from privreg.signing.publish import VERDICT, check_vacant
from privreg.signing.signer import Signer
from privreg.signing.trust import Trust, load_trust
from privreg.steps.verify import check_approves, check_full_outputs, open_verdict, replays_beside, verify
from privreg.typed_files import read_document

APPROVAL, APPROVAL_TYPE = "approval.intoto.sigstore.json", "urn:privreg:attestation:approval:v1"
RECORD, RECORD_TYPE = "not-approved.intoto.sigstore.json", "urn:privreg:attestation:not-approved:v1"


@dataclass(frozen=True)
class Attested:
    path: str
    predicate_type: str
    refusal: str | None
    """Why the verdict does not approve its model. None if it does."""
    exit_code: int


def _leave(
    verdict: Verdict,
    refusal: NotApprovedError | PolicyError | None,
    signer: Signer,
    trust: Trust,
    key: storage.PathLike,
    out: storage.Location,
) -> Attested:
    predicate = verdict.model_dump(mode="json")
    if refusal is None and isinstance(verdict, Decided):
        subject = verdict.model_name or "candidate_model"
        path, statement = out / APPROVAL, Statement(subject, verdict.candidate_model_sha256, APPROVAL_TYPE, predicate)
    else:
        path, statement = out / RECORD, Statement(VERDICT, verdict.digest(), RECORD_TYPE, predicate)
    if not (path.exists() and holds(read_document(path), statement)):
        try:
            storage.create(path, sign_statement(statement, signer, trust, key))
        except AlreadyExistsError:
            # A racing publisher of the same verdict signs the same statement in other bytes.
            if not holds(read_document(path), statement):
                raise
    if refusal is None:
        return Attested(str(path), APPROVAL_TYPE, None, 0)
    return Attested(str(path), RECORD_TYPE, refusal.problems[0], getattr(refusal, "exit_code", 1))


def check_unfinished(out: storage.Location) -> None:
    """The attestation is written last, so a verdict without one is a job that broke off."""
    if any((out / name).exists() for name in (APPROVAL, RECORD)):
        check_vacant(out)


def attest_published(
    verdict: Verdict,
    signer: Signer,
    trust: Trust,
    key: storage.PathLike,
    out: storage.Location,
    objection: NotApprovedError | PolicyError | None = None,
) -> Attested:
    """For the gate, which has published `verdict` in `out`. `signer` is `trust.signer(key, "gate")`.

    `objection` is a reason not to approve that the folder does not show.
    """
    try:
        if objection:
            raise objection
        if isinstance(verdict, Decided) and verdict.status == "pass" and verdict.replay_required:
            raise NotApprovedError("the policy requires an independent replay, which can only come later")
        failed = [each for each in replays_beside(out, verdict, trust) if each.found.failed]
        check_full_outputs(check_approves(verdict, trust, verdict.candidate_model_sha256 or "", failed))
    except (NotApprovedError, PolicyError) as refusal:
        return _leave(verdict, refusal, signer, trust, key, out)
    return _leave(verdict, None, signer, trust, key, out)


def attest(
    verdict: storage.PathLike,
    *,
    trust: storage.PathLike,
    key: storage.PathLike,
    model: storage.PathLike,
    out: storage.PathLike | None = None,
) -> Attested:
    """Attest a trusted verdict on `model` with the gate's key, in `out` or else beside the verdict."""
    roots, place = load_trust(trust), storage.locate(verdict)
    signer = roots.signer(key, "gate")
    document, _ = open_verdict(verdict, roots)
    if storage.file_sha256(storage.locate(model)) != document.candidate_model_sha256:
        raise InputError(f"{model}: is not the verdict's candidate")
    folder = storage.locate(out) if out else place if place.is_dir() else place.parent
    try:
        # What is attested as approved is what `verify` itself read and returned.
        passed = verify(verdict, trust=trust, model=model)
    except (NotApprovedError, PolicyError) as refusal:
        return _leave(document, refusal, signer, roots, key, folder)
    return _leave(passed, None, signer, roots, key, folder)
