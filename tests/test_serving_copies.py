"""The alert on altered copies: raised by our own label-only attack, and not by ordinary traffic."""

import pickle

import numpy as np
import pytest
from serving import quick_model, read_rows, table_request
from serving_support import served
from support import shared, table_rows

from privreg.contracts.outputs import OutputPolicy
from privreg.scoring.queries import noisy_copies
from privreg.serving import copies
from privreg.serving.copies import CopyDetector
from privreg.serving.model import load
from privreg.serving.release import Release


def attack(client, model, rows):
    """The gate's own attack, over HTTP, where it can add noise to the numbers but not to the categories."""
    numbers = np.array([[float(row[name] or 0) for name in model.numeric] for row in rows])
    mean, spread = numbers.mean(axis=0), numbers.std(axis=0) + 1e-9

    def predict(inputs):
        noisy = [dict(zip(model.numeric, cells, strict=True)) for cells in inputs * spread + mean]
        request = table_request(model, [row | cells for row, cells in zip(rows, noisy, strict=True)])
        return np.array([model.classes.index(label) for label in client.outputs(request)["label"]])

    labels = predict(inputs := (numbers - mean) / spread)
    return np.mean([predict(copy) == labels for copy in noisy_copies(inputs, 1.0, 0)], axis=0)


@pytest.fixture(params=["synthetic", "adult"])
def table(request, tmp_path):
    """A trained model, and rows for it."""
    if request.param == "synthetic":
        header, *rows = table_rows(6000, seed=1)
        model = load(request.getfixturevalue("finished").model.read_bytes())
        return model, [dict(zip(header, row, strict=True)) for row in rows]
    (tmp_path / "part.csv").write_text("".join(shared("data/adult.csv").read_text().splitlines(keepends=True)[:2500]))
    return quick_model(tmp_path, tmp_path / "part.csv", "income"), read_rows(shared("data/adult.csv"))


def test_our_label_only_attack_raises_the_alert_and_ordinary_traffic_does_not(table, tmp_path, caplog):
    model, rows = table
    with served(Release("m", "1", model, OutputPolicy(label_only=True)), tmp_path, rate="1000000/minute") as client:
        batches = [rows[start : start + 500] for start in range(0, len(rows), 500)]
        repeats = [rows[:200]] * 10 + [rows[:1] * 100] + [rows[:20] + batch[:5] for batch in batches[:10]]
        for batch in [*([row] for row in rows[-100:]), *batches, *repeats]:
            client.outputs(table_request(model, batch))
        assert client.metric("altered_copy_alerts", caller="ann") == 0 and "ALERT" not in caplog.text
        assert 0.5 < attack(client, model, rows[:200]).mean() < 1
        assert client.metric("altered_copy_alerts", caller="ann") > 0
    assert caplog.text.count("ALERT: ann is sending m") == 1


def alerted(rows, at_once=100):
    detector, rows = CopyDetector(), rows.astype(np.float32)
    return any(detector.see("ann", rows[start : start + at_once]) for start in range(0, len(rows), at_once))


@pytest.mark.parametrize("features", [2, 12, 400])
def test_copies_are_noticed_in_batches_in_bursts_and_among_other_rows(features):
    rng = np.random.default_rng(features)
    rows = rng.normal(size=(3000, features))
    noisy = rows[:300] + rng.normal(0, 0.25, (16, 300, features))
    probes = rows[0] + rng.normal(0, 0.01, (200, features))
    assert not alerted(rows) and not alerted(np.vstack([rows] * 8)) and not alerted(rows[rng.integers(0, 30, 3000)])
    assert alerted(np.vstack([rows, *noisy]))
    assert alerted(probes, at_once=1)
    assert alerted(rng.permutation(np.vstack([rows[:1000], probes])))


def test_a_few_flipped_bits_are_an_alteration():
    rng = np.random.default_rng(0)
    rows = rng.random((500, 400)) < 0.1
    assert not alerted(rows) and alerted(rows[0] ^ (rng.random((100, 400)) < 0.002))


def test_callers_are_watched_apart_and_forgotten_after_a_time(monkeypatch):
    rng, detector = np.random.default_rng(0), CopyDetector()
    batches = (rng.normal(size=(100, 20)) + rng.normal(0, 0.1, (20, 100, 20))).astype(np.float32)
    assert not any(detector.see(f"caller-{number}", batch) for number, batch in enumerate(batches))
    assert any(detector.see("ann", batch) for batch in batches)
    monkeypatch.setattr(copies, "MEMORY_SECONDS", 0)
    assert not any(detector.see("bob", batch) for batch in batches)


def test_its_memory_is_bounded_and_holds_no_cell():
    detector, rows = CopyDetector(), np.random.default_rng(0).normal(size=(30_000, 50)).astype(np.float32)
    detector.see("ann", rows)
    state = pickle.dumps(detector)
    assert len(state) < 1 << 20
    for row in (rows[0], rows[-1], rows[-8]):
        assert row[:2].tobytes() not in state and row[:1].astype(float).tobytes() not in state
