"""One training step with each mechanism, against the plain step: for one model, and for a stack of references.

The mechanisms take turns on one thread, by CPU time, and each ratio is the median of the turns'.
Exits 1 if one costs over 10% more.

    python benchmarks/mechanism_speed.py [--turns 15]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import row, show
from workloads import random_draft, short_lesson, trainer_of

from privreg.training.device import threads_at_most
from privreg.training.loop import fit

TARGET = 1 / 1.1
STRENGTHS = {"none": 0, "mixup": 0.4, "input_noise": 0.5, "label_smoothing": 0.1, "dropout": 0.2, "weight_decay": 1e-3}
_MLP = {"model": "mlp", "hidden": [128], "batch_size": 256}
# The shape of a row, the classes, the recipe, the models in the stack, and the steps in a turn.
WORKS = {
    "the built-in MLP, 446-128-30": ((446,), 30, _MLP, 1, 40),
    "a stack of 8 such MLPs": ((446,), 30, _MLP, 8, 8),
    "a small CNN": ((1, 28, 28), 10, {"model": "models:cnn", "batch_size": 64}, 1, 6),
}


def seconds_a_step(lesson):
    start = time.thread_time()
    fit(lesson)
    return (time.thread_time() - start) / lesson.steps


def compare(turns=15):
    rows = []
    for work, (shape, classes, recipe, models, steps) in WORKS.items():
        with tempfile.TemporaryDirectory() as temporary, threads_at_most(1):
            draft = random_draft(Path(temporary, "project"), shape, classes)
            trainers = [trainer_of(draft, *mechanism, epochs=1, **recipe) for mechanism in STRENGTHS.items()]
            lessons = [short_lesson(trainer, models, steps) for trainer in trainers]
            _, *times = (list(map(seconds_a_step, lessons)) for _ in range(turns + 1))
        plain, *changed = np.transpose(times)
        for name, seconds in zip(list(STRENGTHS)[1:], changed, strict=True):
            ours = np.median(plain) * np.median(seconds / plain)
            rows.append(row(f"a step of {work}, with `{name}`", "the plain step", ours, np.median(plain)))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=15)
    show(rows := compare(parser.parse_args().turns))
    sys.exit(any(each.ratio < TARGET for each in rows))


if __name__ == "__main__":
    main()
