"""What the server needs of a model."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.document import sha256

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


def load(data: bytes) -> Servable:
    """From the bytes that a trusted pass covers, never from a path."""
    from privreg.training.device import choose_device
    from privreg.training.loading import LoadedModel
    from privreg.training.model import Model

    return LoadedModel(Model.from_bytes(data, choose_device("auto")), sha256(data))
