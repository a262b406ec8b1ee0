"""Each signal against a slow, literal version of its formula, and the scorer's controls."""

import csv
import dataclasses
import io
import math
from statistics import NormalDist, fmean, variance

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from inprocess import changed, run_steps
from scipy.stats import norm
from support import shared

from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.scores import Scores, read_scores
from privreg.data.encoder import UNKNOWN_CLASS
from privreg.data.split import Role
from privreg.evaluation.roc import Roc
from privreg.project.draft import draft_approval
from privreg.scoring import calibrated, controls, signals
from privreg.scoring.exposure import exposed_records
from privreg.scoring.features import QUANTILE, quantile_signal
from privreg.scoring.outputs import output_signals, probability_signals
from privreg.scoring.queries import Queries
from privreg.steps import score
from privreg.training.mlp import Stack
from privreg.training.model import Model
from privreg.training.references import reference_membership
from privreg.training.trainer import Trainer

seeds = st.integers(0, 2**32)


def log(probability):
    return math.log(max(probability, 1e-30))


def sigmoid(margin):
    return 1 / (1 + math.exp(-margin))


@given(seeds, st.integers(2, 6))
def test_output_signals(seed, classes):
    rng = np.random.default_rng(seed)
    logits, labels = rng.normal(0, 3, (5, classes)), rng.integers(0, classes, 5)
    found = output_signals(logits, labels)
    for row, (z, y) in enumerate(zip(logits, labels, strict=True)):
        p, others = [math.exp(v) / sum(map(math.exp, z)) for v in z], [j for j in range(classes) if j != y]
        assert {name: values[row] for name, values in found.items()} == pytest.approx(
            {
                "loss": -log(p[y]),
                "confidence": p[y],
                "entropy": -sum(q * log(q) for q in p),
                "correctness": float(max(p) == p[y]),
                "modified_entropy": -(1 - p[y]) * log(p[y]) - sum(p[j] * log(1 - p[j]) for j in others),
                "margin": z[y] - math.log(sum(math.exp(z[j]) for j in others)),
            }
        )


def test_saturated_outputs_and_unseen_classes_stay_finite():
    found = output_signals(
        np.array([[2000.0, -2000], [900, -900], [2000, -2000], [0, 1]]), np.array([0, 0, 1, UNKNOWN_CLASS])
    )
    assert all(np.isfinite(values).all() for values in found.values())
    assert found["margin"][:3].tolist() == [4000, 1800, -4000]
    assert (found["confidence"][3], found["correctness"][3]) == (0, 0)


def references_for(seed, records=12):
    rng, is_in = np.random.default_rng(seed), reference_membership(records, 8, seed)
    references = calibrated.ReferenceMargins(rng.normal(is_in * 1.0), is_in, rng.normal(size=(8, 30)))
    sides = [[list(references.audited[is_in[:, r] == side, r]) for r in range(records)] for side in (True, False)]
    return rng.normal(size=records), rng.normal(size=30), references, *sides


@settings(max_examples=15)
@given(seeds)
def test_lira(seed):
    margins, _, references, ins, outs = references_for(seed)

    def fitted(side, record, per_record):
        pooled = fmean(map(variance, side))
        spread = (3 * variance(side[record]) + 2 * pooled) / 5 if per_record else pooled
        return NormalDist(fmean(side[record]), math.sqrt(spread))

    for per_record in (False, True):
        expected = [
            math.log(fitted(ins, r, per_record).pdf(m) / fitted(outs, r, per_record).pdf(m))
            for r, m in enumerate(margins)
        ]
        assert calibrated.lira_online(margins, references, per_record=per_record) == pytest.approx(expected)
    expected = [fitted(outs, record, False).cdf(margin) for record, margin in enumerate(margins)]
    assert norm.cdf(calibrated.lira_offline(margins, references)) == pytest.approx(expected)


@settings(max_examples=15)
@given(seeds, st.floats(0, 1))
def test_rmia(seed, a):
    margins, population, references, ins, outs = references_for(seed)

    def check(found, sets, prior):
        ratios = [sigmoid(m) / prior(fmean(map(sigmoid, own))) for m, own in zip(margins, sets, strict=True)]
        others = [
            sigmoid(m) / prior(fmean(map(sigmoid, references.population[:, z]))) for z, m in enumerate(population)
        ]
        assert np.floor(found * 31).tolist() == [sum(ratio / other > 1 for other in others) for ratio in ratios]
        assert (np.argsort(found) == np.argsort(ratios)).all()

    both = [first + second for first, second in zip(ins, outs, strict=True)]
    check(calibrated.rmia_online(margins, population, references), both, lambda mean: mean)
    check(calibrated.rmia_offline(margins, population, references, a), outs, lambda mean: ((1 + a) * mean + 1 - a) / 2)


