"""What `submit` needs of a platform: start a run, schedule one, and say how one is going."""

from dataclasses import dataclass
from typing import Protocol

UNCONFIRMED = "The platform may have accepted it. Look in its UI before you submit again."
"""The remedy when a request to start a run or a schedule gets no clear answer."""


@dataclass(frozen=True)
class RunRequest:
    id: str
    """Lower-case letters, digits and hyphens."""
    title: str
    pipeline: bytes
    arguments: dict[str, str]
    root: str


@dataclass(frozen=True)
class RunState:
    name: str
    """The platform's own word."""
    ended: bool
    succeeded: bool
    running: list[str]
    finished: int
    error: str


class Platform(Protocol):
    def start(self, request: RunRequest) -> str:
        """Returns the platform's name for the run."""

    def schedule(self, request: RunRequest, cron: str) -> str:
        """`cron` has five fields. Returns the platform's name for the schedule."""

    def state(self, run: str) -> RunState: ...
