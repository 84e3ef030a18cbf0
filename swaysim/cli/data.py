"""The `data` command."""

import typer

app = typer.Typer()