def test_references_that_leak_nothing_show_no_leak_when_attacked_in_turn():
    is_in = reference_membership(4000, 8, 0)
    noise, rows = np.random.default_rng(0).normal(size=is_in.shape), np.ones(4000, dtype=bool)
    for leak, auc in [(0, 0.5), (3, 0.97)]:
        references = calibrated.ReferenceMargins(noise + leak * is_in, is_in, noise[:, :5])
        assert calibrated.attack_each_reference(references, rows) == pytest.approx([auc] * 8, abs=0.035)


def test_the_quantile_attack_removes_what_the_input_explains():
    rng, is_member = np.random.default_rng(0), np.arange(4000) % 2 == 0
    inputs, others = rng.normal(size=(2, 4000, 3))
    margins = 4 * inputs[:, 0] + rng.normal(1.5 * is_member)
    found = quantile_signal(inputs, margins, others, 4 * others[:, 0] + rng.normal(size=4000), seed=0)
    assert np.mean(found[~is_member] <= 0) == pytest.approx(QUANTILE, abs=0.04)
    assert Roc.of(found, is_member).auc > 0.78 > 0.65 > Roc.of(margins, is_member).auc


def queries_of(run, **options):
    model = Model.from_bytes(run.model.read_bytes(), torch.device("cpu"))
    return Queries(model.network, model.encoder, draft_approval(run.project).split, **options)


def test_the_label_only_attack_measures_distance_from_the_boundary_from_labels_alone(finished):
    full, rows = queries_of(finished), np.arange(500)
    kept = full.labels_kept(rows)[0]
    assert np.corrcoef(kept, full.margins(rows)[0])[0, 1] > 0.85
    assert (dataclasses.replace(full, policy=OutputPolicy(label_only=True)).labels_kept(rows)[0] == kept).all()


@pytest.mark.parametrize(
    ("defence", "published"), [("undefended", [68.7, 76.3, 61.6, 78.1]), ("memguard", [68.7, 69.1, 52.1, 68.8])]
)
def test_song_and_mittals_published_accuracies(defence, published):
    shadow, target = (np.load(shared(f"data/location30-predictions/{name}.npz")) for name in ("shadow", "target"))
    known, found = (probability_signals(part[defence].astype(float), part["label"]) for part in (shadow, target))

    def accuracy(guesses, is_member):
        return (guesses[is_member == 1].mean() + 1 - guesses[is_member == 0].mean()) / 2

    accuracies = [accuracy(found["correctness"], target["is_member"])]
    for name, sign in [("confidence", 1), ("entropy", -1), ("modified_entropy", -1)]:
        thresholds = {}
        for label in np.unique(shadow["label"]):
            values, truth = sign * known[name][shadow["label"] == label], shadow["is_member"][shadow["label"] == label]
            tried = np.r_[values[truth == 1], values[truth == 0]]
            thresholds[label] = tried[np.argmax([accuracy(values >= value, truth) for value in tried])]
        accuracies.append(accuracy(sign * found[name] >= [thresholds[y] for y in target["label"]], target["is_member"]))
    assert 100 * np.array(accuracies) == pytest.approx(published, abs=0.1)


def test_the_blind_control_sees_a_shift_between_the_sides(small_project):
    split, rng = draft_approval(small_project).split, np.random.default_rng(0)
    assert controls.blind_attack(split, rng)[0] == pytest.approx(0.5, abs=0.07)
    numbers = split.corpus.numbers.copy()
    numbers[split.rows(Role.NON_MEMBER), 3] += 1
    shifted = dataclasses.replace(split, corpus=dataclasses.replace(split.corpus, numbers=numbers))
    assert controls.blind_attack(shifted, rng)[0] > 0.65


