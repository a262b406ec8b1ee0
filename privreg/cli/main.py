"""The `privreg` command."""

import gc
import signal
import sys
from typing import Annotated

import typer

from privreg.cli import (
    cluster,
    deletions,
    fleet,
    project,
    replays,
    reports,
    runs,
    searching,
    serving,
    signatures,
    trained,
    verdicts,
)
from privreg.errors import NotApprovedError, PrivregError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for group in (
    project,
    searching,
    trained,
    verdicts,
    replays,
    reports,
    serving,
    deletions,
    signatures,
    runs,
    fleet,
    cluster,
):
    app.add_typer(group.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"privreg {version('privreg')}")
        raise typer.Exit


@app.callback()
def options(
    verbose: Annotated[bool, typer.Option("--verbose", help="Show a traceback with an error.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """The privacy release gate for PyTorch models.

    Exit codes: 0 pass, 1 error, 2 wrong command line, 3 fail, 4 insufficient data.
    """


def main() -> None:
    # Imports make many objects and no garbage, and at the default of 700 the collector would keep walking them.
    gc.set_threshold(200_000)
    # Being terminated unwinds like Ctrl-C, which stops the tasks and removes their copies of the data.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        app()
    except Exception as error:
        if "--verbose" in sys.argv:
            raise
        expected = isinstance(error, PrivregError | OSError)
        message = str(error) if expected else f"unexpected {type(error).__name__}. `privreg --verbose` shows where."
        typer.echo(f"error: {message}", err=True)
        sys.exit(error.exit_code if isinstance(error, NotApprovedError) else 1)
    finally:
        # Nor need it walk them as the process ends, though triton would then print each of its own as a leak.
        if "triton" not in sys.modules:
            gc.freeze()
