"""Which audited rows fit the attackers and which test them, and how the test rows fall into slices."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from privreg.contracts.policy import FPRS, Policy
from privreg.contracts.verdict import SampleCounts
from privreg.evaluation.roc import Ints, Mask

POOLED = "(small groups, pooled)"


def is_test_row(ids: Iterable[str], salt: str, test_fraction: float) -> Mask:
    heads = bytearray()
    for name in ids:
        heads += hashlib.sha256(f"{salt}:{name}".encode()).digest()[:8]
    return np.frombuffer(heads, ">u8") / 2.0**64 < test_fraction


def each_id(ids: pa.Array) -> Iterator[str]:
    """The ids in order, without making them all Python strings at once."""
    return chain.from_iterable(ids[start : start + 65_536].to_pylist() for start in range(0, len(ids), 65_536))


def count_samples(is_member: Mask, fit: Mask, test: Mask) -> SampleCounts:
    return SampleCounts(
        **{
            f"{partition}_{group}": int((rows & in_group).sum())
            for partition, rows in (("train", fit), ("test", test))
            for group, in_group in (("member", is_member), ("nonmember", ~is_member))
        }
    )


def count_problems(policy: Policy, counts: SampleCounts) -> Iterator[str]:
    for name, count in counts:
        partition, group = name.split("_")
        if count < (needed := getattr(policy, f"minimum_{partition}_samples_per_class")):
            yield f"the {partition} partition has {count} {group} rows, and the policy asks for {needed}"
    for name, fpr in FPRS.items():
        if getattr(policy, f"max_candidate_{name}", None) and counts.test_nonmember * fpr < 1:
            yield f"{counts.test_nonmember} non-members in the test partition cannot resolve {fpr:.1%} FPR"


class SmallSlice(NamedTuple):
    column: str
    name: str
    rows: Ints


@dataclass(frozen=True)
class SliceRows:
    """Slices large enough to bound, by name, and the others."""

    large: dict[str, Ints]
    small: list[SmallSlice]


def smaller_class(is_member: Mask) -> int:
    return int(min(is_member.sum(), (~is_member).sum()))


def find_slices(columns: dict[str, pa.Array], is_member: Mask, minimum: int) -> SliceRows:
    large, small = {}, []
    for column, cells in columns.items():
        encoded = cells.dictionary_encode()
        codes = np.asarray(encoded.indices)
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        leftovers = []
        for value, rows in zip(encoded.dictionary.to_pylist(), groups, strict=True):
            if smaller_class(is_member[rows]) >= minimum:
                large[f"{column}={value}"] = rows
            else:
                leftovers.append(rows)
                small.append(SmallSlice(column, f"{column}={value}", rows))
        if leftovers and smaller_class(is_member[pooled := np.concatenate(leftovers)]) >= minimum:
            large[f"{column} {POOLED}"] = pooled
    return SliceRows(large, small)
