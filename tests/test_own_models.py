"""A team's own module, optimizer, schedule and augmentation."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas
import pytest
import torch
from inprocess import changed, run_steps
from own_projects import GLUE, pictures, start, trainer_of
from safetensors.torch import load
from support import table_rows, write_csv

import privreg
from privreg.data.split import Role
from privreg.errors import InputError, PolicyError, RunError
from privreg.own_code import Code
from privreg.project.approved import check_approved
from privreg.project.draft import draft_approval
from privreg.signing.trust import load_trust
from privreg.steps import train
from privreg.steps.approval import open_approval
from privreg.steps.prepare import prepare_data
from privreg.training import feed
from privreg.training.references import reference_membership, train_references
from privreg.training.stacking import stack_size

CNN = {"model": "glue:cnn", "optimizer": "glue:sgd", "schedule": "glue:one_cycle", "augment": "glue:jitter"}


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    """Shuffled rows with ids, labels that are not 0..k-1, and one class that is only on the test side."""
    folder = tmp_path_factory.mktemp("cnn")
    images, labels = pictures(1600)
    sides = np.where(np.arange(1600) % 2, "train", "test")
    labels[0:60:2] = 11
    ids = np.array([f"picture {number}" for number in np.random.default_rng(1).permutation(1600)])
    np.savez(folder / "pictures.npz", x=images, y=labels, id=ids, split=sides)
    settings = {"training": CNN | {"epochs": 3, "batch_size": 47}, "attack": {"references": 8}}
    return start(folder, data=folder / "pictures.npz", settings=settings)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    data = write_csv(folder / "churn.csv", table_rows(900))
    return start(folder, data=data, label="churn", model="glue:normed", settings={"training": {"epochs": 2}})


@pytest.fixture(scope="module")
def judged(cnn, tmp_path_factory):
    return run_steps(cnn, out := tmp_path_factory.mktemp("judged")), out


def test_scores_stay_with_their_ids(cnn, judged):
    verdict, out = judged
    assert verdict.status in ("pass", "fail"), verdict.reason
    model = privreg.load_model(out / "evidence/candidate_model.safetensors", run_code=True)
    assert model.classes == ["20", "3", "7"]
    stored = np.load(cnn.folder / "pictures.npz")
    place = {name: number for number, name in enumerate(stored["id"])}
    scores = list(csv.DictReader(io.StringIO((out / "evidence/candidate_scores.csv").read_text())))
    rows = [place[row["sample_id"]] for row in scores]
    chances, labels = model.probabilities(stored["x"][rows]), stored["y"][rows].astype(str)
    expected = [dict(zip(model.classes, p, strict=True)).get(y, 0) for p, y in zip(chances, labels, strict=True)]
    assert [float(row["score_confidence"]) for row in scores] == pytest.approx(expected, abs=1e-5)
    assert [row["is_member"] == "1" for row in scores] == (stored["split"][rows] == "train").tolist()
    assert "11" in labels
    with pytest.raises(InputError, match="whole numbers"):
        model.predict(stored["x"][:3] / 255)
    assert np.mean(np.array(model.predict(stored["x"][rows])) == labels) > 0.6


def test_a_file_with_code_loads_only_when_it_is_checked_or_trusted(cnn, judged):
    file = judged[1] / "evidence/baseline_model.safetensors"
    with pytest.raises(InputError, match="runs that code"):
        privreg.load_model(file)
    with pytest.raises(privreg.PrivregError):
        privreg.load_model(file, verdict=judged[1], trust=cnn.folder / "trust.yaml")
    assert isinstance(privreg.load_model(file, run_code=True).module[1], torch.nn.BatchNorm2d)


def test_the_built_in_model_loads_with_its_preprocessing(finished):
    model = privreg.load_model(finished.model, verdict=finished.out, trust=finished.signers.trust)
    frame = pandas.read_csv(finished.project.folder / "churn.csv")
    assert np.mean(model.predict(frame.rename(columns=str.upper)) == frame["churn"]) > 0.75
    assert model.predict(frame[:9].to_dict("records")) == model.predict(frame)[:9]
    with pytest.raises(InputError, match="differ in their keys"):
        model.predict([first := frame.iloc[0].to_dict(), {name.replace("town", "twon"): first[name] for name in first}])
    direct = model.module(torch.from_numpy(model.encode(frame)["inputs"])).detach().numpy()
    assert direct == pytest.approx(model.outputs(frame), abs=1e-5)
    with pytest.raises(InputError, match="no column x3"):
        model.predict(frame.drop(columns="x3"))


@pytest.mark.parametrize("mechanism", ["mixup", "input_noise", "label_smoothing", "dropout", "weight_decay"])
def test_with_dropout_and_augmentation_the_pair_differs_in_one_thing(cnn, mechanism):
    baseline, zero, candidate = (
        trainer_of(cnn, *c, epochs=1).train() for c in [(), (mechanism, 0.0), (mechanism, 0.2)]
    )
    assert baseline.model == zero.model != candidate.model
    assert baseline.initial_weights_sha256 == candidate.initial_weights_sha256


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_changes_the_weights_a_little(table, precision):
    full, half = (load(trainer_of(table, precision=each).train().model)["0.weight"] for each in ("fp32", precision))
    assert 0 < (full - half).abs().max() < 0.02
    assert half.dtype == torch.float32


def test_data_that_does_not_fit_gives_the_same_weights(cnn, monkeypatch):
    resident = trainer_of(cnn, epochs=1).train().model
    monkeypatch.setattr(feed, "memory_budget", lambda device: 0)
    assert (trainer := trainer_of(cnn, epochs=1)).feed(trainer.members).resident is None
    assert trainer.train().model == resident


@pytest.mark.parametrize(
    ("recipe", "mechanism"),
    [
        ({}, "mixup"),
        ({"optimizer": "glue:sgd", "schedule": "glue:one_cycle"}, "input_noise"),
        ({"model": "glue:Embedded"}, "mixup"),
        ({"model": "glue:lazy"}, "weight_decay"),
    ],
)
def test_stacked_and_single_modules_agree(table, recipe, mechanism):
    trainer = trainer_of(table, mechanism, 0.3, **recipe)
    membership = reference_membership(2 * table.config.holdout.non_members, 4, 1)

    def state(network):
        return {name: tensor.cpu().numpy() for name, tensor in network.state().items()}

    assert stack_size(trainer) >= 4
    stack, single = (train_references(trainer, membership, numbers, state) for numbers in (range(4), [2]))
    torch.testing.assert_close(
        {n: t[2] for n, t in stack.items()}, {n: t[0] for n, t in single.items()}, atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize("recipe", [{"model": "glue:branching"}, {"optimizer": "glue:adafactor"}])
def test_what_cannot_be_stacked_trains_one_at_a_time(table, recipe):
    assert stack_size(trainer := trainer_of(table, **recipe)) == 1
    membership = reference_membership(2 * table.config.holdout.non_members, 2, 1)
    assert train_references(trainer, membership, [0, 1], lambda n: {"n": np.array([n.models])})["n"].tolist() == [1, 1]


def test_noise_reaches_the_embeddings_of_categories(table):
    trainer = trainer_of(table, "input_noise", 5.0, model="glue:Embedded")
    lesson, seen = trainer.lesson(trainer.feed(trainer.members), {0: np.arange(200)}), []
    lesson.network.module.head.register_forward_pre_hook(lambda _, given: seen.append(given[0][:, -3:].std()))
    lesson.network(lesson.feed[torch.arange(200)[None]].inputs, lesson.change(0))
    lesson.network(lesson.feed[torch.arange(200)[None]].inputs, None)
    assert seen[0] > 4 > 2 > seen[1]


def test_the_policy_binds_the_code_and_what_it_imports(tmp_path):
    (tmp_path / "widths.py").write_text("WIDTH = 16\n")
    (tmp_path / "unrelated.py").write_text("")
    data = write_csv(tmp_path / "churn.csv", table_rows(900))
    project = start(tmp_path, "import widths\n" + GLUE, data=data, label="churn", model="glue:plain")
    folder, trust = privreg.approve(project), load_trust(tmp_path / "trust.yaml")
    assert project.code().names == ["glue.py", "widths.py"]
    (tmp_path / "unrelated.py").write_text("# Edited.\n")
    check_approved(draft := draft_approval(project), trust)
    (tmp_path / "widths.py").write_text("WIDTH = 17\n")
    with pytest.raises(PolicyError, match="training settings or code"):
        check_approved(draft_approval(project), trust)

    (folder / "code.zip").write_bytes(project.code().archive)
    with pytest.raises(PolicyError, match=r"code\.zip"):
        open_approval(folder, draft.policy.digest())
    job = json.loads((folder / "job.json").read_text())
    job["recipe"]["code_sha256"] = project.code().sha256
    (folder / "job.json").write_text(json.dumps(job, sort_keys=True, separators=(",", ":")) + "\n")
    with pytest.raises(PolicyError, match="training_code_sha256"):
        train.train(open_approval(folder, draft.policy.digest()), "baseline", tmp_path, "cpu", tmp_path / "out")


def test_code_that_no_digest_covers_is_refused(tmp_path, monkeypatch):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/teamlib.py").write_text("SIZE = 3\n")
    (tmp_path / "glue.py").write_text("import teamlib\n\ndef size():\n    return teamlib.SIZE\n")
    monkeypatch.syspath_prepend(tmp_path / "checkout")
    with pytest.raises(InputError, match="no digest covers"):
        Code.gather(tmp_path, ["glue:size"], []).call("glue:size")
    assert Code.gather(tmp_path, ["glue:size"], [tmp_path / "checkout/teamlib.py"]).call("glue:size") == 3
    del sys.modules["teamlib"]


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("return 3", InputError, "must return a torch.nn.Module"),
        ("return 1 / 0", RunError, "ZeroDivisionError at glue.py, line 4"),
        ("return nn.Linear(inputs, 5)", InputError, r"returns shape \(2, 5\)"),
        ("return nn.Sequential(nn.Linear(inputs, 2), nn.Softmax(1))", InputError, "probabilities, not logits"),
        ("return nn.Sequential(nn.Linear(inputs, 1), nn.Sigmoid())", InputError, "probabilities, not logits"),
        ("return nn.Linear(inputs + 1, 2)", RunError, "shapes cannot be multiplied"),
    ],
)
def test_a_faulty_function_is_named_before_training(table, tmp_path, body, error, message):
    (tmp_path / "glue.py").write_text(f"from torch import nn\n\ndef normed(inputs):\n    {body}\n")
    project = changed(type(table)(tmp_path, table.config), data={"file": str(table.folder / "churn.csv")})
    with pytest.raises(error, match=message):
        privreg.plan(project)


def prepared(project, folder):
    approval = open_approval(privreg.approve(project), (draft := draft_approval(project)).policy.digest())
    prepare_data(approval, draft.data(), folder / "dataset")
    return approval, folder / "dataset"


def test_training_that_is_killed_resumes_to_the_same_weights(cnn, tmp_path, monkeypatch):
    project = changed(cnn, training={"epochs": 6, "precision": "fp16"})
    approval, dataset = prepared(project, tmp_path)
    script = (
        "import sys; from pathlib import Path; from privreg.steps import approval, train;"
        "folder, policy, dataset, out, cache = sys.argv[1:];"
        "train.train(approval.open_approval(folder, policy), 'candidate', Path(dataset), 'cpu', Path(out), cache)"
    )
    places = [
        draft_approval(project).folder,
        approval.policy_sha256,
        dataset,
        tmp_path / "out",
        cache := tmp_path / "cache",
    ]
    environment = os.environ | {"PRIVREG_CHECKPOINT_SECONDS": "0", "OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen([sys.executable, "-c", script, *places], env=environment) as process:
        while process.poll() is None and not any(steps > 25 for steps in saved_steps(cache)):
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    (reached,), taken = saved_steps(cache), []
    monkeypatch.setattr(train, "stage", lambda text: taken.append)
    for name, where in (("resumed", str(cache)), ("whole", "")):
        train.train(approval, "candidate", dataset, "cpu", tmp_path / name, where)
    files = [{file.name: file.read_bytes() for file in (tmp_path / name).iterdir()} for name in ("resumed", "whole")]
    assert files[0] == files[1]
    assert len(taken) == 2 * json.loads(files[0]["candidate_replay.json"])["steps"] - reached


def saved_steps(cache):
    return [int(load(file.read_bytes()[64:])["at:step"]) for file in cache.glob("[0-9a-f]*")]


def test_the_baseline_and_its_references_are_reused_across_candidates(project, tmp_path, monkeypatch):
    from privreg.training import trainer

    trained, fit = [], trainer.fit
    monkeypatch.setattr(trainer, "fit", lambda lesson: (trained.append(lesson.config.mechanism), fit(lesson)))

    def mechanisms_trained(name, **changes):
        trained.clear()
        verdict = run_steps(changed(project, **changes), tmp_path / name, str(tmp_path / "cache"))
        return verdict, sorted(set(trained))

    first, _ = mechanisms_trained("first")
    second, mechanisms = mechanisms_trained("second", profile={"mechanism": "dropout", "strength": 0.2})
    assert mechanisms == ["dropout"]
    assert (second.baseline_model_sha256, second.baseline_attack) == (
        first.baseline_model_sha256,
        first.baseline_attack,
    )
    assert mechanisms_trained("other seed", seed=5)[1] == ["input_noise", "none"]


def test_other_initial_weights_under_the_same_name_reuse_nothing(tmp_path):
    from privreg.training.checkpoints import Saved

    glue = f"""
        import pathlib, torch
        def pretrained(inputs):
            layer = torch.nn.Linear(inputs, 2)
            torch.nn.init.constant_(layer.bias, float(pathlib.Path({str(tmp_path / "weights")!r}).read_text()))
            return layer
    """
    data = write_csv(tmp_path / "churn.csv", table_rows(900))
    project, found = start(tmp_path, glue, data=data, label="churn", model="glue:pretrained"), []
    for bias in "122":
        (tmp_path / "weights").write_text(bias)
        found.append(trainer_of(project, epochs=1).train(cache=Saved(tmp_path / "cache")).model)
    assert found[0] != found[1] == found[2]


def test_two_processes_train_as_one_does(table, tmp_path):
    found = []
    for processes in (1, 2):
        project = changed(table, training={"model": "glue:plain", "processes": processes, "batch_size": 51})
        approval, dataset = prepared(project, tmp_path)
        train.train(approval, "baseline", dataset, "cpu", out := tmp_path / str(processes))
        found.append(load((out / "baseline_model.safetensors").read_bytes())["0.weight"])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)
    assert not torch.equal(*found)


def test_held_out_rows_do_not_shape_a_modules_batch_statistics(cnn, tmp_path):
    stored = dict(np.load(cnn.folder / "pictures.npz"))
    stored["x"][stored["split"] == "test"] ^= 255
    np.savez(tmp_path / "junk.npz", **stored)
    trainers = [trainer_of(each, epochs=1) for each in (cnn, changed(cnn, data={"file": str(tmp_path / "junk.npz")}))]
    assert len(trainers[1].split.rows(Role.NON_MEMBER)) > 400
    assert trainers[0].train().model == trainers[1].train().model


@pytest.mark.parametrize(
    ("glue", "message"),
    [
        ("SHARED = nn.LazyLinear(2)\ndef normed():\n    return nn.Sequential(SHARED)", "the same layers each time"),
        (
            "class normed(nn.Linear):\n"
            "    def __init__(self, inputs):\n"
            "        super().__init__(inputs, 2)\n"
            "        self.mixing = torch.randn(inputs, inputs)\n"
            "    def forward(self, rows):\n"
            "        return super().forward(rows @ self.mixing)",
            "once it is saved and loaded",
        ),
        ("def normed(num_classes):\n    return nn.LazyLinear(num_classes)", "may name: inputs, shape, outputs"),
    ],
)
def test_a_module_that_no_file_could_stand_for_is_refused(table, tmp_path, glue, message):
    (tmp_path / "glue.py").write_text(f"import torch\nfrom torch import nn\n{glue}\n")
    with pytest.raises(InputError, match=message):
        privreg.plan(changed(type(table)(tmp_path, table.config), data={"file": str(table.folder / "churn.csv")}))
