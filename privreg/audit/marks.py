"""The marks that go in the audited code. Outside an audit each costs one look-up."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from privreg.errors import InputError

Arguments = Mapping[str, Any]
Norm = Literal["l1", "l2", "linf"]
Quantity = str | float | Callable[[Arguments], float]
"""An argument's name, a constant, or a function of the arguments other than the private value."""

ORDERS: dict[str, float] = {"l1": 1, "l2": 2, "linf": float("inf")}


@dataclass(frozen=True)
class Gaussian:
    """The primitive adds independent normal noise, with this standard deviation, to each entry."""

    scale: Quantity


@dataclass(frozen=True)
class Laplace:
    """The primitive adds independent Laplace noise, with this scale, to each entry."""

    scale: Quantity


def resolve(quantity: Quantity, arguments: Arguments) -> float:
    if isinstance(quantity, str):
        return float(arguments[quantity])
    return float(quantity(arguments) if callable(quantity) else quantity)


class Marked:
    """A marked function, which can be called again with one argument changed."""

    def __init__(self, function: Callable[..., Any], private: str, *others: object) -> None:
        self.function, self.private = function, private
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.signature = inspect.signature(function)
        for name in (private, *others):
            if isinstance(name, str) and name not in self.signature.parameters:
                raise InputError(f"{self.name} has no argument named {name!r}")

    def bind(self, args: tuple[Any, ...], kwargs: Arguments) -> tuple[Any, dict[str, Any]]:
        """The private argument, and the others."""
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        parameters = dict(bound.arguments)
        return parameters.pop(self.private), parameters

    def given(self, parameters: Arguments) -> Callable[[Any], Any]:
        """The bare function, of its private argument alone."""
        bound = inspect.BoundArguments(self.signature, {**parameters, self.private: self})
        args, kwargs = list(bound.args), bound.kwargs
        place = next((i for i, argument in enumerate(args) if argument is self), None)
        if place is None:
            return lambda value: self.function(*args, **{**kwargs, self.private: value})
        return lambda value: self.function(*args[:place], value, *args[place + 1 :], **kwargs)


class Primitive(Marked):
    def __init__(
        self,
        function: Callable[..., Any],
        value: str,
        sensitivity: Quantity,
        norm: Norm,
        noise: Gaussian | Laplace | None,
    ) -> None:
        super().__init__(function, value, sensitivity, noise and noise.scale)
        if norm not in ORDERS:
            raise InputError(f"norm must be one of {', '.join(ORDERS)}")
        self.sensitivity, self.norm, self.noise = sensitivity, norm, noise


class Sampler(Marked):
    def __init__(self, function: Callable[..., Any], rows: str, rate: Quantity) -> None:
        super().__init__(function, rows, rate)
        self.rate = rate


class Listener(Protocol):
    def called(self, mark: Marked, site: str, value: Any, parameters: dict[str, Any]) -> Any: ...

    def declared(self, site: str, values: dict[str, Any]) -> None: ...


# A context variable, so that real work on another thread is never handed an audit's frozen outputs.
LISTENER: ContextVar[Listener | None] = ContextVar("privreg.audit", default=None)


def _site() -> str:
    frame = sys._getframe(2)
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def _wrap[**P, R](function: Callable[P, R], mark: Marked) -> Callable[P, R]:
    @functools.wraps(function)
    def marked(*args: P.args, **kwargs: P.kwargs) -> R:
        listener = LISTENER.get()
        if listener is None:
            return function(*args, **kwargs)
        token = LISTENER.set(None)  # Whatever a primitive calls is part of that primitive.
        try:
            return listener.called(mark, _site(), *mark.bind(args, kwargs))
        finally:
            LISTENER.reset(token)

    return marked


def primitive[**P, R](
    *, value: str, sensitivity: Quantity, norm: Norm, noise: Gaussian | Laplace | None = None
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Mark a function that returns a noisy release of its argument `value`. Its other arguments must be public.

    Without `noise` the primitive is untrusted, and its privacy loss is estimated by sampling it.
    """
    return lambda function: _wrap(function, Primitive(function, value, sensitivity, norm, noise))


def poisson_sampler[**P, R](*, rows: str, rate: Quantity) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Mark a function that returns a NumPy array of indices below `rows`, each kept with probability `rate`."""
    return lambda function: _wrap(function, Sampler(function, rows, rate))


def equal(**values: Any) -> None:
    """Declare that these values are public: the same whichever records the data set holds."""
    if (listener := LISTENER.get()) is not None:
        listener.declared(_site(), values)
