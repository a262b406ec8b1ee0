"""Small projects of each task, with a team's own code."""

import textwrap

import numpy as np
from support import write_csv

import privreg
from privreg.contracts.replay import TrainingConfig
from privreg.project.draft import draft_approval
from privreg.training.device import choose_device
from privreg.training.trainer import Trainer

GLUE = """
import torch
from torch import nn


def cnn(outputs):
    layers = [nn.Conv2d(1, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()]
    return nn.Sequential(*layers, nn.Dropout(0.2), nn.Linear(4 * 6 * 6, outputs))


def normed(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 16, bias=False), nn.BatchNorm1d(16), nn.Tanh(), nn.Linear(16, outputs))


def plain(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 16), nn.Tanh(), nn.Linear(16, outputs))


def lazy(outputs):
    return nn.Sequential(nn.LazyLinear(16, bias=False), nn.LazyBatchNorm1d(), nn.Tanh(), nn.LazyLinear(outputs))


class Embedded(nn.Module):
    def __init__(self, inputs, categories):
        super().__init__()
        self.towns, self.head = nn.Embedding(categories[0], 3), nn.Linear(inputs + 3, 1)

    def forward(self, numbers, codes):
        return self.head(torch.cat([numbers, self.towns(codes[:, 0])], dim=1)).squeeze(1)


class Branching(nn.Linear):
    def forward(self, inputs):
        return super().forward(inputs if inputs.abs().max() < 1e6 else inputs / 1e6)


def branching(inputs, outputs):
    return Branching(inputs, outputs)


def sgd(model, learning_rate):
    groups = [{"params": [p], "weight_decay": 0.01 * (p.ndim > 1)} for p in model.parameters()]
    return torch.optim.SGD(groups, learning_rate, momentum=0.9)


def adafactor(model):
    return torch.optim.Adafactor(model.parameters())


def one_cycle(optimizer, steps):
    return torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=steps)


def jitter(images):
    return images + 0.05 * torch.randn_like(images)


class Language(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places, self.head = nn.Embedding(40, 16), nn.Embedding(16, 16), nn.Linear(32, 40)

    def forward(self, input_ids, attention_mask):
        each = self.words(input_ids) + self.places(torch.arange(input_ids.shape[1], device=input_ids.device))
        return self.head(torch.cat([each, each.cumsum(dim=1).tanh()], dim=2))


def tokenizer():
    from tokenizers import Tokenizer, models, pre_tokenizers

    made = Tokenizer(models.WordLevel({f"w{number}": number for number in range(40)}, "w0"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    return made


def within_one(targets, predictions):
    return (abs(targets - predictions) < 1).mean()
"""


def start(folder, glue=GLUE, **options):
    folder.mkdir(exist_ok=True)
    (folder / "glue.py").write_text(textwrap.dedent(glue))
    return privreg.init(folder, **options)


def trainer_of(project, mechanism="none", strength=0.0, device="auto", **recipe):
    draft = draft_approval(project)
    recipe = draft.job.recipe.model_copy(update=recipe)
    config = TrainingConfig(recipe=recipe, mechanism=mechanism, strength=strength, seed=project.config.seed)
    return Trainer(draft.split, config, choose_device(device), draft.code)


def pictures(count=1200, labels=(3, 7, 20)):
    """8 by 8 bytes, in which each class lights a row of its own."""
    rng = np.random.default_rng(0)
    classes = rng.integers(len(labels), size=count)
    images = rng.integers(0, 200, (count, 1, 8, 8))
    images[np.arange(count), 0, 2 * classes] += 45
    return images.astype(np.uint8), np.array(labels)[classes]


def quantities(path, count=1500):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 6)).round(3)
    price = (100 + 3 * x[:, 0] - 2 * x[:, 1] + rng.normal(0, 1, count)).round(2)
    flags = (x[:, :2] + rng.normal(0, 0.6, (count, 2)) > 0.3).astype(int)
    rows = [[*cells, value, *pair] for cells, value, pair in zip(x, price, flags, strict=True)]
    return write_csv(path, [[*"abcdef", "price", "red", "round"], *rows])


def sentences(count=900):
    """Each word tends to follow from the one before."""
    rng = np.random.default_rng(0)
    steps = rng.choice([1, 2, 7], (count, 12), p=[0.6, 0.2, 0.2]).cumsum(axis=1) + rng.integers(40, size=(count, 1))
    return [" ".join(f"w{word % 40}" for word in words[: rng.integers(8, 13)]) for words in steps]
