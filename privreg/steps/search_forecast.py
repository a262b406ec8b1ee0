"""Forecasting each gate: the gate's own attackers and bounds on the search's rows, moved to the gate's row counts."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from privreg.contracts.document import SIDES
from privreg.contracts.policy import FPRS
from privreg.contracts.search import Forecast
from privreg.contracts.verdict import GroupFigures
from privreg.data.split import AUDITED, CANARIES, TRAINED, Role
from privreg.errors import InsufficientDataError
from privreg.evaluation import groups
from privreg.evaluation.attack import Attack, measure
from privreg.evaluation.attackers import REFERENCE, Scored, attack_scores
from privreg.evaluation.controls import is_flat
from privreg.evaluation.floors import Floors
from privreg.evaluation.gates import absolute_gates
from privreg.evaluation.metrics import measure_utility
from privreg.evaluation.partition import find_slices
from privreg.evaluation.roc import Floats
from privreg.own_code import called
from privreg.steps.search import Search

Readings = dict[str, Floats]
"""One model's signals by name, with `OUTPUTS` on the utility rows and its train-validation `GAP` and that's error."""
OUTPUTS, GAP = "utility:outputs", "learning:gap"

_FOLDS = 3
_RESAMPLES = 1000
_FEWEST_IN_A_GROUP = 5


@dataclass(frozen=True)
class _Attacked:
    scores: Scored
    """Of every audited record."""
    attacks: dict[str, Attack]


class Forecaster:
    def __init__(self, search: Search, baseline: Readings) -> None:
        self.search, self.baseline, self.policy = search, baseline, search.request.policy
        self.rows, self.gate_rows = search.rows, search.request.gate_rows
        self.seed, self.audited = search.request.baseline.config.seed, search.split.one_row_each(*AUDITED)
        roles = search.split.role[self.audited]
        self.is_member, self.is_canary = np.isin(roles, TRAINED), np.isin(roles, CANARIES)
        self.z = NormalDist().inv_cdf(1 - self.policy.tail)
        # Where a bound typically lands by chance alone. Attackers are so alike that they count as two.
        self.floors = Floors(attackers=2, tail=self.policy.tail, assurance=0.5)
        # A rule of thumb: one record's pull on a model falls with the root of the number that it trains on.
        self.dilution = min(math.sqrt(self.rows.training / self.gate_rows.training), 1.0)

    def _diluted(self, rate: float, floor: float) -> float:
        """What is above `floor` shrinks on the probit scale, so that an attack that is all but sure stays strong."""
        if not floor < rate < 1:
            return min(rate, 1.0)
        normal = NormalDist()
        return normal.cdf(self.dilution * normal.inv_cdf(rate) + (1 - self.dilution) * normal.inv_cdf(floor))

    def _attack(self, readings: Readings) -> _Attacked:
        """Rows are scarce, so each is tested, by attackers that were fitted on the other folds."""
        signals: Readings = {name: readings[name] for name in self.policy.attack_plan.signals}
        if all(map(is_flat, signals.values())):
            raise InsufficientDataError("every signal is constant, and a broken attack is not privacy")
        fold = np.argsort(np.argsort(self.is_member, kind="stable")) % _FOLDS
        columns: Readings = {}
        with threadpool_limits(1):
            for number in range(_FOLDS):
                scored = attack_scores(signals, self.is_member, (fold != number) & ~self.is_canary, self.seed)
                for name, values in scored.items():
                    columns.setdefault(name, np.zeros(len(fold)))[scored.rows] = values
        scores, tested = Scored(columns, np.arange(len(fold))), ~self.is_canary
        attacks = measure(
            [(values, name == REFERENCE) for name, values in scores.among(tested).items()],
            self.is_member[tested],
            iterations=_RESAMPLES,
            seed=self.seed,
            level=self.policy.bootstrap_confidence_level,
        )
        return _Attacked(scores, dict(zip(scores, attacks, strict=True)))

    def _forecast(
        self,
        limit: float,
        figure: float | None,
        bound: float,
        expected: float,
        direction: Literal["at_most", "at_least"] = "at_most",
    ) -> Forecast:
        error = max(abs(bound - (figure or 0)) / self.z, 1e-6)
        margin = (limit - expected if direction == "at_most" else expected - limit) / error
        return Forecast(measured=figure, expected=expected, limit=limit, direction=direction, margin=margin)

    def _of_group(self, limit: float, group: GroupFigures, growth: float, count: int = 1) -> Forecast:
        rows = min(group.members, group.non_members)
        here, there = self.floors.auc(rows, count), self.floors.auc(rows * growth, count)
        return self._forecast(limit, group.auc, group.auc_upper, self._diluted(group.auc_upper + there - here, there))

    def _groups(self, scores: Scored) -> dict[str, Forecast]:
        policy, tested, gates = self.policy, ~self.is_canary, {}
        if policy.max_slice_auc is not None:
            growth, is_member = self.gate_rows.tested / self.rows.tested, self.is_member[tested]
            fewest = max(math.floor(policy.minimum_slice_samples_per_class / growth), _FEWEST_IN_A_GROUP)
            found = find_slices(self.search.split.corpus.slice_values(self.audited[tested]), is_member, fewest)
            figures = groups.slice_figures(found, dict.fromkeys(SIDES, scores.among(tested)), is_member, policy.tail)
            each = [
                self._of_group(policy.max_slice_auc, f["candidate"], growth, len(figures)) for f in figures.values()
            ]
            if each:
                gates["worst_slice_auc"] = min(each, key=lambda forecast: forecast.margin)
        planted = self.is_member[self.is_canary]
        if policy.max_canary_auc is not None and np.bincount(planted, minlength=2).min() >= _FEWEST_IN_A_GROUP:
            canaries = groups.canary_figures(dict.fromkeys(SIDES, scores.among(self.is_canary)), planted, policy.tail)
            growth = self.gate_rows.canaries / self.rows.canaries
            gates["canary_auc"] = self._of_group(policy.max_canary_auc, canaries.figures["candidate"], growth)
        return gates

    def _leakage(self, attacked: _Attacked) -> dict[str, Forecast]:
        """Each bound moves by as much as it would for a model that leaks nothing, and is then diluted."""
        figures = {name: attack.figures() for name, attack in attacked.attacks.items()}
        found = absolute_gates(self.policy.model_copy(update={"max_slice_auc": None}), figures, {}, None)
        here, there, floors, gates = self.rows.tested, self.gate_rows.tested, self.floors, {}
        for name, gate in found.items():
            assert gate.bound is not None
            if fpr := FPRS.get(name.removeprefix("candidate_")):
                if floors.tpr(here, fpr) == 1:
                    continue
                floor = floors.tpr(there, fpr)
                expected = self._diluted(gate.bound * floor / floors.tpr(here, fpr), floor)
            elif name == "candidate_attack_auc":
                floor = floors.auc(there)
                expected = self._diluted(gate.bound + floor - floors.auc(here), floor)
            else:
                # Half of 1 plus the advantage is the attacker's accuracy.
                floor = floors.advantage(there)
                moved = gate.bound + floor - floors.advantage(here)
                expected = 2 * self._diluted((1 + moved) / 2, (1 + floor) / 2) - 1
            gates[name] = self._forecast(gate.limit, gate.figure, gate.bound, expected)
        return gates | self._groups(attacked.scores)

    def _utility(self, readings: Readings) -> dict[str, Forecast]:
        policy, split, code = self.policy, self.search.for_utility, self.search.code
        corpus, rows, metric = split.corpus, split.one_row_each(Role.UTILITY), policy.utility_metric_id
        found = measure_utility(
            metric,
            corpus.task,
            corpus.labels[rows] if corpus.values is None else corpus.values[rows],
            self.baseline[OUTPUTS],
            readings[OUTPUTS],
            tail=policy.tail,
            seed=self.seed,
            own=partial(called(code, metric), classes=corpus.classes) if code and ":" in metric else None,
        )
        drop, most = found.baseline - found.candidate, found.drop_interval.upper
        level, least = found.candidate, found.candidate_interval.lower
        scale = math.sqrt(self.rows.utility / self.gate_rows.utility)
        return {
            "utility_budget": self._forecast(policy.maximum_utility_drop, drop, most, drop),
            "utility_drop_bound": self._forecast(
                policy.maximum_utility_drop_bound, drop, most, drop + scale * (most - drop)
            ),
            "utility_floor": self._forecast(
                policy.minimum_candidate_utility, level, least, level - scale * (level - least), "at_least"
            ),
        }

    def _gap(self, readings: Readings) -> dict[str, Forecast]:
        if (limit := self.policy.max_train_validation_gap) is None or not len(readings[GAP]):
            return {}
        gap, error = readings[GAP].tolist()
        return {"train_validation_gap": self._forecast(limit, gap, gap + self.z * error, gap + self.z * error)}

    @cached_property
    def _baseline(self) -> tuple[_Attacked, dict[str, Forecast]]:
        return (attacked := self._attack(self.baseline)), self._leakage(attacked)

    def _improvement(self, candidate: _Attacked) -> Forecast:
        baseline, leakage = self._baseline
        within_limits = all(forecast.margin >= 0 for forecast in leakage.values())
        limit = 0.0 - self.policy.no_worse_than_margin if within_limits else self.policy.minimum_attack_auc_improvement
        best = max(baseline.attacks.values(), key=lambda attack: attack.auc)
        pairs = [(best, attack) for attack in candidate.attacks.values()]
        pairs.append((baseline.attacks[REFERENCE], candidate.attacks[REFERENCE]))
        scale, forecasts = math.sqrt(self.rows.tested / self.gate_rows.tested), []
        for before, after in pairs:
            gain, lower = before.auc - after.auc, before.improvement_lower(after, reverse=before.raw.auc < 0.5)
            expected = min(gain, self.dilution * gain) - scale * (gain - lower)
            forecasts.append(self._forecast(limit, gain, lower, expected, "at_least"))
        return min(forecasts, key=lambda forecast: forecast.expected)

    def of_baseline(self) -> dict[str, Forecast]:
        floor = self._utility(self.baseline)["utility_floor"]
        return self._baseline[1] | self._gap(self.baseline) | {"utility_floor": floor}

    def of_candidate(self, readings: Readings) -> dict[str, Forecast]:
        attacked = self._attack(readings)
        improvement = {"privacy_improvement": self._improvement(attacked)}
        return self._leakage(attacked) | improvement | self._gap(readings) | self._utility(readings)
