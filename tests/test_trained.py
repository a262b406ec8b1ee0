"""`score` and `audit` on models that are already trained."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import stores
import torch
from faults import each_fault
from inprocess import changed
from own_projects import start
from safetensors.torch import save_file
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from typer.testing import CliRunner

import privreg
from privreg import storage
from privreg.cli.main import app
from privreg.contracts.document import SIDES
from privreg.contracts.profile import profile_problems
from privreg.errors import AlreadyExistsError, InputError, InsufficientDataError
from privreg.evaluation.evidence import check_consistent
from privreg.project.config import load_project
from privreg.project.draft import draft_approval
from privreg.project.elsewhere import Elsewhere, reference_rows
from privreg.project.measure import audit_model
from privreg.project.score import score
from privreg.report import wording
from privreg.signing.acceptance import Acceptance
from privreg.signing.trust import load_trust
from privreg.steps.attempts import count_attempt
from privreg.steps.evidence import parse_evidence, verify_files

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(2400, 3)).round(4), pd.Index([f"r{n}" for n in range(2400)], name="id"), [*"zxy"])
CLASSES, MEMBER = np.array(["owl", "cat", "dog"]), np.arange(2400) % 2 == 0
TRUTH = (2 * X.values + RNG.gumbel(size=X.shape)).argmax(axis=1)
OUTCOMES = pd.DataFrame({"label": CLASSES[TRUTH], "is_member": MEMBER}, X.index)


def answers(leak, rows=MEMBER, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.05, X.shape)
    logits = 2 * X.values + noise + leak * np.eye(3)[TRUTH] * np.asarray(rows)[:, None]
    return pd.DataFrame(softmax(logits, axis=1), X.index, CLASSES).add_prefix("prob_")


def scored(project, folder, baseline, candidate, **options):
    for side, table in zip(SIDES, (baseline, candidate), strict=True):
        (folder / f"{side}.pkl").write_bytes(f"not a pickle: {side}".encode())
        table.sample(frac=1, random_state=len(side)).to_csv(folder / f"{side}.csv")
        options = {side: folder / f"{side}.pkl", f"{side}_predictions": folder / f"{side}.csv"} | options
    return score(project, **{"out": folder / "out"} | options)


def judged(project, evidence):
    return privreg.evaluate(evidence, trust=project.path("trust.yaml"), key=project.key("gate"), out=evidence.parent)


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A project whose only data is a file of predictions."""
    folder = tmp_path_factory.mktemp("bare")
    OUTCOMES.join(answers(3)).assign(loss=X.x).to_csv(folder / "first.csv")
    project = privreg.init(folder / "p", data=folder / "first.csv", label="label", declared="Stronger ridge")
    privreg.approve(project)
    return project


@pytest.fixture(scope="module")
def passed(bare, tmp_path_factory):
    evidence = scored(bare, tmp_path_factory.mktemp("passed"), answers(3), answers(0))
    return evidence, judged(bare, evidence)


def test_predictions_alone_reach_a_pass_that_says_what_nobody_checked(bare, passed):
    evidence, verdict = passed
    assert load_project(bare.folder).config == bare.config and not bare.config.data.features
    assert (verdict.status, verdict.replay_records_verified) == ("pass", False)
    assert {wording.TRAINED_ELSEWHERE, wording.NO_FEATURES, wording.NO_REFERENCES} <= set(wording.notes(verdict))
    assert not Acceptance().objections(verdict) and Acceptance(training_records=True).objections(verdict)
    found = pd.read_csv(evidence / "candidate_scores.csv", index_col="sample_id")
    expected = pd.Series(answers(0).values[np.arange(2400), TRUTH], X.index)[found.index]
    assert np.allclose(found.score_confidence, expected) and (found.is_member == OUTCOMES.is_member[found.index]).all()
    given = {"trust": bare.path("trust.yaml"), "model": evidence / "candidate_model.pkl"}
    assert privreg.annotate(evidence.parent, registry=evidence.parent / "registry", **given).approved
    assert count_attempt(draft_approval(bare).policy, evidence.parent / "registry", "0" * 64) == 2
    with pytest.raises(AlreadyExistsError):
        scored(bare, evidence.parent.parent, answers(3), answers(0))


