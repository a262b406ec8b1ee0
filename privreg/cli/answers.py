"""`--json`, which every command of a `Commands` group has.

    app = Commands()

    @app.command()
    def count() -> None:
        answer(models=3)
        typer.echo("3 models")

With `--json`, stdout is one JSON object: the fields given to `answer`, and `error` if the command raised. Whatever else
the command prints goes to stderr, and its exit code is the same.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from privreg.errors import PrivregError

_WANTED = "privreg.json"
_fields: ContextVar[dict[str, Any]] = ContextVar("fields")


def answer(**fields: Any) -> None:
    """Set fields of the command's JSON. Documents, dataclasses and local paths may be given as they are."""
    _fields.get({}).update(fields)


def described(error: BaseException) -> dict[str, Any]:
    kind, remedy = type(error).__name__, ""
    if isinstance(error, PrivregError):
        problems, remedy = error.problems, error.remedy
    elif hasattr(error, "format_message"):
        kind, problems = "UsageError", [error.format_message()]
    elif isinstance(error, KeyboardInterrupt | typer.Abort):
        kind, problems = "Interrupted", ["interrupted"]
    else:
        # Another library's message might quote the data.
        problems = [str(error) if isinstance(error, OSError) else f"unexpected {kind}"]
    return {"type": kind, "problems": problems, "remedy": remedy}


def _print(fields: dict[str, Any]) -> None:
    from pydantic_core import to_json

    plain = json.loads(json.dumps(fields, default=lambda value: json.loads(to_json(value))), parse_constant=_null)
    print(json.dumps(plain, indent=2), flush=True)


def _null(constant: str) -> None:
    """JSON has no NaN or Infinity."""


@contextmanager
def _answering() -> Iterator[None]:
    token = _fields.set({})
    try:
        with redirect_stdout(sys.stderr):
            yield
    except typer.Exit:
        raise
    except (Exception, KeyboardInterrupt) as error:
        answer(error=described(error))
        raise
    finally:
        fields = _fields.get()
        _fields.reset(token)
        _print(fields)


def _remember(context: typer.Context, wanted: bool) -> None:
    context.meta[_WANTED] = wanted


@cache
def _option() -> Any:
    """Typer has no public way to make a parameter but from a function's signature."""
    flag = typer.Option("--json", callback=_remember, expose_value=False, help="Print one JSON object on stdout.")

    def holder(wanted: Annotated[bool, flag] = False) -> None: ...

    (app := typer.Typer(add_completion=False)).command()(holder)
    return typer.main.get_command(app).params[0]


class _Command(TyperCommand):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(_option())

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # A wrong command line may be refused before `--json` has been read.
        wanted = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if wanted and not isinstance(error, typer.Exit):
                _print({"error": described(error)})
            raise

    def invoke(self, ctx: Any) -> Any:
        if not ctx.meta.get(_WANTED):
            return super().invoke(ctx)
        with _answering():
            return super().invoke(ctx)


class Commands(typer.Typer):
    """A group whose every command takes `--json`."""

    def command(self, name: str | None = None, **options: Any) -> Any:
        return super().command(name, cls=_Command, **options)
