"""Signers who were retired or revoked. Each is named as a verdict names it, so it need not hold a role here."""

import re
from dataclasses import dataclass

from privreg import storage
from privreg.contracts.document import Day, Text
from privreg.errors import InputError, Problems
from privreg.signing.keys import PublicKey, fingerprint, load_public_key
from privreg.typed_files import Settings


class Retired(Settings):
    signer: Text
    last_day: Day


def key_name(key: PublicKey) -> str:
    return f"key:{fingerprint(key).hex()}"


def _signer_name(reference: str, start: storage.Location) -> str:
    """A name that is mistyped would match nobody, and so leave its signer trusted."""
    kind = (reference := reference.strip()).partition(":")[0].lower()
    if kind == "key" and re.fullmatch("key:[0-9a-f]{64}", reference.lower()):
        return reference.lower()
    if kind == "identity" and re.fullmatch(r"identity:\S(.*\S)? issuer:\S+", reference):
        return reference
    if kind in ("key", "identity"):
        raise InputError(
            f"{reference[:300]}: must be key:FINGERPRINT (64 hex digits) or identity:SUBJECT issuer:ISSUER"
        )
    return key_name(load_public_key(reference, start))


@dataclass(frozen=True)
class Standing:
    revoked: frozenset[str]
    last_days: dict[str, str]

    def objection(self, signer: str, time: str) -> str | None:
        """Why `signer` could not sign at `time`, which is a UTC day or starts with one."""
        if signer in self.revoked:
            return f"{signer}, which is revoked"
        if signer in self.last_days and time[:10] > self.last_days[signer]:
            return f"{signer}, which was retired after {self.last_days[signer]}"
        return None


def load_standing(revoked: list[str], retired: list[Retired], path: storage.Location, problems: Problems) -> Standing:
    def names(section: str, reference: str) -> list[str]:
        try:
            return [_signer_name(reference, path.parent)]
        except InputError as error:
            problems.append(f"{path}: {section}: {error}")
            return []

    # Of two days for one signer, the earlier stands.
    latest_first = sorted(retired, key=lambda each: each.last_day, reverse=True)
    return Standing(
        frozenset(name for reference in revoked for name in names("revoked", reference)),
        {name: each.last_day for each in latest_first for name in names("retired", each.signer)},
    )
