"""The command that serves an approved model."""

import typer

app = typer.Typer()
