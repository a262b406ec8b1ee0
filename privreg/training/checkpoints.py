"""Saved training, named by the digest of everything that decides it: checkpoints to resume, and results to reuse."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from safetensors import torch as safetensors

from privreg import storage
from privreg.contracts.document import canonical, sha256
from privreg.progress import Event
from privreg.training.distributed import rank
from privreg.training.feed import Tensors


def prefixed(**groups: Tensors) -> Tensors:
    return {f"{group}:{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()}


def under(group: str, tensors: Tensors) -> Tensors:
    return {name.partition(":")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{group}:")}


@dataclass
class Saved:
    """One entry of a cache. With no folder, nothing is kept and nothing is found."""

    folder: storage.Location | None = None
    seconds: float = 60.0
    """Between checkpoints."""
    key: str = ""
    _last: float = field(default_factory=time.monotonic, init=False)

    def of(self, *decided_by: Any) -> Saved:
        return replace(self, key=sha256(canonical([self.key, *decided_by])))

    @property
    def _file(self) -> storage.Location | None:
        return None if self.folder is None else self.folder / self.key

    def load(self) -> Tensors | None:
        if self._file is None or not self._file.exists():
            return None
        data = storage.read(self._file)
        # A file that was damaged, or put under another's name, is as good as none.
        return safetensors.load(data[64:]) if data[:64] == sha256(self.key.encode() + data[64:]).encode() else None

    def save(self, tensors: Tensors) -> None:
        if self._file is None or rank():
            return
        if isinstance(self.folder, Path):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        data = safetensors.save({name: each.detach().cpu().clone().contiguous() for name, each in tensors.items()})
        storage.replace(self._file, sha256(self.key.encode() + data).encode() + data)
        self._last = time.monotonic()

    def is_due(self) -> bool:
        return self.folder is not None and time.monotonic() - self._last >= self.seconds

    def remember(self, work: Callable[[Saved], Tensors]) -> Tensors:
        """The result of `work`, which is given a place for its checkpoints, and runs only if it never finished."""
        if (found := self.load()) is not None:
            Event("progress", "Reusing training that is provably the same").announce()
            return found
        checkpoint = self.of("checkpoint")
        self.save(result := work(checkpoint))
        if checkpoint._file is not None and not rank():
            storage.discard(checkpoint._file)
        return result
