"""Attacking a model of which there is one answer for each record, and no more to be had."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.attack import AttackPlan
from privreg.data.predictions import Predictions
from privreg.data.split import AUDITED, TRAINED, Role, Rows, Split
from privreg.evaluation.roc import Floats, Mask
from privreg.scoring.calibrated import ReferenceMargins, reference_attacks
from privreg.scoring.features import quantile_signal, raw_features
from privreg.scoring.tasks import margin_of, parts_of, plain_signals


@dataclass(frozen=True)
class Attacker:
    split: Split
    plan: AttackPlan
    seed: int

    @cached_property
    def audited(self) -> Rows:
        return self.split.one_row_each(*AUDITED)

    @cached_property
    def population(self) -> Rows:
        return self.split.one_row_each(Role.POPULATION)

    @cached_property
    def needed(self) -> Rows:
        """The rows that each model must answer."""
        return self.split.one_row_each(*AUDITED, Role.POPULATION, Role.UTILITY)

    @cached_property
    def is_member(self) -> Mask:
        return np.isin(self.split.role[self.audited], TRAINED)

    @cached_property
    def is_in(self) -> Mask:
        """(references, audited records): which each reference model trains on."""
        from privreg.training.references import reference_membership

        return reference_membership(len(self.audited), self.plan.references, self.seed)

    def reference_rows(self) -> Mask:
        """(references, all rows). A record's rows go in or out together."""
        split = self.split
        eligible, records = np.isin(split.role, (Role.MEMBER, *AUDITED)), split.record[self.audited]
        return np.array([eligible & ~np.isin(split.record, records[~rows]) for rows in self.is_in])

    @cached_property
    def _scale(self) -> Floats:
        """A regressor's errors are measured in the members' standard deviations."""
        if self.plan.task != "regression" or (values := self.split.corpus.values) is None:
            return np.ones(1)
        spread = values[self.split.rows(*TRAINED)].std(axis=0)
        return np.where(spread > 0, spread, 1)

    def _pair(self, predictions: Predictions, rows: Rows) -> tuple[Floats, NDArray[Any]]:
        corpus = self.split.corpus
        targets = corpus.labels[rows] if corpus.values is None else corpus.values[rows] / self._scale
        return predictions.of(rows) / self._scale, targets

    def rescore(self, predictions: Predictions, rows: Rows) -> tuple[dict[str, Floats], float]:
        outputs, targets = self._pair(predictions, rows)
        return plain_signals(self.plan.task, outputs, targets), np.abs(outputs).max()

    def margins(self, predictions: Predictions, rows: Rows) -> Floats:
        return margin_of(self.plan.task, *self._pair(predictions, rows))

    def _parts(self, predictions: Predictions) -> Floats:
        return parts_of(self.plan.task, *self._pair(predictions, self.audited))

    def references(self, models: list[Predictions]) -> ReferenceMargins:
        audited, population = ([self.margins(m, rows) for m in models] for rows in (self.audited, self.population))
        parts = np.array(list(map(self._parts, models))) if "lira_per_output" in self.plan.signals else None
        return ReferenceMargins(np.array(audited), self.is_in, np.array(population), parts)

    def _features(self, rows: Rows) -> NDArray[Any]:
        corpus = self.split.corpus
        if self.plan.features:
            return raw_features(corpus, rows)
        return corpus.labels[rows, None] if corpus.values is None else corpus.values[rows]

    def signals(self, predictions: Predictions, references: ReferenceMargins | None) -> dict[str, Floats]:
        plain, known = self.rescore(predictions, self.audited)[0], self.margins(predictions, self.population)
        attacks = {
            "quantile": lambda: quantile_signal(
                self._features(self.audited), plain["margin"], self._features(self.population), known, self.seed
            )
        }
        if references:
            attacks |= reference_attacks(plain["margin"], lambda: known, lambda: self._parts(predictions), references)
        found = {name: plain[name] if name in plain else attacks[name]() for name in self.plan.signals}
        # Where answers saturate, references agree exactly and LiRA's ratios reach 1e30, which blinds a fitted attacker.
        return {name: np.arcsinh(values) if name.startswith("lira") else values for name, values in found.items()}