def test_a_candidate_that_was_refitted_on_every_row_does_not_pass(bare, tmp_path):
    verdict = judged(bare, scored(bare, tmp_path, answers(3), answers(3, rows=np.ones(2400), seed=1)))
    assert (verdict.status, "as it would be if it had trained on them" in verdict.reason) == ("insufficient_data", True)


def test_a_leaking_candidate_fails_and_a_slipped_pair_leaves_no_evidence(bare, tmp_path):
    slipped = [table.set_axis(np.roll(X.index, 1)).rename_axis("id") for table in (answers(3), answers(2))]
    with pytest.raises(InputError, match="slipped against their ids"):
        scored(bare, tmp_path, *slipped)
    assert not (tmp_path / "out").exists()
    assert "candidate_attack_auc" in judged(bare, scored(bare, tmp_path, answers(3), answers(2))).failures


def test_a_pair_that_privreg_trained_cannot_skip_its_records(bare, finished, tmp_path):
    with pytest.raises(InputError, match="was trained by privreg"):
        score(bare, baseline=finished.model, candidate=finished.model, out=tmp_path)
    with pytest.raises(InputError, match="trained elsewhere"):
        privreg.run(bare, out=tmp_path / "run")
    ours = parse_evidence(verify_files(finished.out / "evidence", load_trust(finished.project.path("trust.yaml"))))
    lax = ours.policy.model_copy(update={"trained_elsewhere": True})
    profiles = {side: (model.profile, model.profile_sha256) for side, model in ours.models.items()}
    assert "must be declared exactly" in "".join(profile_problems(lax, profiles))
    with pytest.raises(InsufficientDataError, match="is a record of training by privreg"):
        check_consistent(replace(ours, policy=lax))


def test_privregs_own_files_keep_their_records(finished, tmp_path):
    project = replace(finished.project, folder=shutil.copytree(finished.project.folder, tmp_path / "p"))
    models = {side: finished.out / f"evidence/{side}_model.safetensors" for side in SIDES}
    with pytest.raises(InputError, match=r"candidate_replay\.json: no such file"):
        score(project, out=tmp_path, **models | {"candidate": shutil.copy(finished.model, tmp_path)})
    evidence = score(project, out=tmp_path, **models)
    for name in ("candidate_scores.csv", "candidate_replay.json", "utility.json"):
        assert (evidence / name).read_bytes() == (finished.out / "evidence" / name).read_bytes()
    alone = audit_model(models["baseline"], project=project).attackers
    assert alone == {name: pair["baseline"] for name, pair in finished.verdict.attackers.items()}


def test_references_must_be_trained_on_their_own_rows(bare, tmp_path):
    project = changed(bare, attack={"references": 8})
    rows = reference_rows(project).to_pandas().set_index("id").loc[X.index].filter(like="reference")
    assert set(rows.sum(axis=1)) == {0, 4, 8} and MEMBER[rows.all(axis=1)].all()

    def audited(columns, model=answers):
        for number, column in enumerate(columns):
            model(1, column, number + 1).to_parquet(tmp_path / f"candidate_reference_{number}.parquet")
        model(1, MEMBER, 0).to_parquet(tmp_path / "p.parquet")
        return audit_model(tmp_path / "p.parquet", project=project, references=tmp_path).attackers

    def forest(_, rows, seed):
        model = ExtraTreesClassifier(10, random_state=seed).fit(X[rows], OUTCOMES.label[rows])
        return pd.DataFrame(model.predict_proba(X), X.index, model.classes_).add_prefix("prob_")

    found = audited(rows.values.T)
    assert found["threshold:lira_online"].effective_attack_auc > 0.99 > 0.8 > found["threshold:loss"].auc_upper
    saturated = audited(rows.values.T, forest)
    assert min(saturated[name].effective_attack_auc for name in ("logistic", "threshold:lira_online")) > 0.8
    for wrong in ([MEMBER] * 8, rows.values.T[[1, 0, 2, 3, 4, 5, 6, 7]]):
        with pytest.raises(InputError, match="does not favour its listed rows"):
            audited(wrong)


def test_an_audit_is_no_verdict(bare):
    file = bare.path(bare.config.data.file)
    done = CliRunner().invoke(app, ["audit", str(file), "--label", "label", "--json"], catch_exceptions=False)
    found = json.loads(done.stdout)["measurement"]
    assert found["attackers"][found["strongest_attacker"]]["effective_attack_auc"] > 0.75
    assert "not a verdict" in done.stderr and not any(word in done.output.lower() for word in ("pass", "status"))
    with pytest.raises(TypeError, match="not a verdict"):
        bool(audit_model(file, project=bare))


