"""Commands that check a run again."""

import typer

app = typer.Typer()
