"""One attacker against one model, on the test rows: its figures and the bounds that decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from privreg.contracts.policy import FPRS, tail_of
from privreg.contracts.verdict import AttackerFigures, AttackFigures, Estimate
from privreg.evaluation import bounds
from privreg.evaluation.bootstrap import interval, resample, walk_of
from privreg.evaluation.kernels import Walk
from privreg.evaluation.roc import Floats, Mask, Roc
from privreg.evaluation.threads import workers

Values = Floats | Callable[[], Floats]
"""Attack scores, or how to get them when they are needed."""


@dataclass(frozen=True)
class _Ranking:
    """A curve takes 24 bytes a row, and sorting is quick, so curves are made again and not kept."""

    values: Values
    is_probability: bool
    is_member: Mask

    def curves(self) -> tuple[Roc, Roc]:
        """The raw curve, then it or its reverse, whichever is the better attack."""
        values = self.values() if callable(self.values) else self.values
        raw = Roc.of(values, self.is_member)
        # The control reverses a probability as 1 - p, and rounding in that can tie scores.
        return raw, Roc.of(1 - values, self.is_member) if self.is_probability and raw.auc < 0.5 else raw.effective()


@dataclass(frozen=True)
class Attack:
    ranking: _Ranking
    analytic: AttackerFigures
    """The figures, with the bounds that need no resample."""
    aucs: Floats
    advantages: Floats
    level: float

    @cached_property
    def raw(self) -> Roc:
        return self.ranking.curves()[0]

    @property
    def roc(self) -> Roc:
        """`raw`, or its reverse where that is the better attack. Each use sorts the scores."""
        return self.ranking.curves()[1]

    @property
    def auc(self) -> float:
        return self.analytic.effective_attack_auc

    @property
    def tail(self) -> float:
        return tail_of(self.level)

    def reference_figures(self) -> AttackFigures:
        return AttackFigures(**self.analytic.model_dump(include=set(AttackFigures.model_fields)))

    def figures(self) -> AttackerFigures:
        """Each bound is the worst of the figure, the bootstrap's bound and the analytic one."""
        uppers: dict[str, Any] = {
            "auc_upper": max(interval(self.aucs, self.level)[1], self.analytic.auc_upper),
            "advantage_upper": max(interval(self.advantages, self.level)[1], self.analytic.advantage_upper),
        }
        return AttackerFigures(**dict(self.analytic) | uppers)

    def bootstrap_improvement(self, candidate: Attack) -> tuple[float, float]:
        return interval(self.aucs - candidate.aucs, self.level)

    def improvement_lower(self, candidate: Attack, *, reverse: bool) -> float:
        """A lower bound on this baseline attack's AUC minus the candidate's.

        Choosing the baseline's direction on the test rows would flatter a baseline that leaks nothing,
        so `reverse` comes from the fitting rows.
        """
        baseline = self.raw.reversed() if reverse else self.raw
        analytic = bounds.auc_difference_lower(baseline, candidate.roc, self.tail)
        return min(self.bootstrap_improvement(candidate)[0], analytic)


def _analyse(ranking: _Ranking, tail: float) -> tuple[AttackerFigures, Walk]:
    raw, roc = ranking.curves()
    # A leak in one tail need not move the AUC, so the AUC does not choose which end is looked at.
    ends = (raw, raw.reversed())
    tails: dict[str, Any] = {}
    for name, fpr in FPRS.items():
        resolved = [tpr for end in ends if (tpr := bounds.tpr_figure(end, fpr)) is not None]
        upper = max(*resolved, *(bounds.tpr_upper(end, fpr, tail) for end in ends))
        tails[name] = Estimate(figure=max(resolved, default=None), upper=upper)
    figures = AttackerFigures(
        raw_attack_auc=raw.auc,
        effective_attack_auc=roc.auc,
        attack_advantage=roc.advantage,
        test_samples=len(roc.is_member),
        auc_upper=bounds.auc_upper(roc, tail),
        advantage_upper=max(bounds.advantage_upper(end, tail) for end in ends),
        **tails,
    )
    return figures, walk_of(roc)


def measure(
    scores: Sequence[tuple[Values, bool]], is_member: Mask, *, iterations: int, seed: int, level: float
) -> list[Attack]:
    """Measure attack scores on the same resamples. Each says whether it is a probability."""
    rankings = [_Ranking(values, is_probability, is_member) for values, is_probability in scores]
    with workers(len(is_member)) as run:
        figures, walks = zip(*run([partial(_analyse, ranking, tail_of(level)) for ranking in rankings]), strict=True)
    aucs, advantages = resample(walks, is_member, iterations=iterations, seed=seed)
    return [Attack(*parts, level) for parts in zip(rankings, figures, aucs, advantages, strict=True)]
