"""Which records each approved split trains on, kept privately so that a later deletion can be traced to models.

A ledger holds salted digests, so it can confirm an id that is put to it, and lists none.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from privreg import storage
from privreg.contracts.verdict import Decided
from privreg.data.cells import Cells, fold
from privreg.data.minimise import read_deleted
from privreg.data.split import TRAINED, Role, Split
from privreg.errors import InputError
from privreg.project.config import Project, load_project
from privreg.registry import open_registry
from privreg.registry.reference import is_model_name, parse_reference
from privreg.signing.trust import load_trust
from privreg.steps.history import read_history
from privreg.steps.verify import standing_pass


def _marks(split_sha256: str, names: Iterable[str], prefix: str = "in:") -> NDArray[np.bytes_]:
    """Leading zeros do not count, since a spreadsheet may have dropped them."""
    digests = b"".join(
        hashlib.sha256(f"{split_sha256}:{prefix}{name.lstrip('0')}".encode()).digest()[:12] for name in names
    )
    return np.frombuffer(digests, "S12")


def _file(project: Project, split_sha256: str) -> Path:
    return project.folder / "ledger" / split_sha256


def write_ledger(project: Project, cells: Cells, split: Split, split_sha256: str) -> None:
    """Validation rows count, since they can choose a model's epoch. With only numbered rows there is no ledger."""
    data, trained = project.config.data, split.rows(*TRAINED, Role.VALIDATION)
    columns = [cells.columns[fold(name)] for name in (data.id, data.person) if name]
    names = {fold(column.values[index]) for column in columns for index in np.unique(column.index[trained])} - {""}
    known = {fold(value) for column in columns for value in column.values}
    if names and not (file := _file(project, split_sha256)).exists():
        storage.create(file.with_name(".gitignore"), b"*\n")
        marks = np.r_[_marks(split_sha256, names), _marks(split_sha256, known, "known:")]
        storage.create(file, np.sort(marks).tobytes(), private=True)


@dataclass(frozen=True)
class Affected:
    name: str
    model_sha256: str | None
    approved: bool
    records: int | None
    """How many of the given ids and people it trained on. None where this project cannot tell."""


def trained_on(project: storage.PathLike | Project, *, ids: Sequence[str] = ()) -> list[Affected]:
    """Every model in the project's registry, against `ids`, which may name people, or else the deletion list."""
    project = load_project(project)
    config, trust = project.config, load_trust(project.path(project.config.trust))
    if not (ids or config.data.deleted):
        raise InputError("no record was named", "Give --id, or set data.deleted.")
    names = list(dict.fromkeys(map(fold, ids))) or sorted(
        read_deleted(project.path(str(config.data.deleted)), config.data.layout())
    )

    is_known: list[NDArray[np.bool_]] = []

    def count(verdicts: Iterable[object]) -> int | None:
        for split in {each.comparison_bindings.data_split_sha256 for each in verdicts if isinstance(each, Decided)}:
            if (file := _file(project, split)).exists():
                ledger = np.frombuffer(storage.read(file), "S12")
                is_known.append(np.isin(_marks(split, names, "known:"), ledger))
                return int(np.isin(_marks(split, names), ledger).sum())
        return None

    found = []
    with open_registry(parse_reference(project.registry())) as registry:
        registry.require()
        for name in sorted(filter(is_model_name, registry.names())):
            versions = registry.versions(name)
            for digest in dict.fromkeys(version.digest for version in versions):
                same = [version for version in versions if version.digest == digest]
                history = read_history(registry, same, digest, trust) if digest else None
                verdicts = (each.verdict for _, some in (history.held if history else []) for each in some)
                approved = bool(history and standing_pass(registry, history, trust))
                found.append(Affected(name, digest, approved, count(verdicts)))
    if is_known and not (np.all if ids else np.any)(known := np.any(is_known, axis=0)):
        which = f"id number {1 + np.argmin(known)} of those given is" if ids else "every id in the deletion list is"
        raise InputError(
            f"{which} in none of these models' data", "Check the spelling. If it is right, none trained on it."
        )
    return found
