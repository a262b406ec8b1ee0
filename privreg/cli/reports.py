"""Commands that show verdicts to people."""

import typer

app = typer.Typer()
