"""The data split: each row has one role, fixed by the data itself.

A record is a set of rows that share a person or the same features. It stays on one side, and one of
its rows stands for it, so audited rows are independent and no held-out row repeats a training row.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as safetensors
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from privreg.contracts.attack import CanaryKind
from privreg.contracts.document import canonical, sha256
from privreg.contracts.job import Holdout
from privreg.data.cells import TEST, TRAIN, VALIDATION
from privreg.data.corpus import Codes, Corpus
from privreg.errors import InputError

Rows = NDArray[np.int64]


class Role(IntEnum):
    MEMBER = 0
    AUDITED_MEMBER = 1
    NON_MEMBER = 2
    CANARY_IN = 3
    CANARY_OUT = 4
    UTILITY = 5
    POPULATION = 6
    VALIDATION = 7
    UNUSED = 8
    """Held out by the team, and not needed, or of the same record as a training row."""


TRAINED = (Role.MEMBER, Role.AUDITED_MEMBER, Role.CANARY_IN)
CANARIES = (Role.CANARY_IN, Role.CANARY_OUT)
AUDITED = (Role.AUDITED_MEMBER, Role.NON_MEMBER, *CANARIES)


def records(corpus: Corpus) -> Codes:
    """Number the records, and give each row its record's number."""
    first_seen: dict[bytes, int] = {}
    twin = [first_seen.setdefault(row.tobytes(), index) for index, row in enumerate(corpus.identities())]
    rows, named = np.arange(len(corpus)), np.flatnonzero(corpus.people >= 0)
    links = (np.r_[rows, named], np.r_[twin, len(corpus) + corpus.people[named]])
    graph = coo_array((np.ones(len(links[0])), links), shape=(2 * len(corpus),) * 2)
    return connected_components(graph, directed=False)[1][: len(corpus)]


@dataclass(frozen=True)
class Split:
    """The corpus as the models see it, canaries included, with each row's record and role."""

    corpus: Corpus
    record: Codes
    role: NDArray[np.uint8]
    stands_for_record: NDArray[np.bool_]
    secret: bytes
    """Derived from all of the data, so only someone who holds the data can tell any row's role."""
    unordered_sha256: str | None = None
    """Of the data in any order of rows. Only a new split has it: a stored one's canaries have changed the data."""

    def rows(self, *roles: Role) -> Rows:
        return np.flatnonzero(np.isin(self.role, roles))

    def one_row_each(self, *roles: Role) -> Rows:
        return np.flatnonzero(np.isin(self.role, roles) & self.stands_for_record)

    def salt(self) -> str:
        return sha256(b"privreg salt" + self.secret)[:32]

    def to_bytes(self) -> bytes:
        blobs = {"corpus": self.corpus.to_bytes(), "secret": self.secret}
        arrays: dict[str, np.ndarray] = {
            "record": self.record,
            "role": self.role,
            "stands_for_record": self.stands_for_record,
        }
        return safetensors.save(arrays | {name: np.frombuffer(blob, np.uint8) for name, blob in blobs.items()})

    @classmethod
    def from_bytes(cls, data: bytes, inputs_file: Path = Path()) -> Split:
        parts = safetensors.load(data)
        corpus, secret = Corpus.from_bytes(parts["corpus"].tobytes(), inputs_file), parts["secret"].tobytes()
        return cls(corpus, parts["record"], parts["role"], parts["stands_for_record"], secret)


def _draws(secret: bytes, purpose: str, *shape: int) -> NDArray[np.int64]:
    """Random numbers that are the same under every version of every library, unlike a Generator's."""
    stream = hashlib.shake_256(secret + purpose.encode()).digest(8 * math.prod(shape))
    return (np.frombuffer(stream, "<u8") >> 1).astype(np.int64).reshape(shape)


def _shuffled(secret: bytes, purpose: str, *shape: int) -> Rows:
    return np.argsort(_draws(secret, purpose, *shape), axis=0, kind="stable")


def _plant(corpus: Corpus, rows: Rows, kind: CanaryKind, secret: bytes) -> Corpus:
    if corpus.task == "language_model" or (kind == "outlier" and corpus.inputs):
        raise InputError("attack.canaries: outliers need a table, and mislabelled records need a label")
    if kind == "mislabelled" and corpus.values is not None:
        values = corpus.values.copy()
        values[rows] = values[rows[_shuffled(secret, "values", len(rows))]]
        return replace(corpus, values=values)
    if kind == "mislabelled":
        labels, classes = corpus.labels.copy(), len(corpus.classes)
        labels[rows] = (labels[rows] + 1 + _draws(secret, "labels", len(rows)) % (classes - 1)) % classes
        return replace(corpus, labels=labels)
    # An outlier takes each cell from a different canary, so it is like no real row.
    numbers, codes = corpus.numbers.copy(), corpus.category_codes.copy()
    for name, cells in (("numbers", numbers), ("codes", codes)):
        cells[rows] = np.take_along_axis(cells[rows], _shuffled(secret, name, *cells[rows].shape), axis=0)
    return replace(corpus, numbers=numbers, category_codes=codes)


