"""Regression, multi-label and language models, their signals, and every utility metric."""

import math
import zlib

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from inprocess import changed, run_steps
from own_projects import quantities, sentences, start, trainer_of
from pydantic import ValidationError
from scipy.special import expit, softmax
from sklearn import metrics

import privreg
from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.scores import read_scores
from privreg.errors import InputError
from privreg.evaluation.metrics import measure_utility
from privreg.exposure import shape
from privreg.scoring.tasks import as_exposed, plain_signals

seeds = st.integers(0, 2**32)
MEMORISING = {"training": {"hidden": [128, 128], "epochs": 60}, "attack": {"references": 8}}
QUICK = {"training": {"hidden": [16], "epochs": 8, "learning_rate": 0.02}, "attack": {"references": 8}}


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prices")
    options = {"label": "price", "task": "regression", "ignore": ["red", "round"], "settings": QUICK}
    return start(folder, data=quantities(folder / "prices.csv"), **options)


@pytest.fixture(scope="module")
def language(tmp_path_factory):
    folder = tmp_path_factory.mktemp("language")
    (folder / "lines.txt").write_text("\n".join(sentences()))
    settings = {
        "training": {"epochs": 6, "learning_rate": 0.05},
        "attack": {"references": 8},
        "data": {"max_tokens": 16},
    }
    options = {"task": "language_model", "model": "glue:Language", "tokenizer": "glue:tokenizer", "settings": settings}
    return start(folder, data=folder / "lines.txt", **options)


def test_a_regressor_that_memorises_is_caught(prices, tmp_path):
    verdict = run_steps(changed(prices, **MEMORISING, profile={"strength": 0.01}), tmp_path)
    assert "candidate_attack_auc" in verdict.failures
    aucs = {name: sides["baseline"].effective_attack_auc for name, sides in verdict.attackers.items()}
    assert aucs["threshold:lira_per_output"] > aucs["threshold:loss"] > 0.55
    assert (verdict.utility_metric_id, verdict.utility.candidate > 0.8) == ("r2", True)
    model = privreg.load_model(tmp_path / "evidence/candidate_model.safetensors")
    assert model.predict([dict.fromkeys("abcdef", 0) | {"a": 1}]) == pytest.approx([103], abs=1.5)


def test_a_teams_own_metric_and_the_gap_gate(prices, tmp_path):
    verdict = run_steps(changed(prices, statistics={"metric": "glue:within_one"}, limits={"gap": 0.001}), tmp_path)
    assert verdict.utility.baseline == pytest.approx(0.68, abs=0.1)
    assert "train_validation_gap" in verdict.failures
    assert verdict.gates["train_validation_gap"].figure < 0.05


def test_multi_label(tmp_path):
    options = {"label": ["red", "round"], "task": "multilabel", "ignore": ["price"], "settings": QUICK}
    verdict = run_steps(start(tmp_path / "p", data=quantities(tmp_path / "flags.csv"), **options), tmp_path)
    assert (verdict.utility_metric_id, verdict.utility.candidate > 0.7) == ("f1", True)
    model = privreg.load_model(tmp_path / "evidence/candidate_model.safetensors")
    rows = [dict.fromkeys("abcdef", 0) | {"a": a, "b": b} for a, b in [(2, 2), (2, -2), (-2, -2)]]
    assert model.predict(rows) == [["red", "round"], ["red"], []]


