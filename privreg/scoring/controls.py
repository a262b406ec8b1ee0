"""The scorer's measurements of the audit itself. `privreg.evaluation.controls` judges them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from privreg.contracts.attack import Controls
from privreg.contracts.scores import Scores
from privreg.data.split import CANARIES, TRAINED, Role, Rows, Split, records
from privreg.evaluation.roc import Floats, Roc
from privreg.evaluation.threads import workers
from privreg.scoring.features import raw_features

RECHECKED_RECORDS = 64
_MOST_BLIND_ROWS = 10_000
# The signal that rounding disturbs least.
_RECHECKED = {"regression": "residual", "language_model": "loss"}

Rescore = Callable[[Rows], tuple[dict[str, Floats], float]]
"""The plain signals of some rows, and the largest of the outputs that they came from."""


def blind_attack(split: Split, rng: np.random.Generator) -> tuple[float, int]:
    """How well raw cells alone tell members from non-members: the held-out AUC, and its rows a class."""
    sides = [rng.permutation(split.one_row_each(role)) for role in (Role.NON_MEMBER, Role.AUDITED_MEMBER)]
    size = min(*map(len, sides), _MOST_BLIND_ROWS) // 2
    seen, held = (
        raw_features(split.corpus, np.r_[sides[0][part], sides[1][part]])
        for part in (slice(size), slice(size, 2 * size))
    )
    is_member = np.arange(2 * size) >= size
    forest = RandomForestClassifier(30, max_depth=6, min_samples_leaf=10, random_state=int(rng.integers(2**32)))
    return Roc.of(forest.fit(seen, is_member).predict_proba(held)[:, 1], is_member).auc, size


def records_on_both_sides(split: Split) -> int:
    """Held-out records that repeat a training row or share its person, found afresh from the cells."""
    ordinary = ~np.isin(split.role, [*CANARIES, Role.UNUSED])
    trained, record = np.isin(split.role, TRAINED), records(split.corpus)
    return len(np.intersect1d(record[ordinary & trained], record[ordinary & ~trained]))


def recheck(scores: Scores, rescore: Rescore, split: Split, rng: np.random.Generator) -> tuple[int, int]:
    """The positive control: look records up by id, query each alone, and expect what the file says of them."""
    row_of = {name: row for row, name in enumerate(split.corpus.ids)}
    chosen, signal = rng.permutation(len(scores.ids))[:RECHECKED_RECORDS], _RECHECKED.get(split.corpus.task, "margin")
    mismatches = 0
    for place in chosen:
        row = row_of[scores.ids[place].as_py()]
        alone, largest = rescore(np.array([row]))
        # A batch and a single row round differently in float32.
        same_score = abs(alone[signal][0] - scores.signals[signal][place]) <= 1e-3 * (1 + largest)
        mismatches += not (same_score and (split.role[row] in TRAINED) == scores.is_member[place])
    return len(chosen), mismatches


def measure_controls(scores: Scores, rescore: Rescore, split: Split, rng: np.random.Generator) -> Controls:
    """`scores` are read back from the file that will be signed."""
    jobs: list[Callable[[], Any]] = [lambda: blind_attack(split, rng), lambda: records_on_both_sides(split)]
    with workers(rows=len(split.corpus)) as run:
        (blind_auc, blind_rows), on_both_sides = run(jobs)
    rechecked, mismatches = recheck(scores, rescore, split, rng)
    return Controls(
        blind_auc=blind_auc,
        blind_rows_per_class=blind_rows,
        records_on_both_sides=on_both_sides,
        rechecked_records=rechecked,
        recheck_mismatches=mismatches,
    )
