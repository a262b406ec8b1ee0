"""The tables, pictures and models that the training benchmarks share."""

import numpy as np

import privreg
from privreg.contracts.replay import TrainingConfig
from privreg.project.draft import draft_approval
from privreg.training.device import choose_device
from privreg.training.trainer import Trainer

MODELS = """
from torch import nn


def cnn(shape, outputs, width=16):
    channels, height, across = shape
    return nn.Sequential(
        *(nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(width, 2 * width, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(2 * width * (height // 4) * (across // 4), 64), nn.ReLU(), nn.Linear(64, outputs)),
    )


def thin_cnn(shape, outputs):
    return cnn(shape, outputs, 4)


def mlp(inputs, outputs, width=128):
    return nn.Sequential(nn.Flatten(), nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


def thin_mlp(inputs, outputs):
    return mlp(inputs, outputs, 16)
"""


def random_draft(folder, shape, classes, rows=5000):
    """A project on random arrays, with `MODELS` as `models.py`. What a step costs does not depend on the values."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    np.savez(data := folder / "data.npz", x=rng.random((rows, *shape), np.float32), y=rng.integers(classes, size=rows))
    (folder / "models.py").write_text(MODELS)
    return draft_approval(privreg.init(folder, data=data, model="models:mlp"))


def trainer_of(draft, mechanism="none", strength=0.0, device="cpu", **recipe):
    recipe = draft.job.recipe.model_copy(update=recipe)
    config = TrainingConfig(recipe=recipe, mechanism=mechanism, strength=strength, seed=0)
    return Trainer(draft.split, config, choose_device(device), draft.code)


def short_lesson(trainer, models, steps):
    """One epoch of whole batches, for a stack of references."""
    feed = trainer.feed(trainer.members)
    lesson = trainer.lesson(feed, dict.fromkeys(range(1, 1 + models), np.arange(len(feed))))
    lesson.epoch_size = steps * trainer.config.recipe.batch_size
    return lesson
