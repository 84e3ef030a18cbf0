"""The `anchors` command."""

import typer

app = typer.Typer()
