"""The `synth` command."""

import typer

app = typer.Typer()
