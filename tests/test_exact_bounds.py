"""Each bound against scipy's value or a literal one. A simulation misses a bound that is only a little too narrow."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from privreg.contracts.policy import FPRS, tail_of
from privreg.evaluation import bounds
from privreg.evaluation.attack import measure
from privreg.evaluation.bootstrap import bootstrap, interval
from privreg.evaluation.roc import Roc

TAIL = 0.025


def sample(members=30, others=50, shift=0.6, decimals=0, seed=0):
    rng = np.random.default_rng(seed)
    is_member = np.arange(members + others) < members
    return rng.normal(shift * is_member).round(decimals), is_member


def wins(scores, is_member):
    return np.sign(scores[is_member][:, None] - scores[~is_member]) / 2 + 0.5


def clopper_pearson(hits, rows, tail):
    return stats.beta.isf(tail, hits + 1, rows - hits) if hits < rows else 1.0


def test_an_interval_leaves_half_the_doubt_at_each_end():
    assert tail_of(0.9) == pytest.approx(0.05)
    assert interval(np.arange(101.0), 0.9) == pytest.approx((5, 95))


@pytest.mark.parametrize("counts", [[(0, 9)], [(3, 20), (30, 40)], [(1, 4000)]])
def test_headroom_has_the_cumulants_of_a_sum_of_betas(counts):
    means, variances, skews = np.array([stats.beta.stats(k + 1, n - k, moments="mvs") for k, n in counts]).T
    spread, third = math.sqrt(variances.sum()), skews @ variances**1.5
    expected = stats.pearson3.isf(TAIL, third / spread**3, means.sum(), spread) - sum(k / n for k, n in counts)
    assert bounds.headroom(TAIL, *((1.0 * (np.arange(n) < k), 1.0) for k, n in counts)) == pytest.approx(expected)


def test_what_is_already_at_its_highest_has_no_headroom():
    assert bounds.headroom(TAIL, (np.ones(5), 1.0)) == 0
    assert bounds.proportion_upper(5, 5, TAIL) == 1
    assert bounds.chance_of_auc(Roc.of(np.zeros(4), np.arange(4) < 2)) == 1


def test_auc_and_its_difference_allow_for_one_worst_record_in_each_class():
    (first, is_member), (second, _) = sample(shift=1.5), sample(seed=1)
    ahead, behind = wins(first, is_member), wins(second, is_member)
    room = bounds.headroom(TAIL, (behind.mean(axis=1), 1), (behind.mean(axis=0), 1))
    assert bounds.auc_upper(Roc.of(second, is_member), TAIL) == pytest.approx(behind.mean() + room)
    lost = behind - ahead
    room = bounds.headroom(TAIL, (lost.mean(axis=1), 1), (lost.mean(axis=0), 1))
    found = bounds.auc_difference_lower(Roc.of(first, is_member), Roc.of(second, is_member), TAIL)
    assert found == pytest.approx(-lost.mean() - room)


@pytest.mark.parametrize("shift", [-9, 0.6, 3])
def test_the_advantages_bound_is_newcombes(shift):
    scores, is_member = sample(shift=shift)

    def newcombe(threshold):
        found, false = (stats.binomtest(int((scores[r] >= threshold).sum()), r.sum()) for r in (is_member, ~is_member))
        above = found.proportion_ci(method="wilsoncc").high - found.statistic
        below = false.statistic - false.proportion_ci(method="wilsoncc").low
        return found.statistic - false.statistic + math.hypot(above, below)

    expected = max(map(newcombe, [*np.unique(scores), np.inf]))
    assert bounds.advantage_upper(Roc.of(scores, is_member), TAIL) == pytest.approx(expected)


@pytest.mark.parametrize(("others", "fpr"), [(1000, 0.01), (300, 0.1), (100, 0.01)])
def test_tpr_is_bounded_above_an_order_statistic(others, fpr):
    scores, is_member = sample(400, others, decimals=12)
    rank = next(rank for rank in range(others) if stats.binom.sf(rank - 1, others, fpr) <= TAIL / 2)
    above = (scores[is_member] > np.sort(scores[~is_member])[-rank]).sum()
    roc, (false, true, _) = Roc.of(scores, is_member), roc_curve(is_member, scores)
    assert bounds.tpr_upper(roc, fpr, TAIL) == pytest.approx(clopper_pearson(above, 400, TAIL / 2))
    assert bounds.tpr_figure(roc, fpr) == pytest.approx(true[false <= fpr].max())


def test_a_tie_at_the_threshold_is_shared_out():
    """Of 100 non-members the 5th is safe. Two are above a tie of 9, so 3/10 of its 45 members are ahead: 14."""
    scores = np.r_[np.repeat([2, 1, 0], [7, 45, 48]), np.repeat([2, 1, 0], [2, 9, 89])]
    roc = Roc.of(1.0 * scores, np.arange(200) < 100)
    assert bounds.tpr_upper(roc, 0.01, TAIL) == pytest.approx(clopper_pearson(7 + 14, 100, TAIL / 2))
    assert bounds.tpr_figure(roc, 0.05) == pytest.approx((7 + 15) / 100)


def test_with_no_safe_threshold_tpr_could_be_anything():
    assert bounds.tpr_upper(Roc.of(*sample(50, 2, shift=-9)), 0.5, TAIL) == 1


@pytest.mark.parametrize("exposed", [0, 5, 20, 60, 128])
@pytest.mark.parametrize(("end", "side"), [(1, True), (1, False), (-1, True), (-1, False)])
def test_epsilon_comes_from_the_best_run_of_guesses(exposed, end, side):
    """256 rows allow five lengths of run. Two attackers, two ends and two guesses make that 40 tries."""
    (noise, is_member), scores = sample(128, 128, 0, 12), sample(128, 128, 0, 12, seed=1)[0]
    scores[np.flatnonzero(is_member == side)[:exposed]] += 20 * end
    runs = [is_member[np.argsort(s)[:size]] for s in (noise, -noise, scores, -scores) for size in (8, 16, 32, 64, 128)]
    wrong = min(clopper_pearson(min(run.sum(), (~run).sum()), len(run), TAIL / 40) for run in runs)
    found = bounds.epsilon_lower([Roc.of(noise, is_member), Roc.of(scores, is_member)], TAIL)
    assert found == pytest.approx(max(0, math.log((1 - wrong) / wrong)))


def attacks(is_member, *scores, is_probability=False):
    return measure([(each, is_probability) for each in scores], is_member, iterations=64, seed=3, level=0.95)


@pytest.mark.parametrize("is_probability", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_attack_is_measured_the_way_round_that_works(sign, is_probability):
    scores, is_member = sample(decimals=9)
    (attack,) = attacks(is_member, 0.5 + sign * scores / 20, is_probability=is_probability)
    roc, auc = Roc.of(scores, is_member), roc_auc_score(is_member, scores)
    assert (attack.auc, attack.roc.auc, attack.raw.auc) == pytest.approx((auc, auc, 0.5 + sign * (auc - 0.5)))
    assert (attack.analytic.auc_upper, attack.analytic.attack_advantage) == pytest.approx(
        (bounds.auc_upper(roc, TAIL), roc.advantage)
    )
    aucs, advantages = bootstrap([roc], iterations=64, seed=3)
    assert np.array([attack.aucs, attack.advantages]) == pytest.approx(np.array([aucs[0], advantages[0]]))


def test_reversing_a_signal_rounds_none_of_it_away():
    scores, is_member = sample(decimals=9)
    assert attacks(is_member, -1e-30 * scores)[0].auc == pytest.approx(roc_auc_score(is_member, scores))


@pytest.mark.parametrize("sign", [1, -1])
def test_tails_and_advantage_take_the_worse_end(sign):
    scores, is_member = sample(1000, 1000, shift=0, decimals=9)
    scores[:100], scores[100:110] = 9, -9
    found, roc = attacks(is_member, sign * scores)[0].analytic, Roc.of(scores, is_member)
    assert found.advantage_upper == pytest.approx(bounds.advantage_upper(roc, TAIL))
    for name, fpr in FPRS.items():
        expected = {"figure": bounds.tpr_figure(roc, fpr), "upper": bounds.tpr_upper(roc, fpr, TAIL)}
        assert dict(getattr(found, name)) == pytest.approx(expected)


def test_each_gate_gets_the_worse_of_the_two_bounds():
    (first, is_member), (second, _) = sample(shift=2), sample(seed=1)
    baseline, candidate = attacks(is_member, first, second)
    low, spread = np.zeros(64), np.linspace(0, 1, 64)
    tight, wide = (replace(candidate, aucs=each, advantages=each) for each in (low, spread))
    assert tight.figures() == candidate.analytic
    assert (wide.figures().auc_upper, wide.figures().advantage_upper) == pytest.approx((0.975, 0.975))
    assert replace(baseline, aucs=low).improvement_lower(wide, reverse=False) == pytest.approx(-0.975)
    for reverse, scores in [(False, first), (True, -first)]:
        expected = bounds.auc_difference_lower(Roc.of(scores, is_member), Roc.of(second, is_member), TAIL)
        assert baseline.improvement_lower(tight, reverse=reverse) == pytest.approx(expected)
