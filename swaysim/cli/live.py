"""The `live` command."""

import typer

app = typer.Typer()