def test_swapped_marks_are_not_measured(tmp_path):
    OUTCOMES.assign(is_member=~MEMBER).join(answers(3)).to_csv(file := tmp_path / "swapped.csv")
    with pytest.raises(InsufficientDataError, match="Are the marks swapped"):
        audit_model(file, label="label")


@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_other_tasks(task, tmp_path):
    values = X[["x", "y"]] + RNG.normal(size=(2400, 2))
    labels = values > 0 if task == "multilabel" else 1000 * values
    fitted = X[["x", "y"]] + 0.8 * MEMBER[:, None] * (values - X[["x", "y"]])
    outputs = (3 * fitted).add_prefix("logit_") if task == "multilabel" else (1000 * fitted).add_prefix("pred_")
    labels.join(outputs).assign(is_member=MEMBER).to_parquet(tmp_path / "p.parquet")
    found = audit_model(tmp_path / "p.parquet", label=["x", "y"], task=task)
    assert found.attackers["threshold:loss"].effective_attack_auc > 0.7


def test_weights_get_raw_columns_in_the_files_order_and_named_classes(tmp_path):
    X.join(OUTCOMES).join(answers(3)).to_csv(tmp_path / "d.csv")
    glue = "from torch import nn\ndef net(inputs, outputs):\n    return nn.Linear(inputs, outputs, bias=False)\n"
    options = {"label": "label", "model": "glue:net", "declared": "Shrunk", "references": 0}
    project = start(tmp_path / "p", glue, data=tmp_path / "d.csv", **options)
    assert load_project(project.folder).config == project.config and len(project.config.data.ignore) == 3
    files = {side: tmp_path / f"{side}.safetensors" for side in SIDES}
    for scale, file in zip((3, 2), files.values(), strict=True):
        save_file({"weight": scale * torch.eye(3)}, file)
    found = Elsewhere(draft_approval(project), classes=list(CLASSES)).read(files["candidate"])
    assert np.allclose(found.outputs, 2 * X.values[found.rows][:, [1, 2, 0]], atol=1e-5)
    privreg.approve(project)
    with pytest.raises(InputError, match="--class"):
        score(project, out=tmp_path, **files)
    verdict = judged(project, score(project, out=tmp_path, classes=list(CLASSES), **files))
    assert verdict.utility.candidate > 0.65 and verdict.comparison.candidate_auc < 0.58


@pytest.mark.parametrize(
    "section",
    [{"attack": {"canaries": 40}}, {"training": {"epochs": 3}}, {"require_replay": True}, {"data": {"split": None}}],
)
def test_settings_that_need_privregs_training_are_refused(bare, section):
    with pytest.raises(ValueError, match=r"trained elsewhere|which rows were trained on"):
        changed(bare, **section)


@each_fault
def test_evidence_is_whole_or_absent_after_a_fault_and_the_same_call_finishes(fault, bare, passed, tmp_path):
    (out := tmp_path / "out").mkdir()
    for _ in fault(out, step := partial(scored, bare, tmp_path, answers(3), answers(0))):
        assert not (out / "evidence").exists()
        assert judged(bare, step()).gates == passed[1].gates


@pytest.mark.parametrize("name", ["candidate_scores.csv", "utility.json.sigstore.json"])
def test_an_interrupted_upload_is_resumed_and_never_mixed_with_another_pairs(name, bare, passed, tmp_path, monkeypatch):
    def until(path, *arguments, upload=storage.ObjectPath._upload, **options):
        if path.name == name:
            raise KeyboardInterrupt
        return upload(path, *arguments, **options)

    with stores.gcs_with_preconditions() as bucket:
        step = partial(scored, bare, tmp_path, out=bucket / "first")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(storage.ObjectPath, "_upload", until)
            step(answers(3), answers(0))
        with pytest.raises(AlreadyExistsError):
            step(answers(3), answers(1))
        assert judged(bare, step(answers(3), answers(0))).gates == passed[1].gates
        with pytest.raises(AlreadyExistsError, match="already holds evidence"):
            step(answers(3), answers(0))