def _bulky(corpus: Corpus, record: Codes) -> NDArray[np.bool_]:
    """Which records hold over 5% of the rows. Refuses one that has chained many people together."""
    bulky = np.bincount(record) > max(0.05 * len(record), 20)
    for number in np.flatnonzero(bulky):
        if (people := len(np.unique(corpus.people[record == number]))) > 20:
            raise InputError(
                f"{people:,} people are linked by rows with identical features, so they cannot be audited apart",
                "Remove the rows that many people share, such as empty ones, or add a feature that tells them apart.",
            )
    return bulky


def _deal(records: Rows, roles: NDArray[Any], role: NDArray[np.uint8], what: str, purposes: str) -> None:
    if len(roles) > len(records):
        raise InputError(
            f"{what} has {len(records):,} distinct records, and the audit asks for {len(roles):,} ({purposes})",
            "Lower the numbers under holdout, or add rows.",
        )
    role[records[: len(roles)]] = roles


def records_by_side(corpus: Corpus, record: Codes) -> dict[int, NDArray[np.bool_]]:
    """Which records lie wholly on each side of the team's own split."""
    sizes = np.bincount(record)
    return {side: np.bincount(record, corpus.sides == side) == sizes for side in (TRAIN, TEST, VALIDATION)}


def _unordered_sha256(corpus: Corpus, content: list[NDArray[Any]]) -> str:
    """Each column is sorted on its own. With no features, only the ids tell one body of data from another."""
    columns = [np.sort(column).tobytes() for part in content for column in part.reshape(len(corpus), -1).T]
    has_features = corpus.inputs or corpus.numeric_names or corpus.categories
    return sha256(canonical([sorted(map(sha256, columns)), [] if has_features else sorted(corpus.ids)]))


def make_split(corpus: Corpus, holdout: Holdout, canaries: int = 0, kind: CanaryKind = "mislabelled") -> Split:
    """Deal the roles. As many members are audited as there are non-members, and all that is left trains.

    A split that the team already has is kept: members come from its training side, and the others from its test side.
    """
    content: list[NDArray[Any]] = [corpus.numbers, corpus.category_codes, corpus.labels]
    content += [] if corpus.values is None else [corpus.values]
    content += [corpus.inputs.fingerprints] if corpus.inputs else []
    secret = hashlib.sha256(b"".join([b"privreg split", *(part.tobytes() for part in content)])).digest()
    record = records(corpus)
    shuffled = _shuffled(secret, "rows", len(corpus))
    representative = shuffled[np.unique(record[shuffled], return_index=True)[1]]
    order = _shuffled(secret, "records", len(representative))
    # A row that fills much of the table is nobody's own. Holding it out would only starve training.
    order = order[np.argsort(_bulky(corpus, record)[order], kind="stable")]
    role = np.full(len(order), Role.MEMBER, dtype=np.uint8)
    held = np.repeat([Role.UTILITY, Role.POPULATION], [holdout.utility, holdout.population])
    coins = np.take(CANARIES, _draws(secret, "coins", canaries) % 2)
    validation = np.full(holdout.validation, Role.VALIDATION)
    if corpus.sides is None:
        roles = np.r_[np.tile([Role.NON_MEMBER, Role.AUDITED_MEMBER], holdout.non_members), held, coins, validation]
        _deal(order, roles, role, "the data", "non-members, as many members, the other held-out rows and canaries")
        row_role = role[record]
    else:
        wholly = records_by_side(corpus, record)
        role[wholly[VALIDATION]] = Role.VALIDATION
        inside = np.r_[np.full(holdout.non_members, Role.AUDITED_MEMBER), coins]
        outside = np.r_[np.full(holdout.non_members, Role.NON_MEMBER), held, validation[wholly[VALIDATION].sum() :]]
        _deal(order[wholly[TRAIN][order]], inside, role, "the training side", "audited members and canaries")
        _deal(order[wholly[TEST][order]], outside, role, "the test side", "all of the held-out rows")
        row_role = role[record]
        row_role[(row_role == Role.MEMBER) & (corpus.sides != TRAIN)] = Role.UNUSED
        # A record that is on both sides is stood for by one of its training rows.
        shuffled = shuffled[np.argsort(row_role[shuffled] == Role.UNUSED, kind="stable")]
        representative = shuffled[np.unique(record[shuffled], return_index=True)[1]]
    stands_for_record = np.zeros(len(corpus), dtype=bool)
    stands_for_record[representative] = True
    split = Split(corpus, record, row_role, stands_for_record, secret, _unordered_sha256(corpus, content))
    return replace(split, corpus=_plant(corpus, split.rows(*CANARIES), kind, secret)) if canaries else split
