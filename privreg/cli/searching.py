"""The command that looks for a profile."""

import typer

app = typer.Typer()
