"""Replaying a recording on every neighbour, and measuring how far each primitive's input moves."""

import itertools
import math
from dataclasses import dataclass, replace

from privreg.audit.marks import ORDERS, Primitive, Sampler, resolve
from privreg.audit.neighbouring import Neighbour, Relation
from privreg.audit.report import Finding
from privreg.audit.tape import Event, Recording, Replay, Take
from privreg.audit.values import Floats, distance

ROUNDING = 1e-3
"""The share of a sensitivity, or of an epsilon, that is put down to floating-point error."""


@dataclass
class Call:
    """One recorded call of a primitive, and what the neighbours did to it."""

    event: Event
    mark: Primitive
    input: Floats
    sensitivity: float
    sample: tuple[int, float] | None = None
    """The number and rate of the Poisson sample that this call alone follows."""
    only_sampled: bool | None = None
    """Whether a record outside that sample leaves the input as it is. None until that is tried."""
    farthest: float = 0.0
    shift: Floats | None = None
    """The farthest move that one record caused, and whether it was by leaving."""
    removed: bool = False

    @property
    def rate(self) -> float:
        return self.sample[1] if self.sample and self.only_sampled else 1.0

    def gap(self, moved: Floats, start: Floats | None = None) -> float:
        return distance(self.input if start is None else start, moved, ORDERS[self.mark.norm])


def _calls(recording: Recording) -> dict[int, Call]:
    calls: dict[int, Call] = {}
    samples: list[tuple[float, list[Call]]] = []
    for i, event in enumerate(recording.events):
        if isinstance(event.mark, Sampler):
            samples.append((resolve(event.mark.rate, event.parameters), []))
        elif isinstance(event.mark, Primitive):
            calls[i] = Call(event, event.mark, recording.inputs[i], resolve(event.mark.sensitivity, event.parameters))
            if samples:
                samples[-1][1].append(calls[i])
    for number, (rate, users) in enumerate(samples):
        if len(users) == 1:  # Two releases from one sample are not amplified independently.
            users[0].sample = number, rate
    return calls


def _every_row(number: int, recorded: int, rows: int) -> int:
    return rows


class Movement:
    def __init__(self, recording: Recording, relation: Relation) -> None:
        self.calls = _calls(recording)
        self.findings: list[Finding] = []
        self._recording, self._relation = recording, relation
        self._samples = any(isinstance(event.mark, Sampler) for event in recording.events)
        self._parities = itertools.cycle((0, 1))
        self._replaced: list[dict[int, Floats]] = []

    def _replay(self, data: object, label: str, take: Take = _every_row) -> dict[int, Floats]:
        replay = Replay(self._recording, data, label, take)
        self.findings += replay.findings
        return replay.inputs

    def _limit(self, call: Call, gap: float, records: int, label: str) -> None:
        if not gap <= records * call.sensitivity * (1 + ROUNDING):
            how = f"moved further than its {call.mark.norm} sensitivity" if gap < math.inf else "is not finite"
            self.findings.append(Finding("sensitivity", call.event.where, f"was given an input that {how}", label))

    def repeat(self, data: object) -> None:
        """The control: a program that differs from itself would differ on every neighbour."""
        for call in self.calls.values():
            if not 0 <= call.sensitivity < math.inf:
                self.findings.append(Finding("sensitivity", call.event.where, "declares no finite sensitivity"))
            self._limit(call, call.gap(call.input), 1, "on the original data")
        if self.findings:
            return
        label = "on the same data again: mark every source of noise, and keep no state between runs"
        for i, moved in self._replay(data, label).items():
            call = self.calls[i]
            if call.gap(moved) > ROUNDING * call.sensitivity:
                self.findings.append(Finding("unrepeatable", call.event.where, "was given another input", label))
        self.findings = [replace(finding, kind="unrepeatable") for finding in self.findings]
        if self._samples and not self.findings:
            self._replay(data, "with empty samples", lambda number, recorded, rows: 0)

    def visit(self, neighbour: Neighbour) -> None:
        if neighbour.kind == "grow":
            self._replay(neighbour.data, neighbour.label, lambda number, recorded, rows: min(recorded, rows))
            return
        records = 2 if neighbour.kind == "replace" and self._relation == "add_remove" else 1
        inputs = self._replay(neighbour.data, neighbour.label)
        for i, moved in inputs.items():
            call = self.calls[i]
            gap = call.gap(moved)
            self._limit(call, gap, records, neighbour.label)
            if records == 1 and call.farthest < gap < math.inf:
                call.farthest, call.shift, call.removed = gap, moved - call.input, neighbour.kind == "remove"
        if neighbour.kind == "add" and self._samples and self._relation == "add_remove":
            self._leave_out(neighbour, next(self._parities))
        if neighbour.kind == "replace" and self._relation == "replace":
            # Two replacements of one record are neighbours of each other, and may be opposite extremes.
            for earlier in self._replaced:
                for i in earlier.keys() & inputs.keys():
                    gap = self.calls[i].gap(inputs[i], earlier[i])
                    self._limit(self.calls[i], gap, 1, f"{neighbour.label}, against another replacement")
            self._replaced.append(inputs)

    def _leave_out(self, neighbour: Neighbour, parity: int) -> None:
        """Keep the added record out of every other sample: sampling only protects it if it then has no effect."""

        def take(number: int, recorded: int, rows: int) -> int:
            return min(recorded, rows) if number % 2 == parity else rows

        for i, moved in self._replay(neighbour.data, f"{neighbour.label}, unsampled", take).items():
            call = self.calls[i]
            gap = call.gap(moved)
            self._limit(call, gap, 1, f"{neighbour.label}, unsampled")
            if call.sample and call.sample[0] % 2 == parity and call.only_sampled is not False:
                call.only_sampled = gap <= ROUNDING * call.sensitivity
