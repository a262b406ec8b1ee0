"""Reading saved predictions, and noticing when they have slipped against their ids."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from privreg.contracts.job import Holdout, TableLayout
from privreg.data.building import build_corpus
from privreg.data.cells import cells_of
from privreg.data.predictions import Predictions, read_predictions
from privreg.data.split import make_split
from privreg.errors import InputError
from privreg.scoring.alignment import slip_problems

ROWS, CLASSES = 1200, [20, 3, 7]
RNG = np.random.default_rng(0)
X, IDS, ALL = RNG.normal(size=(ROWS, 3)), np.array([f"r{row}" for row in range(ROWS)]), np.arange(ROWS)
LOGITS, NOISE = 2 * X, RNG.gumbel(size=(ROWS, 3))
TASKS = {
    "classification": ({"y": np.take(CLASSES, (LOGITS + NOISE).argmax(axis=1))}, LOGITS),
    "binary": ({"y": LOGITS[:, 0] + NOISE[:, 0] - NOISE[:, 1] > 2}, np.c_[np.zeros(ROWS), LOGITS[:, 0] - 2]),
    "multilabel": ({"a": LOGITS[:, 0] > NOISE[:, 0], "b": LOGITS[:, 1] > NOISE[:, 1]}, LOGITS[:, :2]),
    "regression": ({"y": LOGITS[:, 0] + NOISE[:, 0]}, LOGITS[:, :1]),
}


def data(task="classification"):
    labels = TASKS[task][0]
    kind = task.replace("binary", "classification")
    layout = TableLayout(label=list(labels), id="id", split="is_member", task=kind)
    return build_corpus(cells_of("data", {"id": IDS, "x": X, "is_member": ALL % 2, **labels}, ROWS), layout, []), layout


def frame(values=None, prefix="prob_"):
    return pd.DataFrame(
        softmax(LOGITS, axis=1) if values is None else values, pd.Index(IDS, name="id"), CLASSES
    ).add_prefix(prefix)


def read(tmp_path, table, task="classification", holds=None, **dialect):
    table.to_csv(tmp_path / "p.csv", **dialect)
    return read_predictions(tmp_path / "p.csv", *data(task), ALL, holds).of(ALL)


@settings(max_examples=12)
@given(st.permutations(range(3)), st.integers(0, 99), st.sampled_from(["csv", "parquet", "npz"]), st.booleans())
def test_any_order_of_rows_and_columns_gives_the_same(tmp_path_factory, columns, seed, suffix, logits):
    file, word = tmp_path_factory.mktemp("p") / f"p.{suffix}", "logits" if logits else "probabilities"
    table = frame(LOGITS if logits else None, f"{word}_").iloc[:, list(columns)].sample(frac=1, random_state=seed)
    if suffix == "npz":
        np.savez(file, id=table.index.to_numpy(str), classes=np.take(CLASSES, columns) * 1.0, **{word: table.values})
    else:
        getattr(table, f"to_{suffix}")(file)
    found = read_predictions(file, *data(), ALL).of(ALL)
    assert np.allclose(softmax(found, axis=1), softmax(LOGITS, axis=1))


def test_other_ways_of_saving(tmp_path):
    clean = read(tmp_path, frame())
    assert np.allclose(read(tmp_path, frame(), sep=";", decimal=",", encoding="utf-16"), clean)
    assert np.allclose(read(tmp_path, frame(prefix=""), holds="probabilities"), clean)
    assert np.allclose(np.exp(read(tmp_path, frame().round(2))), np.exp(clean), atol=0.006)
    lacking = read(tmp_path, frame(softmax(LOGITS - [0, np.inf, 0], axis=1)).drop(columns="prob_3"))
    assert softmax(lacking, axis=1)[:, 1].max() < 1e-12
    index = frame().index
    one = read(tmp_path, pd.DataFrame({"p_1": expit(X[:, 0])}, index), "binary")
    assert np.allclose(one[:, 1] - one[:, 0], X[:, 0])
    each = pd.DataFrame({"prob_b": expit(X[:, 1]), "prob_a": expit(X[:, 0])}, index)
    assert np.allclose(read(tmp_path, each, "multilabel"), X[:, :2])
    assert np.allclose(read(tmp_path, pd.DataFrame({"prediction": X[:, 0]}, index), "regression"), X[:, :1])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame().iloc[2:], "missing ids: 2 of"),
        (frame().iloc[[*ALL, 0]], "row 2, 1202: repeated id"),
        (frame().rename(index={"r0": "secret"}), "row 2: unknown id"),
        (frame() * 0.9, "do not sum to 1"),
        (frame().drop(columns="prob_3"), "do not sum to 1"),
        (frame(LOGITS, "logit_").drop(columns="logit_3"), "has no logit for a class"),
        (frame(LOGITS), "not from 0 to 1"),
        (frame(prefix="logit_"), "as probabilities are"),
        (frame(prefix=""), "--holds"),
        (frame().join(frame(LOGITS, "logit_")), "--holds"),
        (frame().set_axis(["prob_0", "prob_1", "prob_2"], axis=1), "not for its position"),
        (frame(np.eye(3)[LOGITS.argmax(axis=1)]), "hard labels only"),
        (frame()[[]].assign(prediction=3), "hard labels only"),
        (frame().mask(frame() > 0.99), "empty or NaN"),
        (frame(softmax(3 * LOGITS, axis=1)).round(2), "would hide a leak"),
    ],
)
def test_a_bad_file_is_named(tmp_path, table, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, table)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("task", TASKS)
def test_slips_are_caught_and_sorted_files_are_not(task):
    (labels, outputs), corpus = TASKS[task], data(task)[0]
    split = make_split(corpus, Holdout(non_members=400, utility=100, population=50))

    def problem(rows, answered):
        return "".join(slip_problems(Predictions("p", rows, outputs[answered]), split, ALL, features=True))

    by_label, by_answer = np.lexsort(list(labels.values())), np.argsort(outputs[:, -1])
    assert [problem(rows, rows) for rows in (ALL, by_label, by_answer)] == ["", "", ""]
    assert "unrelated to the labels" in problem(ALL, np.roll(ALL, 1))
    assert "for members" in problem(ALL, np.where(ALL % 2, np.roll(ALL, 2), ALL))
    assert "one stretch" in problem(ALL, np.r_[ALL[:600], np.roll(ALL[600:], 1)])
    assert "features" in problem(by_label, np.roll(by_label, 1))


def test_a_slip_is_caught_where_neighbours_are_one_writers_digits():
    x, y = load_digits(return_X_y=True)
    rows, member = np.argsort(y, kind="stable"), np.arange(len(y)) % 2
    cells = cells_of("data", {"x": x, "y": y, "is_member": member}, len(y))
    corpus = build_corpus(cells, TableLayout(label="y", split="is_member"), [])
    split = make_split(corpus, Holdout(non_members=400, utility=100, population=50))
    logits = LogisticRegression().fit(x[member == 1] / 16, y[member == 1]).decision_function(x[rows] / 16)
    found = [
        list(slip_problems(Predictions("p", rows, np.roll(logits, shift, axis=0)), split, rows, features=True))
        for shift in (0, 1, -2)
    ]
    assert list(map(len, found)) == [0, 1, 1]
