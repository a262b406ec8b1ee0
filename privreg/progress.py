"""How a pipeline task tells whoever runs it what it is doing: marked lines in its log."""

import io
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Literal

_MARK = "privreg> "


@dataclass(frozen=True)
class Event:
    kind: Literal["progress", "error"]
    text: str
    fraction: float = 0.0

    def announce(self) -> None:
        # In one write, so that another thread's output cannot land before the line's end.
        print(f"{_MARK}{json.dumps(asdict(self))}\n", end="", flush=True)


Listener = Callable[[Event], None]


def find_event(line: str) -> Event | None:
    """Other output, such as a progress bar, may share the line."""
    if _MARK in line:
        with suppress(ValueError, TypeError):
            return Event(**json.JSONDecoder().raw_decode(line.partition(_MARK)[2])[0])
    return None


class Relay(io.TextIOBase):
    """Hands the steps' progress lines to a listener. Whatever else the model's code prints might quote the data."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener

    def write(self, text: str) -> int:
        if event := find_event(text):
            self.listener(event)
        return len(text)


def stage(text: str) -> Callable[[float], None]:
    """Announce a stage, and return a function that reports the fraction done, twice a second at most."""
    last = time.monotonic()
    Event("progress", text).announce()

    def advance(fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last >= 0.5:
            last = time.monotonic()
            Event("progress", text, round(fraction, 3)).announce()

    return advance