def test_duplicates_and_people_on_both_sides_are_counted(small_project):
    split = draft_approval(small_project).split
    assert controls.records_on_both_sides(split) == 0
    members, others = split.rows(Role.MEMBER), split.rows(Role.NON_MEMBER)
    numbers, codes, people = (
        part.copy() for part in (split.corpus.numbers, split.corpus.category_codes, split.corpus.people)
    )
    numbers[others[0]], codes[others[0]] = numbers[members[0]], codes[members[0]]
    people[[others[1], members[1]]] = 0
    corpus = dataclasses.replace(split.corpus, numbers=numbers, category_codes=codes, people=people)
    assert controls.records_on_both_sides(dataclasses.replace(split, corpus=corpus)) == 2


def test_a_scorer_that_slips_both_models_alike_cannot_pass(project, tmp_path, monkeypatch):
    def slipped(*arguments):
        return {name: np.roll(values, 1) for name, values in signals.compute_signals(*arguments).items()}

    monkeypatch.setattr(score, "compute_signals", slipped)
    verdict = run_steps(project, tmp_path / "out")
    assert verdict.status == "insufficient_data"
    assert "positive control failed" in verdict.reason


def test_a_model_that_returns_rows_out_of_order_cannot_pass(project, tmp_path, monkeypatch):
    in_order = Stack.served
    monkeypatch.setattr(Stack, "served", lambda *given: ((rows, found.flip(1)) for rows, found in in_order(*given)))
    verdict = run_steps(project, tmp_path / "out")
    assert verdict.status == "insufficient_data"
    assert "positive control failed" in verdict.reason


def test_canaries_are_reported_apart(project, tmp_path):
    memorising = {"epochs": 60, "hidden": [128]}
    project = changed(
        project, attack={"canaries": 200}, training=memorising, limits={"canary_auc": 0.7}, profile={"strength": 0.01}
    )
    verdict = run_steps(project, tmp_path / "out")
    canaries = verdict.canaries.figures["candidate"]
    assert canaries.members + canaries.non_members == 200
    assert sum(dict(verdict.sample_counts).values()) == 2 * project.config.holdout.non_members
    assert canaries.auc > verdict.comparison.candidate_auc + 0.1
    assert "canary_auc" in verdict.failures
    assert verdict.canaries.epsilon_at_least["baseline"] > 0.5
    assert "not a guarantee" in verdict.canaries.epsilon_note


def test_training_variation_comes_from_the_references(finished):
    variation = finished.verdict.training_variation
    assert variation.pairs == 8
    assert variation.lowest < variation.mean < variation.highest
    assert 0 < variation.standard_deviation < 0.05


def test_the_exposed_list_ranks_members_and_keeps_ids_as_text():
    is_member, ids = np.arange(400) % 2 == 0, ["=1+1", *(f"id {row}" for row in range(1, 400))]
    noise, loss = np.random.default_rng(0).random((2, 400))
    loss[[0, 2, 4, 6, 8, 10, 12, 14]] = -np.arange(8, 0, -1)
    listed = exposed_records(Scores(pa.array(ids), is_member, {}, {"margin": noise, "loss": loss}))
    rows = list(csv.DictReader(io.StringIO(listed.decode())))
    assert [row["sample_id"] for row in rows[:3]] == ["'=1+1", "id 2", "id 4"]
    assert (rows[0]["signal"], rows[0]["non_members_as_suspicious"], len(rows)) == ("loss", "0", 100)


def test_a_real_score_file_matches_its_model_row_by_row(finished):
    split = draft_approval(finished.project).split
    scores = read_scores((finished.out / "evidence/candidate_scores.csv").read_bytes(), "file")
    rows = np.array([split.corpus.ids.index(name) for name in scores.ids.to_pylist()])
    assert scores.signals["margin"] == pytest.approx(queries_of(finished).margins(rows)[0], abs=1e-5)
    assert (scores.is_member == (split.role[rows] == Role.AUDITED_MEMBER)).all()


def test_a_model_that_also_trained_on_the_non_members_cannot_pass(project, tmp_path, monkeypatch):
    honest = Trainer.train

    def on_everything(trainer, *rest):
        role = np.where(trainer.split.role == Role.NON_MEMBER, Role.MEMBER, trainer.split.role).astype(np.uint8)
        return honest(dataclasses.replace(trainer, split=dataclasses.replace(trainer.split, role=role)), *rest)

    monkeypatch.setattr(Trainer, "train", on_everything)
    verdict = run_steps(changed(project, training={"epochs": 40, "hidden": [128]}), tmp_path / "out")
    assert verdict.status == "insufficient_data"
    assert "leaks far less than its own reference models" in verdict.reason
