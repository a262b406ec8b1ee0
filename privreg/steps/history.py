"""What a registry holds on one model file, and how much of that to believe.

Verdicts are about bytes, so those of every version with the same name and digest count together. Only a signed verdict
can grant approval. What anyone can write, an annotation or a verdict that no trusted gate signed, can only withhold it.
So taking a key out of the trust file never uncovers an older pass.
"""

from contextlib import suppress
from dataclasses import dataclass

from privreg.contracts.document import sha256
from privreg.contracts.verdict import Verdict, parse_verdict
from privreg.errors import DocumentError, InputError, SignatureError
from privreg.registry.base import Annotation, Entry, Registry, Version
from privreg.signing.publish import VERDICT
from privreg.signing.trust import EVER, Signed, Trust
from privreg.steps.reproductions import Replayed, counted_reproductions


@dataclass(frozen=True)
class Trusted:
    verdict: Verdict
    # What it says, before anyone has decided that it approves.
    summary: Annotation


@dataclass(frozen=True)
class History:
    digest: str
    # Each version, with the trusted verdicts that it holds on this digest.
    held: list[tuple[Version, list[Trusted]]]
    replays: list[Replayed]
    # What each non-pass on this digest says, whether or not its signature counts.
    denials: list[Annotation]

    @property
    def newest(self) -> Trusted | None:
        found = [trusted for _, verdicts in self.held for trusted in verdicts]
        return max(found, key=lambda trusted: trusted.summary.rank(), default=None)

    @property
    def withdrawal(self) -> Annotation | None:
        """A denial of approval that is newer than any trusted verdict: one lost, half recorded or no longer trusted."""
        after = self.newest.summary.rank() if self.newest else ()
        said = [version.annotation for version, _ in self.held if version.annotation and version.digest == self.digest]
        later = [each for each in said + self.denials if not each.approved and each.rank() > after]
        return max(later, key=Annotation.rank, default=None)


def dated_verdict(signed: Signed, trust: Trust, name: str = VERDICT) -> Verdict:
    """The verdict in bytes that were verified as of `EVER`, if its signer was current when it was made."""
    verdict = parse_verdict(signed.data, name)
    trust.as_of(verdict.evaluated_at).check_standing(signed.signer, name)
    return verdict


def _is_about(verdict: Verdict, name: str, digest: str) -> bool:
    return verdict.candidate_model_sha256 == digest and getattr(verdict, "model_name", None) in (None, name)


def _denials(entries: list[Entry], name: str, digest: str) -> list[Annotation]:
    """What these entries say against approval, whoever signed them."""
    found = []
    for data in {entry.verdict for entry in entries}:
        with suppress(DocumentError):
            if (verdict := parse_verdict(data)).status != "pass" and _is_about(verdict, name, digest):
                found.append(Annotation.of(name, verdict, sha256(data), approved=False))
    return found


def _trusted(entries: list[Entry], trust: Trust, name: str, digest: str) -> list[Trusted]:
    found = []
    for entry in set(entries):
        # A trusted verdict that does not parse is an error, not something to step over.
        with suppress(SignatureError):
            signed = trust.as_of(EVER).verify(entry.verdict, entry.bundle, "gate", VERDICT)
            if _is_about(verdict := dated_verdict(signed, trust), name, digest):
                found.append(Trusted(verdict, Annotation.of(name, verdict, signed.sha256, approved=False)))
    return found


def read_history(registry: Registry, versions: list[Version], digest: str, trust: Trust) -> History:
    entries = [(each, registry.entries(each)) for each in versions]
    held = [(each, _trusted(found, trust, each.name, digest)) for each, found in entries]
    replays = counted_reproductions((one for _, found in entries for one in found), trust, digest)
    return History(
        digest, held, replays, [one for each, found in entries for one in _denials(found, each.name, digest)]
    )


def check_bytes(registry: Registry, version: Version, digest: str) -> None:
    if (found := registry.bytes_sha256(version)) != digest:
        raise InputError(
            f"{version}: its registered bytes hash to {found}, and the verdict's candidate is {digest}",
            "Name the right version, or put the candidate's bytes back.",
        )
