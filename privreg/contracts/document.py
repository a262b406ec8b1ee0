"""Canonical JSON, digests, and the base class of every document.

data = policy.to_bytes()
assert parse(data, "policy.json", PolicyV3, PolicyV1) == policy
"""

import hashlib
import json
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from privreg.errors import DocumentError

MOST_DOCUMENT_BYTES = 64 << 20
_MOST_PROBLEMS = 100
_PATTERNS: dict[str, str] = {}


def pattern(expression: str, meaning: str) -> Any:
    """A constraint on text, with the words that explain it to someone who breaks it."""
    _PATTERNS[expression] = meaning
    return Field(pattern=expression)


def added(default: Any = None) -> Any:
    """A field that a released format gained. It is written only where used, so older documents keep their bytes."""
    return Field(default=default, exclude_if=lambda value: value == default)


Digest = Annotated[str, pattern(r"^[0-9a-f]{64}$", "must be a SHA-256 digest: 64 lower-case hex digits")]
Text = Annotated[str, pattern(r"\S", "must not be blank")]
Count = Annotated[int, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, le=1)]
Day = Annotated[str, pattern(r"^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$", "must be a date: YYYY-MM-DD")]
ModelName = Annotated[
    str, pattern(r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$", "must be up to 100 ASCII letters, digits, dots, - or _")
]

Side = Literal["baseline", "candidate"]
SIDES: tuple[Side, ...] = get_args(Side)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical(value: Any) -> bytes:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.encode() + b"\n"


class Document(BaseModel):
    """Has exactly its fields, and converts no value to another type."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def to_bytes(self) -> bytes:
        return canonical(self.model_dump(mode="json"))

    def digest(self) -> str:
        return sha256(self.to_bytes())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) != len(pairs):
        raise ValueError("a key is repeated")
    return fields


def load_object(data: bytes, name: str, *, any_layout: bool = False) -> dict[str, Any]:
    """Decode a JSON object, which must be canonical unless `any_layout` is set."""
    if len(data) > MOST_DOCUMENT_BYTES:
        raise DocumentError(f"{name}: is over the limit of {MOST_DOCUMENT_BYTES >> 20} MiB")
    try:
        value = json.loads(data.decode(), object_pairs_hook=_without_repeats)
        rewritten = canonical(value)
    except (ValueError, RecursionError) as error:
        raise DocumentError(f"{name}: is not strict UTF-8 JSON ({error})") from error
    if not isinstance(value, dict):
        raise DocumentError(f"{name}: must hold a JSON object")
    if not any_layout and rewritten != data:
        raise DocumentError(
            f"{name}: is not canonical JSON", "Write it with sorted keys, no spaces and one final line feed."
        )
    return value


def _keys(schema: Any, definitions: dict[str, Any], path: tuple[int | str, ...]) -> list[str]:
    """The keys that are allowed at `path`."""
    if not isinstance(schema, dict):
        return []
    if "$ref" in schema:
        return _keys(definitions[schema["$ref"].rpartition("/")[2]], definitions, path)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [key for choice in choices for key in _keys(choice, definitions, path)]
    if not path:
        return list(schema.get("properties", {}))
    inner = schema.get("properties", {}).get(path[0]) or schema.get("items") or schema.get("additionalProperties")
    # Within a union, the path also names the member that was tried.
    return _keys(inner or schema, definitions, path[1:])


def describe(error: ValidationError, model: type[BaseModel], name: str) -> list[str]:
    """One line for each problem, with the nearest right name for an unknown key."""
    schema = model.model_json_schema()
    lines = []
    for problem in error.errors()[:_MOST_PROBLEMS]:
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            known = _keys(schema, schema.get("$defs", {}), problem["loc"][:-1])
            nearest = get_close_matches(str(problem["loc"][-1]), known, n=1)
            message = "is not a known key" + "".join(f"; did you mean {key}?" for key in nearest)
        elif problem["type"] == "missing":
            message = "is missing"
        elif problem["type"] == "model_type":
            message = "must hold `key: value` entries"
        elif problem["type"] == "string_pattern_mismatch":
            message = _PATTERNS.get(problem["ctx"]["pattern"], message)
        field = ".".join(str(part) for part in problem["loc"])
        lines.append(": ".join(filter(None, [name, field, message])))
    return lines


def validate[D: Document](value: Any, name: str, model: type[D]) -> D:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise DocumentError(describe(error, model, name)) from error


def schema_name(model: type[Document]) -> str:
    return get_args(model.model_fields["schema_version"].annotation)[0]


def parse[D: Document](data: bytes, name: str, *models: type[D], any_layout: bool = False) -> D:
    """Read `data` as whichever of `models` its `schema_version` names."""
    value = load_object(data, name, any_layout=any_layout)
    for model in models:
        if value.get("schema_version") == schema_name(model):
            return validate(value, name, model)
    raise DocumentError(f"{name}: schema_version: must be {' or '.join(map(schema_name, models))}")


def require(*checks: tuple[bool, str]) -> None:
    """For validators: report every check that does not hold."""
    if broken := [message for holds, message in checks if not holds]:
        raise ValueError("; ".join(broken))
