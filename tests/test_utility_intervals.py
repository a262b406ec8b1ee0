"""Utility's figures and intervals against scikit-learn's metrics on the same resamples, and against exact bounds."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as sklearn

from privreg.contracts.attack import TOKEN_STATISTICS
from privreg.errors import InputError
from privreg.evaluation import metrics
from privreg.evaluation.bounds import headroom

TAIL, ROWS = 0.025, 90
LABELS = np.repeat([0, 1, 2], [45, 25, 20])
FLAGS = 1.0 * np.c_[np.arange(ROWS) % 3 == 0, np.arange(ROWS) % 5 > 0]
VALUES = np.random.default_rng(0).normal(3, [1, 2], (ROWS, 2))
TARGETS = {"classification": LABELS, "multilabel": FLAGS, "regression": VALUES}


def outputs(task):
    """A baseline's, and a worse candidate's."""
    right = {"classification": np.eye(3)[LABELS], "multilabel": FLAGS - 0.5, "regression": VALUES}[task]
    return [np.random.default_rng(seed).normal(right, noise).round(1) for seed, noise in [(1, 0.4), (2, 0.7)]]


def measured(metric, task, targets, pair, **options):
    return metrics.measure_utility(metric, task, targets, *pair, tail=TAIL, seed=5, **options)


def unseen(rows):
    return stats.beta.isf(TAIL, 1, rows)


def mean_recall(flags, logits):
    return np.mean(
        [np.mean((logits[rows, n] > 0) == has) for n in (0, 1) for has in (0, 1) for rows in [flags[:, n] == has]]
    )


@pytest.mark.parametrize(
    ("task", "metric", "literal", "effect"),
    [
        ("classification", "f1", lambda y, z: sklearn.f1_score(y, z.argmax(axis=1), average="macro"), unseen(20) / 3),
        ("classification", "auc", lambda y, z: sklearn.roc_auc_score(np.eye(3)[y], softmax(z, axis=1)), unseen(20) / 3),
        ("multilabel", "f1", lambda y, z: sklearn.f1_score(y, z > 0, average="macro"), unseen(18) / 2),
        ("multilabel", "auc", sklearn.roc_auc_score, unseen(18) / 2),
        ("multilabel", "balanced_accuracy", mean_recall, unseen(18) / 2),
        ("regression", "r2", sklearn.r2_score, unseen(ROWS)),
    ],
)
def test_a_resampled_interval_is_the_longer_arm_joined_with_the_unseen(monkeypatch, task, metric, literal, effect):
    monkeypatch.setattr(metrics, "RESAMPLES", 7)
    monkeypatch.setattr(metrics, "_COUNTS_AT_ONCE", 3 * ROWS)
    targets, pair = TARGETS[task], outputs(task)
    counts = np.random.default_rng(5).multinomial(ROWS, np.full(ROWS, 1 / ROWS), 7)
    drawn = [np.arange(ROWS), *(np.repeat(np.arange(ROWS), each) for each in counts)]
    before, after = (np.array([literal(targets[rows], each[rows]) for rows in drawn]) for each in pair)
    found = measured(metric, task, targets, pair)
    assert (found.baseline, found.candidate) == pytest.approx((before[0], after[0]))
    for interval, values in [(found.drop_interval, before - after), (found.candidate_interval, after)]:
        reach = np.hypot(np.abs(np.quantile(values[1:], [TAIL, 1 - TAIL]) - values[0]).max(), effect)
        assert (interval.lower, interval.upper) == pytest.approx((values[0] - reach, min(1, values[0] + reach)))


def test_a_single_output_counts_in_full():
    targets, pair = VALUES[:, :1], [each[:, :1] for each in outputs("regression")]
    found = measured("r2", "regression", targets, pair)
    assert [found.baseline, found.candidate] == pytest.approx([sklearn.r2_score(targets, each) for each in pair])


def test_the_unseen_event_is_sized_by_the_rarest_class():
    two = np.repeat([0, 2], [30, 10])
    assert metrics.unseen_effect("auc", "classification", two, TAIL) == pytest.approx(unseen(10))
    assert metrics.unseen_effect("f1", "classification", two, TAIL, rows=80) == pytest.approx(unseen(20) / 2)
    assert metrics.unseen_effect("own:metric", "classification", LABELS, TAIL) == pytest.approx(unseen(20))
    assert metrics.unseen_effect("f1", "classification", np.array([0, 0, 1]), TAIL) == pytest.approx(unseen(1) / 2)
    assert metrics.unseen_effect("f1", "multilabel", np.zeros((9, 2)), TAIL) == 1


def test_a_class_or_label_that_no_row_has_earns_nothing():
    said = np.eye(3)[[0, 2, 1, 1]]
    assert measured("f1", "classification", np.array([0, 0, 1, 1]), [said] * 2).candidate == pytest.approx(5 / 6)
    assert measured("f1", "multilabel", np.eye(2)[[0, 1, 1]], [np.eye(2)[[1, 1, 1]]] * 2).candidate == pytest.approx(
        0.4
    )
    useless = measured("r2", "regression", VALUES, [VALUES, -VALUES])
    assert (useless.candidate, useless.candidate_interval.lower, useless.drop_interval.upper) == (0, 0, 1)
    assert measured("r2", "regression", np.ones((9, 1)), [np.zeros((9, 1))] * 2).candidate == 0


def texts(losses, right):
    columns = {"loss": losses, "correctness": right}
    return np.array([columns.get(name, np.zeros(ROWS)) for name in TOKEN_STATISTICS]).T


SHARES = np.random.default_rng(0).random((4, ROWS))
TEXTS = [texts(-np.log(SHARES[0]), SHARES[1]), texts(-np.log(SHARES[2]), SHARES[3])]
RIGHT = [1.0 * (each.argmax(axis=1) == LABELS) for each in outputs("classification")]


@pytest.mark.parametrize(
    ("task", "metric", "values", "weights"),
    [
        ("classification", "accuracy", RIGHT, 1),
        ("classification", "balanced_accuracy", RIGHT, ROWS / 3 / np.bincount(LABELS)[LABELS]),
        ("multilabel", "accuracy", [((each > 0) == FLAGS).mean(axis=1) for each in outputs("multilabel")], 1),
        ("language_model", "inverse_perplexity", SHARES[[0, 2]], 1),
        ("language_model", "token_accuracy", SHARES[[1, 3]], 1),
    ],
)
def test_a_mean_over_rows_allows_for_one_worst_row_of_the_heaviest_class(task, metric, values, weights):
    found = measured(metric, task, TARGETS.get(task, LABELS), outputs(task) if task in TARGETS else TEXTS)
    assert (found.baseline, found.candidate) == pytest.approx([np.mean(weights * each) for each in values])
    for interval, each, lowest in [
        (found.drop_interval, values[0] - values[1], -1),
        (found.candidate_interval, values[1], 0),
    ]:
        figure = np.mean(weights * each)
        errors, heaviest = weights * (each - figure), np.max(weights)
        assert interval.lower == pytest.approx(figure - headroom(TAIL, (-errors, heaviest * (figure - lowest))))
        assert interval.upper == pytest.approx(figure + headroom(TAIL, (errors, heaviest * (1 - figure))))


@pytest.mark.parametrize(
    ("task", "columns", "predict"),
    [
        ("classification", slice(None), lambda z: softmax(z, axis=1)),
        ("multilabel", slice(None), expit),
        ("multilabel", slice(1), expit),
        ("regression", slice(None), lambda z: z),
        ("regression", slice(1), np.ravel),
    ],
)
def test_a_teams_own_metric_is_given_predictions_and_held_to_its_range(monkeypatch, task, columns, predict):
    monkeypatch.setattr(metrics, "RESAMPLES", 3)
    targets, pair, given = TARGETS[task][..., columns], [each[:, columns] for each in outputs(task)], []
    found = measured("accuracy", task, targets, pair, own=lambda *both: given.append(both) or 0.25)
    assert (found.candidate, len(given)) == (0.25, 8)
    assert np.array_equal(given[1][0].ravel(), targets.ravel()) and np.array_equal(given[1][1], predict(pair[1]))
    for bad in (-0.01, 1.01, np.nan):
        answers = iter([0.5, 0.5, 0.5, bad, *[0.5] * 4])
        with pytest.raises(InputError, match="from 0 to 1"):
            measured("own:metric", task, targets, pair, own=lambda *_, answers=answers: next(answers))
