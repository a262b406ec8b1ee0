"""What a registry holds on one model file, and how much of that to believe.

Verdicts are about bytes, so those of every version with the same name and digest count together. Only a signed verdict
can grant approval. An annotation, which anyone can type, can only withhold it.
"""

from contextlib import suppress
from dataclasses import dataclass

from privreg.contracts.verdict import Verdict, parse_verdict
from privreg.errors import InputError, SignatureError
from privreg.registry.base import Annotation, Entry, Registry, Version
from privreg.signing.publish import VERDICT
from privreg.signing.trust import Trust
from privreg.steps.reproductions import Replayed, trusted_reproductions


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

    @property
    def newest(self) -> Trusted | None:
        found = [trusted for _, verdicts in self.held for trusted in verdicts]
        return max(found, key=lambda trusted: trusted.summary.rank(), default=None)

    @property
    def withdrawal(self) -> Annotation | None:
        """An annotation that denies approval for a verdict newer than any here: one lost, or never fully recorded."""
        after = self.newest.summary.rank() if self.newest else ()
        said = [version.annotation for version, _ in self.held if version.annotation and version.digest == self.digest]
        denials = [annotation for annotation in said if not annotation.approved and annotation.rank() > after]
        return max(denials, key=Annotation.rank, default=None)


def _trusted(entries: list[Entry], trust: Trust, name: str, digest: str) -> list[Trusted]:
    found = []
    for entry in set(entries):
        # A trusted verdict that does not parse is an error, not something to step over.
        with suppress(SignatureError):
            signed = trust.verify(entry.verdict, entry.bundle, "gate", VERDICT)
            verdict = parse_verdict(signed.data)
            if verdict.candidate_model_sha256 == digest and getattr(verdict, "model_name", None) in (None, name):
                found.append(Trusted(verdict, Annotation.of(name, verdict, signed.sha256, approved=False)))
    return found


def read_history(registry: Registry, versions: list[Version], digest: str, trust: Trust) -> History:
    entries = [(each, registry.entries(each)) for each in versions]
    held = [(each, _trusted(found, trust, each.name, digest)) for each, found in entries]
    return History(digest, held, trusted_reproductions((one for _, found in entries for one in found), trust, digest))


def check_bytes(registry: Registry, version: Version, digest: str) -> None:
    if (found := registry.bytes_sha256(version)) != digest:
        raise InputError(
            f"{version}: its registered bytes hash to {found}, and the verdict's candidate is {digest}",
            "Name the right version, or put the candidate's bytes back.",
        )
