"""What the server needs of a model."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Rows = Mapping[str, list[Any]] | NDArray[np.float64] | list[str]
"""A table's columns, with None for an empty cell; a batch of arrays; or texts."""


class Servable(Protocol):
    @property
    def task(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def numeric(self) -> list[str]: ...
    @property
    def categorical(self) -> list[str]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...

    def outputs(self, rows: Any) -> NDArray[np.float64]:
        """Logits, or a regressor's values: (rows, outputs)."""

    def vectors(self, rows: Any) -> NDArray[np.float32]:
        """The rows after scaling: (rows, features)."""


class _TableMlp:
    task, kind, shape = "classification", "table", ()

    def __init__(self, data: bytes) -> None:
        import torch

        from privreg.data.cells import fold
        from privreg.training.mlp import Model

        self._model, self._fold = Model.from_bytes(data, torch.device("cpu")), fold
        encoder = self._model.encoder
        self.classes, self.numeric, self.categorical = encoder.classes, encoder.numeric_names, list(encoder.categories)
        self._known = {name: np.array(values, dtype=object) for name, values in encoder.categories.items()}

    def vectors(self, rows: Mapping[str, list[Any]]) -> NDArray[np.float32]:
        encoder, count = self._model.encoder, len(next(iter(rows.values())))
        numbers = np.array([rows[name] for name in self.numeric], dtype=np.float64).reshape(-1, count).T
        gaps = np.isnan(numbers)
        parts = [(np.where(gaps, encoder.fill, numbers) - encoder.shift) / encoder.scale, gaps[:, encoder.flagged]]
        for name, known in self._known.items():
            parts.append(np.array([self._fold(cell or "") for cell in rows[name]], dtype=object)[:, None] == known)
        return np.hstack(parts, dtype=np.float32)

    def outputs(self, rows: Mapping[str, list[Any]]) -> NDArray[np.float64]:
        import torch

        return self._model.stack.logits(torch.from_numpy(self.vectors(rows)))[0]


def load(data: bytes) -> Servable:
    """From the bytes that were hashed, never from a path."""
    return _TableMlp(data)
