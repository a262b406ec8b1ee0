"""Reproductions that lie beside a verdict or in a registry, and what they mean for approval."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from privreg import storage
from privreg.contracts.document import parse, sha256
from privreg.contracts.reproduction import Reproduction
from privreg.contracts.verdict import Decided, Verdict
from privreg.errors import DocumentError, NotApprovedError, SignatureError
from privreg.registry.base import Entry
from privreg.signing.bundle import bundle_path
from privreg.signing.signer import KeySigner, Signer
from privreg.signing.standing import key_name
from privreg.signing.trust import EVER, RUN_SIGNERS, Trust
from privreg.typed_files import read_document

_NAME = "reproduction.json"
_FILES = "reproduction-*.json"
_DEPENDENT = "also holds a role in the run, so it is not independent"


@dataclass(frozen=True)
class Replayed:
    """A reproduction that a trusted replayer signed, or else a failed one, which then has no `signer`.

    So taking a key out of the trust file never loses a failure.
    """

    found: Reproduction
    signer: str | None
    entry: Entry


def counted_reproductions(entries: Iterable[Entry], trust: Trust, model_sha256: str | None) -> list[Replayed]:
    found = []
    for entry in sorted(set(entries)):
        try:
            signed = trust.as_of(EVER).verify(entry.verdict, entry.bundle, "replayer", _NAME)
            # A trusted one that does not parse is an error: it might be a failure.
            reproduction = parse(signed.data, _NAME, Reproduction)
            trust.as_of(reproduction.replayed_at).check_standing(signed.signer, _NAME)
            found.append(Replayed(reproduction, signed.signer, entry))
        except SignatureError:
            with suppress(DocumentError):
                if (claim := parse(entry.verdict, _NAME, Reproduction)).failed:
                    found.append(Replayed(claim, None, entry))
    return [each for each in found if each.found.candidate_model_sha256 == model_sha256]


def reproductions_in(folder: storage.Location, trust: Trust, model_sha256: str | None) -> list[Replayed]:
    files = [file for file in folder.glob(_FILES) if bundle_path(file).exists()]
    entries = [Entry(read_document(file), read_document(bundle_path(file))) for file in files]
    return counted_reproductions(entries, trust, model_sha256)


def write_reproduction(entry: Entry, folder: storage.Location) -> storage.Location:
    """Each has a name of its own, so that none replaces another."""
    file = folder / _FILES.replace("*", sha256(entry.verdict)[:16])
    storage.create(bundle_path(file), entry.bundle)
    storage.create(file, entry.verdict)
    return file


def _run_signers(verdict: Decided, trust: Trust) -> set[str]:
    """Those that the verdict names count too, because a deployer's trust file need not list them."""
    return {
        *(each["signer"] for each in verdict.signers.values() if each["role"] in RUN_SIGNERS),
        *(key_name(key) for role in RUN_SIGNERS for key in trust.keys[role]),
        *(str(identity) for role in RUN_SIGNERS for identity in trust.identities[role]),
    }


def replayer(trust: Trust, key: storage.PathLike) -> Signer:
    signer = trust.signer(key, "replayer")
    if isinstance(signer, KeySigner) and any(signer.public_key in trust.keys[role] for role in RUN_SIGNERS):
        raise SignatureError(f"{trust.name}: the replayer's key {_DEPENDENT}", "Give the replayer a key of its own.")
    return signer


def awaits_replay(verdict: Verdict, trust: Trust) -> bool:
    return verdict.status == "pass" and (verdict.replay_required or trust.accept.wants_replay)


def _objection(each: Replayed, verdict: Decided, trust: Trust, *, identical: bool) -> str | None:
    if not each.found.retrained:
        return "an evidence-only replay retrains nothing, so it does not count"
    if each.signer in _run_signers(verdict, trust):
        return f"the replayer {each.signer} {_DEPENDENT}"
    if each.found.self_attested and not trust.self_attested:
        return f"a replay is self-attested, and {trust.name} does not allow that"
    if identical and each.found.finding != "identical":
        return "a replay is only within tolerance, and here it must give the same digests"
    return None


def check_reproduced(verdict: Decided, trust: Trust, replays: Sequence[Replayed]) -> None:
    """`replays` are about the verdict's candidate, under this verdict or any other."""
    digest, failed = verdict.digest(), [each.found for each in replays if each.found.failed and each.signer]
    doubted = any(each.signer is None for each in replays)
    if own := [each for each in failed if each.verdict_sha256 == digest]:
        raise NotApprovedError(
            [f"the replay at {own[0].replayed_at} did not reproduce this verdict", *own[0].problems],
            "Find out why before you run the gate again.",
        )
    # A new verdict does not shed a failure, or a model could be replayed until it was lucky.
    reasons = {
        "an earlier verdict on this model was not reproduced": bool(failed),
        f"a failed replay of this model is on record, under a signature that {trust.name} does not count": doubted,
        f"{trust.name} accepts only a pass that was replayed": trust.accept.wants_replay,
        "the policy requires a replay": verdict.replay_required,
    }
    if not (reason := next((text for text, holds in reasons.items() if holds), None)):
        return
    identical = bool(failed) or doubted or trust.accept.identical_replay
    confirming = [each for each in replays if each.signer and each.found.verdict_sha256 == digest]
    objections = [_objection(each, verdict, trust, identical=identical) for each in confirming]
    if None not in objections:
        raise NotApprovedError(
            [f"{reason}, and no trusted replayer has reproduced this verdict", *sorted(set(filter(None, objections)))],
            "Run `privreg replay DIR --run OUT`, and keep its reproduction-* files beside the verdict.",
        )
