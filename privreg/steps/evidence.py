"""Reading an evidence folder: every signature first, then the forms of those same bytes."""

import importlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from privreg import storage
from privreg.contracts.attack import AttackRecord
from privreg.contracts.document import SIDES, Document, Side, parse, sha256
from privreg.contracts.policy import PolicyV1, check_not_expired, parse_policy
from privreg.contracts.profile import parse_profile
from privreg.contracts.replay import ReplayRecord
from privreg.contracts.scores import read_scores
from privreg.contracts.utility import parse_utility
from privreg.errors import InputError, PrivregError
from privreg.evaluation.evidence import Evidence, ModelEvidence
from privreg.signing.bundle import bundle_path
from privreg.signing.trust import Role, Signed, Trust
from privreg.steps.model_files import model_sha256


def _both(suffix: str, role: Role) -> dict[str, Role]:
    return {f"{side}_{suffix}": role for side in SIDES}


_ALWAYS: dict[str, Role] = {
    "policy.json": "policy_owner",
    "utility.json": "utility_evaluator",
    **_both("scores.csv", "scorer"),
}
_PROFILES = _both("profile.json", "profile_owner")
_RECORDS = _both("replay.json", "scorer") | _both("attack.json", "scorer")


@dataclass(frozen=True)
class VerifiedFiles:
    signed: dict[str, Signed]
    models: dict[Side, str]

    def digests(self) -> dict[str, Any]:
        """The verdict's account of its inputs."""
        fields: dict[str, Any] = {f"{side}_model_sha256": digest for side, digest in self.models.items()}
        for name in _ALWAYS:
            key = "utility_report" if name == "utility.json" else Path(name).stem
            fields[f"{key}_sha256"] = self.signed[name].sha256
            fields[f"{key}_bundle_sha256"] = sha256(self.signed[name].bundle)
        fields["signers"] = {
            name: {"role": file.role, "signer": file.signer, "sha256": file.sha256}
            for name, file in self.signed.items()
        }
        return fields


@contextmanager
def _noted(errors: list[PrivregError]) -> Iterator[None]:
    """Note a fault in the evidence and go on. A store's failure is no such fault."""
    try:
        yield
    except storage.StoreError:
        raise
    except PrivregError as error:
        errors.append(error)


def verify_files(folder: storage.Location, trust: Trust) -> VerifiedFiles:
    optional = _PROFILES | _RECORDS
    present = {name for name in optional if (folder / name).exists() or bundle_path(folder / name).exists()}
    roles = _ALWAYS | (_PROFILES if present else {}) | {name: optional[name] for name in sorted(present)}
    errors: list[PrivregError] = []
    signed, models = {}, {}
    for name, role in roles.items():
        with _noted(errors):
            signed[name] = trust.read(folder / name, role)
    for side in SIDES:
        with _noted(errors):
            models[side] = model_sha256(folder, side)
    if errors:
        raise type(errors[0])([problem for error in errors for problem in error.problems], errors[0].remedy)
    return VerifiedFiles(signed, models)


def parse_evidence(files: VerifiedFiles) -> Evidence:
    """Whatever can be an `error` is read before whatever can only be `insufficient_data`."""
    signed = files.signed

    def optional[D: Document](name: str, model: type[D]) -> D | None:
        return parse(signed[name].data, name, model) if name in signed else None

    policy = parse_policy(signed["policy.json"].data)
    if isinstance(policy, PolicyV1):
        check_not_expired(policy.expires_on)
        if missing := [f"{name}: is missing" for name in _PROFILES if name not in signed]:
            raise InputError(missing)
    records: dict[Side, dict[str, Any]] = {side: {} for side in SIDES}
    for side, record in records.items():
        if profile := signed.get(name := f"{side}_profile.json"):
            record.update(profile=parse_profile(profile.data, name), profile_sha256=profile.sha256)
        record["replay"] = optional(f"{side}_replay.json", ReplayRecord)
        record["attack"] = optional(f"{side}_attack.json", AttackRecord)
    utility = parse_utility(signed["utility.json"].data, policy)

    def model(side: Side) -> ModelEvidence:
        scores = signed[name := f"{side}_scores.csv"]
        with scores.content.open() as file:
            return ModelEvidence(files.models[side], read_scores(file, name), scores.sha256, **records[side])

    with ThreadPoolExecutor(len(SIDES)) as pool:
        models = pool.map(model, SIDES)
        # The statistics take as long to load as large files to parse. Whoever uses them reports a missing one.
        with suppress(ImportError):
            importlib.import_module("privreg.evaluation.decision")
        return Evidence(policy, utility, dict(zip(SIDES, models, strict=True)))
