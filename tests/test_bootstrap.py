"""The fast statistics against slow, literal ones."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from privreg.evaluation import kernels
from privreg.evaluation.bootstrap import LANES, bootstrap
from privreg.evaluation.kernels import CUTS
from privreg.evaluation.roc import Roc


def literal(scores, is_member, iterations, seed):
    rng, figures = np.random.default_rng(seed), []
    classes = np.flatnonzero(~is_member), np.flatnonzero(is_member)
    for _ in range(iterations):
        rows = np.concatenate([group[rng.integers(0, len(group), size=len(group))] for group in classes])
        fpr, tpr, _ = roc_curve(is_member[rows], scores[rows])
        figures.append((np.trapezoid(tpr, fpr), (tpr - fpr).max()))
    return np.array(figures).T


@st.composite
def samples(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    members, non_members, levels = (
        draw(st.integers(2, 60)),
        draw(st.integers(2, 60)),
        draw(st.sampled_from([0, 1, 999])),
    )
    is_member = rng.permutation(np.arange(members + non_members) < members)
    return np.round(levels * rng.normal(0.5 * is_member)), is_member


@given(samples())
def test_figures_match_scikit_learn(sample):
    scores, is_member = sample
    roc, (fpr, tpr, _) = Roc.of(scores, is_member), roc_curve(is_member, scores)
    assert (roc.auc, roc.advantage) == pytest.approx((roc_auc_score(is_member, scores), (tpr - fpr).max()))
    assert roc.reversed().advantage == pytest.approx(Roc.of(-scores, is_member).advantage)
    wins = np.sign(scores[is_member][:, None] - scores[~is_member]) / 2 + 0.5
    for placements, expected in zip(roc.placements(), (wins.mean(axis=1), wins.mean(axis=0)), strict=True):
        assert placements == pytest.approx(expected)


@settings(max_examples=25)
@given(samples(), st.integers(0, 2**70), st.sampled_from([1, LANES, LANES + 3]))
def test_every_resample_matches_the_controls(sample, seed, iterations):
    scores, is_member = sample
    roc = Roc.of(scores, is_member)
    aucs, advantages = bootstrap([roc, roc.reversed()], iterations=iterations, seed=seed)
    assert np.array([aucs[0], advantages[0]]) == pytest.approx(literal(scores, is_member, iterations, seed), abs=1e-12)
    assert aucs[1] == pytest.approx(1 - aucs[0])


def test_the_stream_matches_where_draws_are_rejected():
    """At this size the generator rejects a few draws in every resample."""
    is_member = np.arange(400_001) % 3 == 0
    scores = np.random.default_rng(0).normal(0.2 * is_member)
    aucs, advantages = bootstrap([Roc.of(scores, is_member)], iterations=4, seed=5)
    assert np.array([aucs[0], advantages[0]]) == pytest.approx(literal(scores, is_member, 4, 5), abs=1e-12)


def test_memory_grows_only_by_the_results():
    is_member = np.arange(5000) % 2 == 0
    curves = [Roc.of(np.random.default_rng(0).normal(size=5000), is_member)]

    def peak(iterations):
        tracemalloc.start()
        bootstrap(curves, iterations=iterations, seed=0)
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    bootstrap(curves, iterations=1, seed=0)
    assert peak(10_000) - peak(1000) < 9000 * 40


def test_curves_that_share_an_order_and_not_their_ties_are_told_apart():
    is_member = np.arange(40) < 20
    fine = np.sort(np.random.default_rng(0).normal(size=40))
    all_scores = [fine, 2 * fine, fine.round(), -fine, np.zeros(40)]
    aucs, advantages = bootstrap([Roc.of(scores, is_member) for scores in all_scores], iterations=9, seed=1)
    for scores, *found in zip(all_scores, aucs, advantages, strict=True):
        assert np.array(found) == pytest.approx(literal(scores, is_member, 9, 1), abs=1e-12)


@given(st.integers(0, 2**32), st.integers(1, CUTS - 1))
def test_ranks_match_a_sorted_search(seed, count):
    rng = np.random.default_rng(seed)
    table, cuts = rng.normal(size=(300, 2)).round(1), np.full((2, CUTS), np.inf)
    cuts[:, :count] = np.sort(rng.normal(size=(2, count)).round(1))
    expected = [np.searchsorted(*pair) for pair in zip(cuts[:, :count], table.T, strict=True)]
    assert np.array_equal(kernels.rank(table, cuts).T, expected)
