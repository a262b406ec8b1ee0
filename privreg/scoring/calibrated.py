"""Signals that compare a record's margin with what reference models make of that same record.

LiRA is from Carlini et al. 2022, and RMIA from Zarifzadeh et al. 2024.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit, logsumexp

from privreg.evaluation.roc import Floats, Mask, Roc
from privreg.scoring.outputs import FLOOR

# A per-record variance counts the pooled one as this many further references.
POOLED_WEIGHT = 2
OFFLINE_A_CHOICES = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class ReferenceMargins:
    """Arrays are (references, records). References 2k and 2k + 1 trained on opposite halves."""

    audited: Floats
    is_in: Mask
    population: Floats
    parts: Floats | None = None
    """(references, records, readings): several readings of each audited record."""

    def without_pair(self, reference: int) -> ReferenceMargins:
        keep = np.arange(len(self.audited)) // 2 != reference // 2
        return ReferenceMargins(self.audited[keep], self.is_in[keep], self.population[keep])

    def side(self, trained: bool) -> Floats:
        """(references / 2, records): the margins of the references that did, or did not, train on each."""
        return np.where(self.is_in[::2] == trained, self.audited[::2], self.audited[1::2])


def _gaussian(margins: Floats, per_record: bool) -> tuple[Floats, Floats]:
    variances = margins.var(axis=0, ddof=1)
    pooled = max(variances.mean(), FLOOR)
    own = len(margins) - 1 if per_record else 0
    return margins.mean(axis=0), (own * variances + POOLED_WEIGHT * pooled) / (own + POOLED_WEIGHT)


def lira_online(margin: Floats, references: ReferenceMargins, *, per_record: bool = False) -> Floats:
    """log N(margin; in) - log N(margin; out)."""

    def log_density(trained: bool) -> Floats:
        mean, variance = _gaussian(references.side(trained), per_record)
        return -0.5 * ((margin - mean) ** 2 / variance + np.log(variance))

    return log_density(True) - log_density(False)


def lira_per_output(parts: Floats, references: ReferenceMargins) -> Floats:
    """Online LiRA on each of a record's readings, added up as if they were independent."""
    assert references.parts is not None
    each = zip(parts.T, np.moveaxis(references.parts, 2, 0), strict=True)
    return np.sum([lira_online(own, replace(references, audited=theirs), per_record=True) for own, theirs in each], 0)


def lira_offline(margin: Floats, references: ReferenceMargins) -> Floats:
    """The out distribution's CDF at the margin, as a z-score: the same order, with no rounding to 1."""
    mean, variance = _gaussian(references.side(False), per_record=False)
    return (margin - mean) / np.sqrt(variance)


def _log_mean(margins: Floats) -> Floats:
    return logsumexp(log_expit(margins), axis=0) - np.log(len(margins))


def _offline_ratio(margin: Floats, out: Floats, a: float) -> Floats:
    expected = ((1 + a) * expit(out).mean(axis=0) + 1 - a) / 2
    return log_expit(margin) - np.log(np.maximum(expected, FLOOR))


def _rank(log_ratio: Floats, population: Floats) -> Floats:
    """The share of the population with a lower ratio. Records between two neighbours keep their order."""
    below = np.searchsorted(np.sort(population), log_ratio)
    return (below + 0.5 + np.arctan(log_ratio) / np.pi) / (len(population) + 1)


def rmia_online(margin: Floats, population: Floats, references: ReferenceMargins) -> Floats:
    return _rank(
        log_expit(margin) - _log_mean(references.audited), log_expit(population) - _log_mean(references.population)
    )


def tune_offline_a(references: ReferenceMargins) -> float:
    """The `a` that best attacks one reference with the others. The attacked model plays no part."""
    out = references.without_pair(0).side(False)
    return max(
        OFFLINE_A_CHOICES,
        key=lambda a: Roc.of(_offline_ratio(references.audited[0], out, a), references.is_in[0]).auc,
    )


def rmia_offline(margin: Floats, population: Floats, references: ReferenceMargins, a: float) -> Floats:
    return _rank(
        _offline_ratio(margin, references.side(False), a), _offline_ratio(population, references.population, a)
    )


def reference_attacks(
    margin: Floats, population: Callable[[], Floats], parts: Callable[[], Floats], references: ReferenceMargins
) -> dict[str, Callable[[], Floats]]:
    """Each signal by name, computed only if it is called."""
    return {
        "lira_online": lambda: lira_online(margin, references),
        "lira_per_record": lambda: lira_online(margin, references, per_record=True),
        "lira_per_output": lambda: lira_per_output(parts(), references),
        "lira_offline": lambda: lira_offline(margin, references),
        "rmia_online": lambda: rmia_online(margin, population(), references),
        "rmia_offline": lambda: rmia_offline(margin, population(), references, tune_offline_a(references)),
    }


def attack_each_reference(references: ReferenceMargins, rows: Mask) -> list[float]:
    """Online LiRA's AUC on `rows` against each reference in turn, using the references of other pairs."""
    return [
        Roc.of(lira_online(margin, references.without_pair(number))[rows], is_in[rows]).auc
        for number, (margin, is_in) in enumerate(zip(references.audited, references.is_in, strict=True))
    ]
