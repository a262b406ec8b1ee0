"""Attackers: each is fitted on the fitting rows and gives every other row a membership score."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import ThreadpoolController

from privreg.errors import InsufficientDataError
from privreg.evaluation import kernels
from privreg.evaluation.roc import Floats, Ints, Mask, Roc
from privreg.evaluation.threads import Run, workers

REFERENCE = "logistic"
_SCORED_ROWS = 1 << 16

Signals = dict[str, Floats]
Attacker = Callable[[Floats], Floats]


def _logistic(fit: Floats, is_member: Mask, seed: int) -> Attacker:
    with np.errstate(all="ignore"):
        model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(fit, is_member)

    def attack(table: Floats) -> Floats:
        with np.errstate(all="ignore"):
            scores = model.predict_proba(table)[:, 1]
        if not np.isfinite(scores).all():
            raise InsufficientDataError("the signals are too large for the logistic attacker", "Rescale them.")
        return scores

    return attack


def _boosted(fit: Floats, is_member: Mask, seed: int) -> Attacker:
    # Only order matters to a tree. Passing it ranks makes that exact, whatever the units.
    cuts = np.full((fit.shape[1], kernels.CUTS), np.inf)
    for row, column in zip(cuts, fit.T, strict=True):
        found = np.sort(column)[:: -(-len(fit) // 250)]
        row[: len(found)] = found
    model = HistGradientBoostingClassifier(
        max_iter=60,
        max_leaf_nodes=int(np.clip(len(fit) // 150, 6, 31)),
        min_samples_leaf=int(np.clip(len(fit) // 20, 2, 20)),
        l2_regularization=1.0,
        early_stopping=False,
        random_state=seed % 2**32,
    )
    balance = 0.5 / np.where(is_member, is_member.mean(), 1 - is_member.mean())
    model.fit(kernels.rank(fit, cuts), is_member, sample_weight=balance)
    return lambda table: model.decision_function(kernels.rank(table, cuts))


_LEARNED: dict[str, Callable[[Floats, Mask, int], Attacker]] = {REFERENCE: _logistic, "boosted": _boosted}


def _table(signals: Signals, rows: Ints) -> Floats:
    table = np.empty((len(rows), len(signals)))
    for start in range(0, len(rows), 4096):
        part = slice(start, start + 4096)
        np.stack([values[rows[part]] for values in signals.values()], axis=1, out=table[part])
    return table


def _learn(name: str, signals: Signals, is_member: Mask, seen: Ints, held: Ints, seed: int) -> Floats:
    """A score for each row, of which only those of the `held` rows are numbers."""
    attack = _LEARNED[name](_table(signals, seen), is_member[seen], seed)
    scores = np.full(len(is_member), np.nan)
    for start in range(0, len(held), _SCORED_ROWS):
        rows = held[start : start + _SCORED_ROWS]
        scores[rows] = attack(_table(signals, rows))
    return scores


@contextmanager
def _fitting(rows: int) -> Iterator[Run]:
    # OpenMP's limit is a setting of each thread.
    one_thread = partial(ThreadpoolController().limit, limits=1)
    # The control accepts whatever 1,000 iterations reach. The other attackers do not depend on it.
    quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    with one_thread(), quiet, workers(rows, start=one_thread) as run:
        yield run


def _thresholds(signals: Signals) -> Signals:
    return {f"threshold:{name}": values for name, values in signals.items()}


@dataclass(frozen=True, eq=False)
class Scored(Mapping[str, Floats]):
    """Each attacker's scores for some rows. They are picked out on each use, so no signal is held twice."""

    columns: Signals
    rows: Ints

    def among(self, rows: Ints | Mask) -> Scored:
        return Scored(self.columns, self.rows[rows])

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name][self.rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)


def attack_each(models: list[Signals], is_member: Mask, fit: Mask, seed: int) -> list[Scored]:
    """For each model, every attacker's scores for the rows outside `fit`."""
    seen, held = np.flatnonzero(fit), np.flatnonzero(~fit)
    jobs = [partial(_learn, name, signals, is_member, seen, held, seed) for name in _LEARNED for signals in models]
    with _fitting(len(seen)) as run:
        learned = run(jobs)
    return [
        Scored(dict(zip(_LEARNED, learned[index :: len(models)], strict=True)) | _thresholds(signals), held)
        for index, signals in enumerate(models)
    ]


def attack_scores(signals: Signals, is_member: Mask, fit: Mask, seed: int) -> Scored:
    return attack_each([signals], is_member, fit, seed)[0]


def strongest_attacker(signals: Signals, is_member: Mask, fit: Mask, seed: int) -> tuple[str, bool]:
    """The attacker with the best out-of-fold AUC on the fitting rows, and whether to reverse its score."""
    rows, truth = np.flatnonzero(fit), is_member[fit]
    splitter = StratifiedKFold(min(3, truth.sum(), (~truth).sum()), shuffle=True, random_state=seed % 2**32)
    folds = [(rows[seen], rows[held]) for seen, held in splitter.split(rows, truth)]

    def auc(scores: Floats, among: Ints) -> float:
        return Roc.of(scores[among], is_member[among]).auc

    def held_out_auc(name: str, seen: Ints, held: Ints) -> float:
        return auc(_learn(name, signals, is_member, seen, held, seed), held)

    thresholds = _thresholds(signals)
    jobs = [partial(held_out_auc, name, *fold) for fold in folds for name in _LEARNED]
    with _fitting(len(rows)) as run:
        found = run([*jobs, *(partial(auc, values, rows) for values in thresholds.values())])
    learned = np.reshape(found[: len(jobs)], (len(folds), -1)).mean(axis=0)
    aucs = dict(zip([*thresholds, *_LEARNED], [*found[len(jobs) :], *learned.tolist()], strict=True))
    best = max(aucs, key=lambda name: abs(aucs[name] - 0.5))
    return best, aucs[best] < 0.5