def test_a_language_models_signals_match_their_formulas(language, tmp_path):
    verdict = run_steps(language, tmp_path)
    assert verdict.status in ("pass", "fail"), verdict.reason
    assert verdict.utility.baseline > 0.3
    scores = read_scores((tmp_path / "evidence/candidate_scores.csv").read_bytes(), "file")
    model = privreg.load_model(tmp_path / "evidence/candidate_model.safetensors", run_code=True)
    public, texts = trainer_of(language).initial([0]).module, sentences()

    def predictions(module, text):
        inputs = {name: torch.from_numpy(values) for name, values in model.encode([text]).items()}
        chances = softmax(module(**inputs)[0, :-1].detach().double().numpy(), axis=1)
        following = inputs["input_ids"][0, 1:].tolist()
        return chances, [math.log(p[token]) for p, token in zip(chances, following, strict=True)]

    for place in range(0, len(scores.ids), 60):
        text = texts[int(scores.ids[place].as_py().removeprefix("row-")) - 1]
        (chances, logs), lowest = predictions(model.module, text), max(1, int(0.2 * (len(text.split()) - 1)))
        means = (chances * np.log(chances)).sum(axis=1)
        spreads = np.sqrt((chances * (np.log(chances) - means[:, None]) ** 2).sum(axis=1))
        expected = {
            "loss": -np.mean(logs),
            "entropy": -means.mean(),
            "min_k": np.mean(sorted(logs)[:lowest]),
            "min_k_plus": np.mean(sorted((logs - means) / spreads)[:lowest]),
            "zlib_ratio": -np.mean(logs) / len(zlib.compress(text.encode())),
            "pretrained_ratio": np.mean(logs) / np.mean(predictions(public, text)[1]),
        }
        assert {name: scores.signals[name][place] for name in expected} == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_noise_acts_on_word_embeddings_and_not_on_positions(language):
    assert trainer_of(language, "input_noise", 0.1, batch_size=12).initial([0]).sites.embeddings == ["words"]


def test_a_mechanism_that_makes_no_sense_is_refused_before_training(prices, language, project):
    for start_from, mechanism in [(prices, "label_smoothing"), (language, "mixup")]:
        with pytest.raises(ValidationError, match=f"{mechanism} makes no sense"):
            changed(start_from, profile={"mechanism": mechanism, "strength": 0.1})
    with pytest.raises(ValidationError, match="rows of its own"):
        changed(project, profile={"mechanism": "early_stopping", "strength": 2})
    with pytest.raises(ValidationError, match="regression needs r2"):
        changed(prices, statistics={"metric": "f1"})
    with pytest.raises(InputError, match="min_k cannot be used"):
        privreg.plan(changed(project, attack={"signals": ["min_k", "lira_online"]}))


@given(seeds)
def test_multi_label_and_regression_signals(seed):
    rng = np.random.default_rng(seed)
    outputs, flags, values = rng.normal(0, 2, (4, 3)), rng.integers(0, 2, (4, 3)) * 1.0, rng.normal(size=(4, 3))
    right = np.where(flags, expit(outputs), expit(-outputs))
    found, joint = plain_signals("multilabel", outputs, flags), right.prod(axis=1)
    assert found["loss"] == pytest.approx(-np.log(right).mean(axis=1))
    assert found["margin"] == pytest.approx(np.log(joint / (1 - joint)))
    assert plain_signals("regression", outputs, values)["loss"] == pytest.approx(((outputs - values) ** 2).mean(axis=1))


@settings(max_examples=10)
@given(seeds)
def test_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, flags, values = np.arange(60) % 3, (np.arange(120).reshape(60, 2) % 3 == 0) * 1.0, rng.normal(size=(60, 2))
    logits, guesses = (rng.normal(np.eye(3)[labels])).round(1), rng.normal(flags - 0.5).round(1)
    expected = {
        ("classification", "f1"): metrics.f1_score(labels, logits.argmax(axis=1), average="macro"),
        ("classification", "auc"): metrics.roc_auc_score(labels, softmax(logits, axis=1), multi_class="ovr"),
        ("classification", "balanced_accuracy"): metrics.balanced_accuracy_score(labels, logits.argmax(axis=1)),
        ("multilabel", "f1"): metrics.f1_score(flags, guesses > 0, average="macro"),
        ("multilabel", "auc"): metrics.roc_auc_score(flags, guesses),
        ("multilabel", "accuracy"): 1 - metrics.hamming_loss(flags, guesses > 0),
        ("regression", "r2"): metrics.r2_score(values, values + 0.3 * guesses),
    }
    given = {
        "classification": (labels, logits),
        "multilabel": (flags, guesses),
        "regression": (values, values + 0.3 * guesses),
    }
    for (task, metric), figure in expected.items():
        targets, outputs = given[task]
        found = measure_utility(metric, task, targets, outputs, outputs, tail=0.025, seed=seed)
        assert found.candidate == pytest.approx(figure)
        assert found.candidate_interval.lower < figure < found.candidate_interval.upper


