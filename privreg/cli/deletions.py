"""Commands about the records that models were trained on."""

import typer

app = typer.Typer()
