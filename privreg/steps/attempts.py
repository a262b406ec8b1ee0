"""Counting attempts on one body of data, in a registry.

A registry keeps one list for the data, in an order that it alone decides, so racing runs get different numbers.
"""

from privreg import storage
from privreg.contracts.attempt import Trial
from privreg.contracts.policy import PolicyV1
from privreg.contracts.verdict import Decided, Verdict
from privreg.errors import NotApprovedError
from privreg.registry import open_registry
from privreg.registry.base import ROUNDS, Registry, RegistryError
from privreg.registry.reference import parse_reference


def _lines(registry: Registry, trial: Trial) -> list[str]:
    return list(dict.fromkeys(registry.attempts(trial.data_sha256)))


def check_cap(attempt: int | None, cap: int | None) -> None:
    if attempt and cap and attempt > cap:
        raise NotApprovedError(
            f"this is attempt {attempt} on this data, and the policy allows {cap}",
            "Each try makes a lucky pass likelier. Use fresh data, or have the policy's owner approve more `attempts`.",
        )


def count(registry: Registry, trial: Trial, candidate_sha256: str) -> int:
    """This attempt's number. One that is already listed keeps its own."""
    line = trial.line(candidate_sha256)
    for _ in range(ROUNDS * ROUNDS):
        if line in (lines := _lines(registry, trial)):
            return lines.index(line) + 1
        registry.add_attempt(trial.data_sha256, line)
    raise RegistryError(f"{registry.reference.place}: does not keep the count of attempts")


def count_attempt(policy: PolicyV1, registry: storage.PathLike, candidate_sha256: str | None = None) -> int:
    """Count a trained candidate, and stop if it is over the cap. With none, only stop where it is sure to be."""
    trial = Trial.of(policy)
    with open_registry(parse_reference(registry)) as opened:
        lines, start = _lines(opened, trial), trial.line(candidate_sha256 or "")
        number = next((at for at, line in enumerate(lines, 1) if line.startswith(start)), len(lines) + 1)
        check_cap(number, policy.max_attempts)
        if candidate_sha256:
            check_cap(number := count(opened, trial, candidate_sha256), policy.max_attempts)
    return number


def check_counted(registry: Registry, verdict: Verdict) -> None:
    """A registry approves by its own count, whatever number the verdict was given elsewhere."""
    if not (isinstance(verdict, Decided) and verdict.trial and verdict.max_attempts):
        return
    lines, line = _lines(registry, verdict.trial), verdict.trial.line(verdict.candidate_model_sha256)
    if line not in lines:
        raise NotApprovedError(
            f"{registry.reference.place}: has not counted this attempt", "Run `privreg annotate` with its verdict."
        )
    check_cap(lines.index(line) + 1, verdict.max_attempts)
