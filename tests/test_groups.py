"""Which rows are tested, how they fall into slices, and what a slice or the canaries can show."""

import hashlib
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from privreg.contracts.verdict import SampleCounts
from privreg.evaluation import bounds, groups, partition
from privreg.evaluation.attackers import Scored
from privreg.evaluation.partition import SliceRows, SmallSlice
from privreg.evaluation.roc import Roc

TAIL = 0.025


def scored(**columns):
    return Scored(columns, np.arange(len(next(iter(columns.values())))))


def test_a_salted_hash_of_the_id_picks_the_test_rows():
    ids = [f"row-{n}" for n in range(200)]
    expected = [int(hashlib.sha256(f"salt:{name}".encode()).hexdigest(), 16) < 0.3 * 2**256 for name in ids]
    assert partition.is_test_row(ids, "salt", 0.3).tolist() == expected
    many = [str(n) for n in range(66_000)]
    assert list(partition.each_id(pa.array(many))) == many


def test_each_class_of_each_partition_needs_its_rows():
    kinds = np.repeat(np.arange(6), [2, 3, 4, 5, 6, 7])
    counts = partition.count_samples(kinds % 2 == 0, kinds // 2 == 0, kinds // 2 == 1)
    assert counts == SampleCounts(train_member=2, train_nonmember=3, test_member=4, test_nonmember=5)
    policy = SimpleNamespace(
        minimum_train_samples_per_class=2, minimum_test_samples_per_class=4, max_candidate_tpr_at_1pct_fpr=0.1
    )
    enough = {"train_member": 2, "train_nonmember": 2, "test_member": 4, "test_nonmember": 100}
    assert not list(partition.count_problems(policy, SampleCounts(**enough)))
    for name, count in enough.items():
        assert len(list(partition.count_problems(policy, SampleCounts(**enough | {name: count - 1})))) == 1


@pytest.mark.parametrize(("minimum", "pooled"), [(3, True), (4, False)])
def test_every_slice_is_large_or_small_and_the_small_are_pooled(minimum, pooled):
    members, others = "a" * minimum + "b" * 9 + "c", "a" * minimum + "b" + "cc"
    cells = np.array(list(members + others))
    found = partition.find_slices({"x": pa.array(cells)}, np.arange(len(cells)) < len(members), minimum)
    large = {"x=a": "a"} | ({"x (small groups, pooled)": "bc"} if pooled else {})
    assert {name: sorted(rows) for name, rows in found.large.items()} == {
        name: np.flatnonzero(np.isin(cells, list(values))).tolist() for name, values in large.items()
    }
    assert [(small.name, set(cells[small.rows])) for small in found.small] == [("x=b", {"b"}), ("x=c", {"c"})]


def test_a_group_is_judged_by_its_worst_attacker_either_way_round():
    rng, is_member = np.random.default_rng(0), np.arange(200) % 2 == 0
    noise, leak = rng.normal(size=200), rng.normal(2 * is_member)
    scores = {"baseline": scored(a=noise, b=noise), "candidate": scored(a=noise, b=-leak)}
    canaries = groups.canary_figures(scores, is_member, TAIL)
    sliced = groups.slice_figures(SliceRows({"x=a": np.arange(80)}, []), scores, is_member, TAIL)["x=a"]
    for figures, rows in [(canaries.figures, slice(None)), (sliced, slice(80))]:
        roc, worst = Roc.of(leak[rows], is_member[rows]), figures["candidate"]
        assert (worst.attacker, worst.auc, worst.auc_upper) == (
            "b",
            roc.auc,
            pytest.approx(bounds.auc_upper(roc, TAIL)),
        )
        assert figures["baseline"].auc < 0.7
    assert canaries.epsilon_at_least["candidate"] > canaries.epsilon_at_least["baseline"] == 0


def leaks(rows, limit=0.6, tail=TAIL):
    """Two small slices of `rows` a class, of which the first is wholly exposed to one of two attackers."""
    is_member, first = np.arange(4 * rows) % 2 == 0, np.arange(4 * rows) < 2 * rows
    slices = [SmallSlice("x", f"x={name}", np.flatnonzero(each)) for name, each in [("a", first), ("b", ~first)]]
    scores = scored(blind=np.zeros(4 * rows), keen=1.0 * (is_member & first))
    return list(groups.proven_leaks(SliceRows({}, slices), scores, is_member, limit, tail))


def test_a_small_slice_convicts_from_five_rows_a_class_and_is_named_from_fifty():
    unnamed = ["x (a small group)"]
    assert [leaks(rows, tail=0.5) for rows in (4, 5, 49, 50)] == [[], unnamed, unnamed, ["x=a"]]
    assert [leaks(50, limit) for limit in (0.99, 1)] == [["x=a"], []]


def test_the_looks_at_small_slices_share_the_error_rate():
    """A perfect split of ten rows is three standard errors. Two slices, attackers and directions make eight looks."""
    assert [bool(leaks(5, tail=8 * chance)) for chance in (0.00134, 0.00136)] == [False, True]
