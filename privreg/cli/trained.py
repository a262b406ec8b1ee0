"""Commands for models that are already trained."""

import typer

app = typer.Typer()