@pytest.mark.parametrize(("metric", "share"), [("f1", 0.2), ("auc", 0.2), ("r2", 0), ("f1", 0.04), ("auc", 0.04)])
def test_a_resampled_drops_bound_is_rarely_too_low(metric, share):
    rng, task = np.random.default_rng(0), "regression" if metric == "r2" else "multilabel"

    def measured(rows):
        targets = rng.normal(size=(rows, 1)) if metric == "r2" else 1.0 * (rng.random((rows, 1)) < share)
        baseline = rng.normal(targets if metric == "r2" else 2 * targets - 1, 0.5)
        # The candidate also misses some positives outright, which a small sample may not show.
        candidate = rng.normal(baseline, 0.4) - 4 * targets * (rng.random((rows, 1)) < 0.2) * bool(share)
        return measure_utility(metric, task, targets, baseline, candidate, tail=0.025, seed=1)

    truth = measured(8000)
    misses = sum(measured(120).drop_interval.upper < truth.baseline - truth.candidate for _ in range(120))
    assert misses <= 7


@given(
    seeds,
    st.sampled_from([{"temperature": 5.0}, {"top_k": 2}, {"bands": 4}, {"top_k": 1, "bands": 2}, {"label_only": True}]),
)
def test_the_attacker_is_given_what_is_served_and_no_more(seed, fields):
    policy, logits = OutputPolicy(**fields), np.random.default_rng(seed).normal(0, 3, (300, 4))
    seen, served = as_exposed(logits, policy), shape(logits, policy)
    assert (seen.argmax(axis=1) == served.labels).all()
    answers = np.c_[served.labels, np.zeros(300) if served.probabilities is None else served.probabilities]
    assert len(np.unique(seen, axis=0)) == len(np.unique(np.nan_to_num(answers, nan=-1), axis=0))
    if "temperature" in fields:
        assert softmax(seen, axis=1) == pytest.approx(softmax(logits, axis=1), abs=1e-5)


def test_labels_alone_do_not_hide_a_model_that_memorises(project, tmp_path):
    profile = {"mechanism": "none", "strength": 0, "outputs": {"label_only": True}}
    verdict = run_steps(changed(project, profile=profile, training={"hidden": [128], "epochs": 60}), tmp_path)
    assert "candidate_attack_auc" in verdict.failures
    assert verdict.attackers["threshold:lira_per_output"]["candidate"].effective_attack_auc > 0.6
    with pytest.raises(InputError, match="no probabilities"):
        privreg.load_model(tmp_path / "evidence/candidate_model.safetensors").probabilities(
            {name: [0] for name in [*(f"x{n}" for n in range(12)), "town"]}
        )


def test_a_pass_under_an_output_policy_approves_only_that_exposure(project, tmp_path):
    verdict = run_steps(changed(project, profile={"outputs": {"top_k": 1}}, attack={"references": 0}), tmp_path)
    given = {"trust": project.folder / "trust.yaml", "model": tmp_path / "evidence/candidate_model.safetensors"}
    assert (verdict.status, verdict.outputs) == ("pass", OutputPolicy(top_k=1))
    assert privreg.verify(tmp_path, **given, restricted_outputs=True) == verdict
    with pytest.raises(privreg.PrivregError, match="covers only restricted outputs"):
        privreg.verify(tmp_path, **given)
    said = privreg.annotate(tmp_path, **given, registry=tmp_path / "registry")
    assert (said.approved, said.stands, said.only_with_outputs) == (False, True, "top 1")
    assert not (tmp_path / "approval.intoto.sigstore.json").exists()
