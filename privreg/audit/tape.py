"""Recording a program's marked calls, and replaying it on other data with their outputs frozen."""

import random
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from privreg.audit.marks import LISTENER, Listener, Marked, Primitive, Sampler
from privreg.audit.report import Finding, Kind
from privreg.audit.values import Floats, digest, flatten, generator_state, layout, snapshot
from privreg.errors import InputError

Program = Callable[[Any], Any]
Take = Callable[[int, int, int], int]
"""How many rows a replayed sample takes, from its number, the rows recorded and the rows there are now."""


def _generators(arguments: Iterable[Any]) -> list[tuple[Callable[[], Any], Callable[[Any], Any]]]:
    found: list[Any] = [(random.getstate, random.setstate), (np.random.get_state, np.random.set_state)]
    found += filter(None, map(generator_state, arguments))
    if torch := sys.modules.get("torch"):
        found.append((torch.get_rng_state, torch.set_rng_state))
        if torch.cuda.is_initialized():
            found.append((torch.cuda.get_rng_state_all, torch.cuda.set_rng_state_all))
    return found


def random_state(arguments: Iterable[Any] = ()) -> list[Any]:
    """The state of the global generators, and of those among `arguments`."""
    return [read() for read, _ in _generators(arguments)]


def restore(states: list[Any], arguments: Iterable[Any] = ()) -> None:
    for (_, write), state in zip(_generators(arguments), states, strict=False):
        write(state)


@dataclass
class Event:
    """One marked call, or one `equal`, which has no mark."""

    mark: Marked | None
    site: str
    public: dict[str, bytes]
    parameters: dict[str, Any] = field(default_factory=dict)
    value: Any = None
    output: Any = None
    state_after: list[Any] = field(default_factory=list)

    @property
    def where(self) -> str:
        return f"{self.mark.name if self.mark else 'equal'} at {self.site}"

    @property
    def place(self) -> tuple[str, tuple[str, ...]]:
        return self.where, tuple(self.public)


def _event(mark: Marked | None, site: str, values: dict[str, Any]) -> Event:
    return Event(mark, site, {name: digest(value) for name, value in values.items()})


def _numbers(event: Event, value: Any) -> Floats:
    try:
        return flatten(value)
    except TypeError:
        raise InputError(f"the private value of {event.where} must hold only numbers") from None


def _listen(listener: Listener, program: Program, data: Any) -> bytes:
    token = LISTENER.set(listener)
    try:
        return digest(program(snapshot(data)))
    finally:
        LISTENER.reset(token)


class Recording:
    """One run on the original data. A sampler takes every row, so that the record that differs is always seen."""

    def __init__(self, program: Program, data: Any) -> None:
        self.program = program
        self.events: list[Event] = []
        self.inputs: dict[int, Floats] = {}
        """Each primitive's private value, by its place among the events."""
        self.findings: list[Finding] = []
        self._spent: set[bytes] = set()
        self.state = random_state()
        self.result = _listen(self, program, data)

    def declared(self, site: str, values: dict[str, Any]) -> None:
        self.events.append(_event(None, site, values))

    def called(self, mark: Marked, site: str, value: Any, parameters: dict[str, Any]) -> Any:
        event = _event(mark, site, parameters)
        event.value, event.parameters = snapshot(value), snapshot(parameters)
        if isinstance(mark, Sampler):
            output = np.arange(value)
        else:
            self.inputs[len(self.events)] = _numbers(event, value)
            before = random_state(parameters.values())
            output = mark.given(parameters)(value)
            event.output, event.state_after = snapshot(output), random_state(parameters.values())
            drawn = {digest(old) for old, new in zip(before, event.state_after, strict=False) if _moved(old, new)}
            if drawn & self._spent:
                self.findings.append(Finding("noise", event.where, "starts from the random state of an earlier call"))
            self._spent |= drawn
        self.events.append(event)
        return output


def _moved(old: Any, new: Any) -> bool:
    return digest(old) != digest(new)


class _Diverged(BaseException):
    """Ends a replay. Not an Exception, so that the audited code's handlers let it through."""


class Replay:
    """One run on other data. Every primitive returns what it did in the recording, so nothing else may change."""

    def __init__(self, recording: Recording, data: Any, label: str, take: Take) -> None:
        self.findings: list[Finding] = []
        self.inputs: dict[int, Floats] = {}
        self._events, self._label, self._take = recording.events, label, take
        self._next = self._samples = 0
        restore(recording.state)
        try:
            with warnings.catch_warnings(action="ignore"):
                result = _listen(self, recording.program, data)
        except _Diverged:
            return
        except Exception as error:  # Its message may quote the data.
            self._find("control_flow", "the program", f"raised {type(error).__name__}")
            return
        if self._next < len(self._events):
            self._find("control_flow", self._events[self._next].where, "was not reached")
        elif result != recording.result:
            self._find("output", "the program", "returned something else, though every noisy value was the same")

    def _find(self, kind: Kind, where: str, problem: str) -> None:
        self.findings.append(Finding(kind, where, problem, self._label))

    def _match(self, event: Event) -> Event:
        recorded = self._events[self._next] if self._next < len(self._events) else None
        if recorded is None or recorded.place != event.place:
            self._find("control_flow", event.where, f"ran in place of {recorded.where if recorded else 'the end'}")
            raise _Diverged
        self._next += 1
        for name, value in event.public.items():
            if value != recorded.public[name]:
                self._find("parameter" if event.mark else "equality", event.where, f"was given a different `{name}`")
        return recorded

    def declared(self, site: str, values: dict[str, Any]) -> None:
        self._match(_event(None, site, values))

    def called(self, mark: Marked, site: str, value: Any, parameters: dict[str, Any]) -> Any:
        recorded = self._match(_event(mark, site, parameters))
        if not isinstance(mark, Primitive):
            self._samples += 1
            return np.arange(self._take(self._samples - 1, recorded.value, value))
        if layout(value) == layout(recorded.value):
            self.inputs[self._next - 1] = _numbers(recorded, value)
        else:
            self._find("sensitivity", recorded.where, "was given an input with another shape or other keys")
        restore(recorded.state_after, parameters.values())
        return snapshot(recorded.output)
