"""What only a GPU can get wrong: repeatable kernels, TF32, half precision and moving between devices.

Where there is a GPU, most other tests of training and scoring use it too.
"""

import numpy as np
import pytest
import torch
from inprocess import changed, run_steps
from own_projects import GLUE, sentences, start, trainer_of

import privreg
from privreg.training.references import reference_membership, train_references
from privreg.training.stacking import stack_size

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

WIDE = """

def wide_cnn(outputs):
    def block(before, after):
        return nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)

    return nn.Sequential(*block(3, 64), *block(64, 128), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, outputs))


def unrepeatable(outputs):
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(36, outputs))


def gpt():
    from transformers import GPT2Config, GPT2LMHeadModel

    return GPT2LMHeadModel(GPT2Config(vocab_size=40, n_positions=16, n_embd=64, n_layer=2, n_head=2, use_cache=False))
"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    labels = rng.integers(3, size=3000)
    images = rng.integers(0, 200, (3000, 3, 16, 16))
    images[np.arange(3000), labels] += 8
    np.savez(folder / "photos.npz", x=images.astype(np.uint8), y=labels)
    settings = {"training": {"model": "glue:wide_cnn", "epochs": 3}, "attack": {"references": 8}}
    return start(folder, GLUE + WIDE, data=folder / "photos.npz", settings=settings)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("texts")).joinpath("lines.txt").write_text("\n".join(sentences()))
    settings = {"training": {"epochs": 3}, "attack": {"references": 8}, "data": {"max_tokens": 16}}
    options = {"task": "language_model", "model": "glue:gpt", "tokenizer": "glue:tokenizer", "settings": settings}
    return start(folder, GLUE + WIDE, data=folder / "lines.txt", **options)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize("name", ["photos", "texts"])
def test_a_run_is_judged_and_replayed_to_the_same_digests(name, precision, request, tmp_path):
    project = changed(request.getfixturevalue(name), training={"precision": precision})
    verdict = run_steps(project, tmp_path)
    assert verdict.status in ("pass", "fail"), verdict.reasons
    assert torch.cuda.get_device_name() in (tmp_path / "evidence/candidate_replay.json").read_text()
    found = privreg.replay(project, run=tmp_path)
    assert found.finding == "identical", found.problems


def test_a_gpu_run_is_within_tolerance_on_a_cpu(project, tmp_path, monkeypatch):
    run_steps(project, run := tmp_path / "run")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    found = privreg.replay(project, run=run)
    assert found.finding == "within_tolerance", found.problems


def test_convolutions_are_stacked_and_agree_with_single_training(photos):
    trainer = trainer_of(photos, "mixup", 0.3, epochs=1, optimizer="glue:sgd")
    membership = reference_membership(2 * photos.config.holdout.non_members, 4, 1)

    def keep(network):
        return {"weights": network.state()["4.weight"].cpu().numpy()}

    stacked, single = (train_references(trainer, membership, each, keep)["weights"] for each in (range(4), [2]))
    assert stack_size(trainer) >= 4
    assert np.linalg.norm(stacked[2] - single[0]) < 0.01 * np.linalg.norm(single[0])


def test_a_layer_with_no_repeatable_kernel_is_named(photos):
    with pytest.raises(privreg.errors.PrivregError, match="adaptive_avg_pool2d"):
        trainer_of(photos, model="glue:unrepeatable").train()
