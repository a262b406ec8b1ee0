"""Judging an evidence folder, and signing whichever of the four statuses results."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from privreg import storage
from privreg.contracts.attempt import Trial
from privreg.contracts.policy import Policy, PolicyV1, check_not_expired
from privreg.contracts.verdict import Decided, Errored, Insufficient, Verdict
from privreg.errors import InputError, InsufficientDataError, PrivregError, RunError
from privreg.evaluation.evidence import Evidence
from privreg.report.files import write_reports
from privreg.signing.bundle import bundle_path
from privreg.signing.publish import VERDICT, check_vacant, publish
from privreg.signing.trust import Trust, load_trust
from privreg.steps.approval import SIGNED_BY
from privreg.steps.attest import attest_published, check_unfinished
from privreg.steps.evidence import VerifiedFiles, parse_evidence, verify_files
from privreg.steps.model_files import model_sha256
from privreg.steps.verify import open_verdict


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _stamp(trust: Trust, at: str) -> dict[str, Any]:
    return {
        "schema_version": "aidefend.training-privacy-evaluation.v4",
        "evaluated_at": at,
        "self_attested": trust.self_attested,
    }


def _conditions(policy: Policy, at: str) -> dict[str, Any]:
    """What the policy asks beyond its gates, for those who hold only the verdict."""
    if not isinstance(policy, PolicyV1):
        return {"expires_on": None}
    lapses = str(date.fromisoformat(at[:10]) + timedelta(policy.verdict_days)) if policy.verdict_days else None
    return {
        "expires_on": min(filter(None, [policy.expires_on, lapses]), default=None),
        "replay_required": policy.replay_required,
        "max_attempts": policy.max_attempts,
        "trial": Trial.of(policy),
    }


def decided(
    files: VerifiedFiles, evidence: Evidence, trust: Trust, *, at: str | None = None, attempt: int | None = None
) -> Decided:
    # Imported here, so that a missing dependency is a signed error and a bad signature a quick one.
    from privreg.evaluation.decision import decide, failed_gates

    findings, policy, candidate = decide(evidence), evidence.policy, evidence.models["candidate"]
    failures, at = failed_gates(findings.gates), at or now()
    return Decided(
        status="fail" if failures else "pass",
        failures=failures,
        input_evidence_state="verified",
        policy_version=policy.policy_version,
        comparison_bindings=policy.bindings(),
        replay_records_verified=candidate.replay is not None,
        model_name=getattr(policy, "model_name", None),
        attempt=attempt,
        attack_plan=getattr(policy, "attack_plan", None),
        mechanism=getattr(candidate.profile, "mechanism", None),
        strength=getattr(candidate.profile, "strength", None) or None,
        outputs=getattr(candidate.profile, "outputs", None),
        description=getattr(candidate.profile, "description", None),
        **files.digests(),
        **dict(findings),
        **_conditions(policy, at),
        **_stamp(trust, at),
    )


def judge(folder: storage.Location, trust: Trust, attempt: int | None = None) -> Verdict:
    """The verdict on `folder`, unsigned. Nothing that goes wrong in here can be a pass."""
    try:
        files = verify_files(folder, trust)
        return decided(files, parse_evidence(files), trust, attempt=attempt)
    except storage.StoreError, RunError, OSError, MemoryError:
        # The machine failed, and not the evidence. So there is no verdict, and the same command can be tried again.
        raise
    except Exception as error:
        candidate = None
        with suppress(PrivregError):
            candidate = model_sha256(folder, "candidate")
        fields: dict[str, Any] = _stamp(trust, now()) | {
            "failures": [],
            "input_evidence_state": "unverified",
            "verified_input_digests": None,
            "candidate_model_sha256": candidate,
            # Another library's message might quote the data.
            "reason": str(error)
            if isinstance(error, PrivregError | ImportError)
            else "evaluation stopped unexpectedly",
        }
        if isinstance(error, InsufficientDataError):
            return Insufficient(status="insufficient_data", **fields)
        return Errored(status="error", error_class=type(error).__name__, **fields)


def _resumed(judged: Verdict, trust: Trust, out: storage.Location) -> Verdict:
    """The verdict that an interrupted call published in `out`, if it says what `judged` does."""
    published, times = open_verdict(out, trust)[0], {"evaluated_at", "expires_on"}
    if published.model_dump(exclude=times) != judged.model_dump(exclude=times):
        check_vacant(out)
    if isinstance(published, Decided):
        check_not_expired(published.expires_on)
    return published


def evaluate(
    evidence: storage.PathLike,
    *,
    trust: storage.PathLike,
    key: storage.PathLike,
    out: storage.PathLike,
    attempt: int | None = None,
) -> Verdict:
    """Judge an evidence folder, and publish `out/verdict.json` signed with the gate's key.

    `attempt` is the number that a registry gave this candidate. Without it, `annotate` counts the attempt.
    Where a call broke off after its verdict, the same call adds the reports and the attestation.
    """
    folder, out = storage.locate(evidence), storage.locate(out)
    if not folder.is_dir():
        raise InputError(f"{evidence}: no such folder")
    if (folder / "evidence/policy.json").exists() and not (folder / "policy.json").exists():
        raise InputError(f"{evidence}: is a run's folder", f"Give {folder / 'evidence'}.")
    check_unfinished(out)
    roots = load_trust(trust)
    signer = roots.signer(key, "gate")
    judged = judge(folder, roots, attempt)
    verdict = _resumed(judged, roots, out) if (out / VERDICT).exists() else publish(judged, signer, roots, out)
    write_reports(verdict, out)
    attest_published(verdict, signer, roots, key, out)
    return verdict


def assemble_evidence(approval: storage.PathLike, signed: Iterable[Path], trained: Iterable[Path], out: Path) -> None:
    """Gather what the pipeline's tasks made into one evidence folder."""
    approved = [storage.locate(approval) / name for name in SIGNED_BY]
    storage.copy_into(out, [*approved, *map(bundle_path, approved)])
    storage.copy_into(out, [file for folder in signed for file in folder.iterdir()])
    storage.copy_into(out, [file for folder in trained for file in folder.glob("*_model.*")])
