"""Files that people type: text in whatever encoding their editor chose, and YAML settings."""

import os
import re
from collections.abc import Iterator
from itertools import compress, takewhile
from typing import Any, get_origin

from charset_normalizer import from_bytes
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from privreg import storage
from privreg.contracts.document import MOST_DOCUMENT_BYTES, describe
from privreg.errors import InputError

_NULLS = ("", "~", "null", "Null", "NULL")

MOST_SETTINGS_BYTES = 2 << 20
DEEPEST = 20
_LEAST_A_VALUE = 20
_MISPLACED_SPACE = re.compile(r"^ *(- +)?([\w.-]+:)?[\xa0\u2007\u202f\u3000]", re.MULTILINE)
# Part of the parser's own message, and what it means to someone who typed the file.
_IN_PLAIN_WORDS = {
    "'\\t'": "has a tab; use spaces",
    "'`'": "has a backtick; remove a code fence, or put quotes round the value",
    "cannot start any token": "a value that starts with @ or % needs quotes",
    "mapping values": "check the indentation, the space after each colon, and that a value with ': ' in it has quotes",
    "could not find expected ':'": "needs a colon and a space after its key",
    "escape": "a backslash in double quotes starts an escape; use single quotes or /",
    "quoted scalar": "a quotation mark is never closed",
    "flow": "a [ or { is not closed, or its entries lack a comma",
}
_OTHERWISE = "does not line up with the lines above it, or has a stray quotation mark, bracket or symbol"


def read_at_most(path: storage.Location, most: int, remedy: str = "") -> bytes:
    with storage.opened(path) as file:
        if file.seek(0, os.SEEK_END) > most:
            raise InputError(f"{path}: is over the limit of {most >> 20:,} MiB", remedy)
        file.seek(0)
        return file.read()


def read_document(path: storage.Location) -> bytes:
    """A JSON document or a signature bundle that anyone may have put there."""
    return read_at_most(path, MOST_DOCUMENT_BYTES)


def decode(data: bytes, name: str) -> str:
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise InputError(f"{name}: is not text in UTF-8, UTF-16 or Windows-1252", "Save it as UTF-8.")
    return str(match)


class Settings(BaseModel):
    """YAML scalars arrive as text and take their field's type, so `007` and `no` stay what was typed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        entries = {str(key).strip().lower(): item for key, item in value.items()}
        if len(entries) != len(value):
            raise ValueError("a key is repeated in another letter case")
        for key, field in cls.model_fields.items():
            item = entries.get(key)
            # `null` must not pass for a default that means something else.
            if item in _NULLS and (field.is_required() or (item and isinstance(field.default, str | int | float))):
                entries[key] = None
            elif item in _NULLS:
                del entries[key]
            elif isinstance(item, str) and get_origin(field.annotation) is list:
                entries[key] = [item]
        return entries


def settings_from[S: Settings](value: Any, name: str, model: type[S]) -> S:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise InputError(describe(error, model, name)) from error


def refuse_unknown_keys(partial: dict[str, Any], name: str, model: type[Settings]) -> None:
    """For settings that are yet to be completed: every key must be known, and every section a section."""
    try:
        model.model_validate({key: value for key, value in partial.items() if value})
    except ValidationError as error:
        wrong = [problem["type"] in ("extra_forbidden", "model_type") for problem in error.errors()]
        if any(wrong):
            lines = describe(error, model, name)
            raise InputError(list(compress(lines, wrong)) or lines) from error


class _Tree:
    """Builds text, lists and dicts from the parser's events, and stops as soon as they are too many or too deep."""

    def __init__(self, stream: Iterator[Any], name: str) -> None:
        self.stream, self.name, self.size, self.deepest = stream, name, 0, 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}

    def refusal(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self.name}: line {event.start_mark.line + 1}: {problem}")

    def grow(self, event: Any, size: int, depth: int) -> None:
        self.size, self.deepest = self.size + size, max(self.deepest, depth)
        if depth > DEEPEST:
            raise self.refusal(event, f"is nested over {DEEPEST} levels deep")
        if self.size > MOST_SETTINGS_BYTES:
            raise self.refusal(event, f"is over the limit of {MOST_SETTINGS_BYTES >> 20} MiB, with aliases written out")

    def children(self) -> Iterator[Any]:
        return takewhile(lambda event: not isinstance(event, events.CollectionEndEvent), self.stream)

    def entries(self, depth: int) -> dict[str, Any]:
        found, seen = {}, set()
        for event in self.children():
            if not isinstance(key := self.value(event, depth), str):
                raise self.refusal(event, "has a [ or { where a key should be; put quotes round a value such as {{x}}")
            if (folded := key.strip().lower()) in seen:
                raise self.refusal(event, f"{key[:100]} is repeated, in this letter case or another")
            seen.add(folded)
            found[key] = self.value(next(self.stream), depth)
        return found

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refusal(event, "a value that starts with * needs quotes, or an &anchor above it")
            value, size, height = self.anchors[event.anchor]
            self.grow(event, size, depth + height)
            return value
        start, deepest, self.deepest = self.size, self.deepest, depth
        value = getattr(event, "value", "")
        self.grow(event, max(len(value), _LEAST_A_VALUE), depth)
        if isinstance(event, events.MappingStartEvent):
            value = self.entries(depth + 1)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self.value(child, depth + 1) for child in self.children()]
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - start, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return value

    def document(self) -> Any:
        roots = (event for event in self.stream if isinstance(event, events.NodeEvent))
        if (first := next(roots, None)) is None:
            raise InputError(f"{self.name}: is empty")
        value = self.value(first, 0)
        for root in roots:
            if self.value(root, 0):
                raise self.refusal(root, "a second document starts here; remove the --- above it")
        return value


def _load(text: str, name: str) -> Any:
    def line_at(place: int) -> int:
        return text.count("\n", 0, place) + 1

    if found := _MISPLACED_SPACE.search(text):
        raise InputError(f"{name}: line {line_at(found.start())}: has a no-break or wide space; type a plain one")
    try:
        return _Tree(YAML(typ="base", pure=True).parse(text), name).document()
    except MarkedYAMLError as error:
        said = f"{error.context} {error.problem}"
        meaning = next((plain for part, plain in _IN_PLAIN_WORDS.items() if part in said), _OTHERWISE)
        # What was left open is noticed later than it began.
        began = error.context_mark and "block" not in str(error.context)
        mark = error.context_mark if began else error.problem_mark
        raise InputError(f"{name}: line {mark.line + 1}: {meaning}") from None
    except ReaderError as error:
        raise InputError(f"{name}: line {line_at(error.position)}: has an invisible control character") from None
    # The parser lets these out for an escape beyond Unicode and for an unknown %YAML version.
    except YAMLError, ValueError, OverflowError, AssertionError:
        raise InputError(f"{name}: is not valid YAML") from None


def parse_settings[S: Settings](data: bytes, name: str, model: type[S]) -> S:
    return settings_from(_load(decode(data, name), name), name, model)


def read_settings[S: Settings](path: storage.Location, model: type[S]) -> S:
    return parse_settings(read_at_most(path, MOST_SETTINGS_BYTES), str(path), model)
