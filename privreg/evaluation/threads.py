"""Running independent jobs at the same time. Each keeps its sums on one thread, so no result depends on the cores.

with workers(rows=len(is_member)) as run:
    curves = run([partial(Roc.of, values, is_member) for values in scores])
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

FEWEST_ROWS = 10_000
"""Below this, handing a job to a thread costs more than it saves."""


class Run(Protocol):
    def __call__[T](self, jobs: Sequence[Callable[[], T]], /) -> list[T]:
        """Each job's result, in order. The first job in order that fails raises its error."""


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers(rows: int, most: int = 2, start: Callable[[], object] | None = None) -> Iterator[Run]:
    """Raise `most` only for jobs that need no memory of their own. Each new thread first calls `start`."""
    if rows < FEWEST_ROWS:
        yield lambda jobs: [job() for job in jobs]
        return
    with ThreadPoolExecutor(min(most, _cores()), initializer=start) as pool:
        yield lambda jobs: list(pool.map(lambda job: job(), jobs))
