"""The callers file: who may ask which model, and how much. It holds the digests of tokens, never a token.

token = add_caller("callers.yaml", "billing", models=["churn"], quota=1_000_000)
"""

import io
import logging
import secrets
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import limits
from pydantic import BeforeValidator, Field, field_validator, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from privreg import storage
from privreg.contracts.document import Digest, ModelName, require, sha256
from privreg.errors import AlreadyExistsError, InputError, PrivregError
from privreg.serving.refusal import RefusedError
from privreg.typed_files import MOST_SETTINGS_BYTES, Settings, decode, parse_settings, read_at_most, settings_from

DEFAULT_RATE = "10000/minute"
_SECONDS_BETWEEN_READS = 1.0
_log = logging.getLogger(__name__)


class Caller(Settings):
    name: ModelName
    token_sha256: Annotated[Digest, BeforeValidator(lambda digest: str(digest).lower())]
    models: list[ModelName] = []
    rate: str = DEFAULT_RATE
    quota: Annotated[int, Field(ge=0, le=10**15)] | None = None
    metrics: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _no_blank_limit(cls, fields: Any, validate: Callable[[Any], Self]) -> Self:
        """A template's unset variable must not lift a limit."""
        caller = validate(fields)
        blank = [key.strip().lower() for key, item in fields.items() if item == ""] if isinstance(fields, dict) else []
        require(*((key not in blank, f"{key} is blank: fill or remove it") for key in ("rate", "quota")))
        return caller

    @field_validator("rate")
    @classmethod
    def _is_one_rate(cls, rate: str) -> str:
        try:
            (limit,) = limits.parse_many(rate)
        except ValueError:
            raise ValueError("must be rows for a time, such as 600/minute or 50000/day") from None
        require((limit.amount > 0, "must allow a row or more"))
        return rate

    @cached_property
    def limit(self) -> limits.RateLimitItem:
        return limits.parse(self.rate)


class _File(Settings):
    callers: list[Caller] = []

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        require(
            (len({caller.name for caller in self.callers}) == len(self.callers), "two callers have one name"),
            (len({caller.token_sha256 for caller in self.callers}) == len(self.callers), "two callers have one token"),
        )
        return self


class _Named(Settings):
    name: ModelName


def check_name(name: str) -> str:
    return settings_from({"name": name}, "", _Named).name


def _appended(typed: str, caller: Caller) -> bytes:
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 120
    yaml.indent(sequence=4, offset=2)
    document = yaml.load(typed)
    key = next(iter(document), "callers")
    document[key] = document.get(key) or []
    document[key].append(caller.model_dump(exclude_defaults=True) | {"rate": caller.rate})
    yaml.dump(document, text)
    return text.getvalue().encode()


def add_caller(
    file: storage.PathLike,
    name: str,
    *,
    models: list[str],
    rate: str = DEFAULT_RATE,
    quota: int | None = None,
    metrics: bool = False,
) -> str:
    """Add a caller, keeping the file's comments, and return its token, which is stored nowhere."""
    path, token = Path(file), f"privreg_{secrets.token_urlsafe(32)}"
    fields = {"name": name, "token_sha256": sha256(token.encode()), "models": models, "rate": rate}
    caller = settings_from(fields | {"quota": quota, "metrics": metrics}, "the new caller", Caller)
    data = read_at_most(path, MOST_SETTINGS_BYTES) if path.exists() else b""
    typed, others = decode(data, str(path)), []
    if all(line.lstrip().startswith("#") for line in typed.splitlines() if line.strip()):
        typed = f"{typed.strip()}\ncallers:\n".lstrip()
    else:
        others = parse_settings(data, str(path), _File).callers
    if any(other.name == name for other in others):
        raise AlreadyExistsError(f"{path}: already has the caller {name}", "For a new token, delete its entry.")
    try:
        data = _appended(typed, caller)
    except (YAMLError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: cannot be edited as it is written", "Put quotes round its names.") from error
    # A file that a server could not read would shut every caller out.
    if parse_settings(data, str(path), _File).callers != [*others, caller]:
        raise InputError(f"{path}: editing it would change another caller", "Put quotes round its names and digests.")
    storage.replace(path.resolve(), data)
    return token


class Callers:
    """The file as it is now: an edit takes effect within a second, and while it is broken nobody gets in."""

    def __init__(self, file: storage.PathLike) -> None:
        self._path, self._next_read = Path(file), 0.0
        if not self._path.exists():
            raise InputError(f"{file}: no such callers file", "Make it with `privreg add-caller`, or give --callers.")
        self._data: bytes | None = None
        self._by_token: dict[str, Caller] | None = None
        self._read()

    def _read(self) -> None:
        if (data := read_at_most(self._path, MOST_SETTINGS_BYTES)) != self._data:
            callers = parse_settings(data, str(self._path), _File).callers
            self._by_token = {caller.token_sha256: caller for caller in callers}
            self._data = data

    def current(self) -> dict[str, Caller]:
        if (now := time.monotonic()) >= self._next_read:
            self._next_read = now + _SECONDS_BETWEEN_READS
            try:
                self._read()
            except PrivregError as error:
                if self._by_token is not None:
                    _log.error("refusing every caller: %s", error)
                self._data = self._by_token = None
        if self._by_token is None:
            raise RefusedError(503, "the server's callers file cannot be read")
        return self._by_token

    def authenticate(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        # The look-up is by digest, so its timing says nothing of any token.
        caller = self.current().get(sha256(token.strip().encode(errors="replace")))
        if scheme.lower() != "bearer" or not token.strip() or caller is None:
            raise RefusedError(
                401, "send a known token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"}
            )
        return caller
