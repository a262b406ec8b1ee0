"""References trained as privreg stacks them, against a tuned loop that trains one at a time, for an MLP and a CNN.

The loop has its data on the device, a fused optimizer and no host synchronisation. Each side is warmed up first.
On a GPU, exits 1 below 10x for the MLP or 3x for the CNN.

    python benchmarks/stack_speed.py --device cuda [--references 64] [--epochs 10]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from timing import row, show, timed
from torch.nn.functional import cross_entropy
from workloads import random_draft, trainer_of

from privreg.data.split import AUDITED
from privreg.training.modules import build_module
from privreg.training.references import reference_membership, train_references

# The shape of a row, the classes, the recipe and the target.
WORKS = {
    "a 446-128-30 MLP": ((446,), 30, {"model": "mlp", "hidden": [128], "batch_size": 256}, 10),
    "a small CNN": ((1, 28, 28), 10, {"model": "models:cnn", "batch_size": 64}, 3),
}


def stacked(trainer, references):
    membership = reference_membership(len(trainer.split.one_row_each(*AUDITED)), references, 0)
    train_references(trainer, membership, range(references), lambda n: {"sum": np.array([n.weights()[0].sum().item()])})


def one_at_a_time(trainer, references):
    recipe, feed, device = trainer.config.recipe, trainer.feed(trainer.members), trainer.device
    (inputs,), steps = feed.resident.values(), recipe.steps_an_epoch(len(feed))
    # privreg asks a GPU for repeatable kernels in full float32, and the loop is spared both.
    repeatable, tf32 = torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.allow_tf32
    torch.use_deterministic_algorithms(False)
    torch.backends.cudnn.allow_tf32 = True
    for _ in range(references):
        module = build_module(recipe, trainer.encoder, trainer.code).to(device)
        optimizer = torch.optim.Adam(module.parameters(), recipe.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, recipe.epochs * steps)
        for _ in range(recipe.epochs):
            for rows in torch.randperm(len(feed), device=device).split(recipe.batch_size)[:steps]:
                optimizer.zero_grad()
                cross_entropy(module(inputs.index_select(0, rows)), feed.targets[rows]).backward()
                optimizer.step()
                schedule.step()
        next(module.parameters()).sum().item()
    torch.use_deterministic_algorithms(repeatable)
    torch.backends.cudnn.allow_tf32 = tf32


def compare(device="cpu", references=64, epochs=10, rows=5000):
    found = []
    for work, (shape, classes, recipe, _) in WORKS.items():
        with tempfile.TemporaryDirectory() as temporary:
            draft = random_draft(Path(temporary, "project"), shape, classes, rows)
            warm, trainer = (
                trainer_of(draft, device=device, epochs=n, class_weights="none", **recipe) for n in (1, epochs)
            )
            stacked(warm, references if device == "cuda" else 2)
            one_at_a_time(warm, 1)
            times = [timed(train, trainer, references)[0] for train in (stacked, one_at_a_time)]
        found.append(row(f"{references} references, {work}, {device.upper()}", "a tuned one-at-a-time loop", *times))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--references", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    show(rows := compare(options.device, options.references, options.epochs))
    missed = any(each.ratio < target for each, (*_, target) in zip(rows, WORKS.values(), strict=True))
    sys.exit(missed and options.device == "cuda")


if __name__ == "__main__":
    main()
