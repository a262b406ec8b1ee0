"""The attackers against scikit-learn used directly. A weaker attacker makes any model look more private."""

import math

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from privreg.errors import InsufficientDataError
from privreg.evaluation import attackers


def sample(rows):
    rng, is_member = np.random.default_rng(0), np.arange(rows) % 3 == 0
    return rng.normal(np.c_[0.5 * is_member, np.zeros(rows)], np.c_[np.ones(rows), 1 + is_member]), is_member


@pytest.fixture
def linear_only(monkeypatch):
    monkeypatch.setitem(attackers._LEARNED, "boosted", attackers._logistic)


def test_each_model_is_attacked_on_the_rows_that_no_attacker_saw(linear_only, monkeypatch):
    monkeypatch.setattr(attackers, "_SCORED_ROWS", 700)
    (table, is_member), fit = sample(6000), np.arange(6000) % 4 > 0
    tables = [table, table[::-1]]
    found = attackers.attack_each([dict(zip("ab", each.T, strict=True)) for each in tables], is_member, fit, 0)
    for scores, each in zip(found, tables, strict=True):
        model = LogisticRegression(class_weight="balanced").fit(each[fit], is_member[fit])
        assert list(scores) == ["logistic", "boosted", "threshold:a", "threshold:b"]
        assert np.allclose(scores["logistic"], model.predict_proba(each[~fit])[:, 1])
        assert np.array_equal(scores.among(np.array([5, 2]))["threshold:b"], each[~fit][[5, 2], 1])


@pytest.mark.parametrize(("rows", "leaves", "leaf_rows"), [(30, 6, 2), (260, 6, 13), (1500, 10, 20)])
def test_the_boosted_attacker_is_balanced_boosting_on_ranks(rows, leaves, leaf_rows):
    table, is_member = sample(rows)
    ranks = np.array([np.searchsorted(np.sort(column)[:: math.ceil(rows / 250)], column) for column in table.T]).T
    model = HistGradientBoostingClassifier(
        max_iter=60, max_leaf_nodes=leaves, min_samples_leaf=leaf_rows, l2_regularization=1, early_stopping=False
    )
    with threadpool_limits(1):
        model.fit(ranks, is_member, compute_sample_weight("balanced", is_member))
        assert np.allclose(attackers._boosted(table, is_member, 0)(table), model.decision_function(ranks))


def test_one_score_that_overflows_stops_the_attack(monkeypatch):
    table, is_member = sample(30)
    attack = attackers._logistic(table, is_member, 0)
    monkeypatch.setattr(LogisticRegression, "predict_proba", lambda *_: np.array([[0.5, 0.5], [np.nan, np.nan]]))
    with pytest.raises(InsufficientDataError, match="too large"):
        attack(table[:2])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_fitting_rows_alone_choose_the_strongest_attacker_and_its_direction(monkeypatch, sign):
    for name in attackers._LEARNED:
        monkeypatch.setitem(attackers._LEARNED, name, lambda *_: lambda table: table[:, 0])
    (table, is_member), fit = sample(300), np.arange(300) < 150
    signals = {"a": table[:, 0], "b": table[:, 1] + sign * is_member * np.where(fit, 4, -40)}
    assert attackers.strongest_attacker(signals, is_member, fit, 0) == ("threshold:b", sign < 0)


@pytest.mark.parametrize("name", ["logistic", "boosted"])
def test_a_learned_attacker_is_judged_out_of_fold(monkeypatch, name):
    def memorising(seen, is_member, _):
        return lambda table: 1.0 * np.isin(table[:, 0], seen[is_member, 0])

    for each in attackers._LEARNED:
        monkeypatch.setitem(attackers._LEARNED, each, memorising)
    monkeypatch.setitem(attackers._LEARNED, name, lambda *_: lambda table: table.sum(axis=1))
    table, is_member = sample(90)
    signals = {"a": table[:, 0], "b": 0.9 * is_member - table[:, 0]}
    assert attackers.strongest_attacker(signals, is_member, np.ones(90, bool), 0) == (name, False)
