"""The command line. Commands import lazily, so that `--help` is quick."""

import atexit
import gc
import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from swaysim.abm.errors import SwaysimError
from swaysim.cli import anchors, calibrate, data, live, run, sweep, synth

app = typer.Typer(
    help="Learn how opinions move from an interaction log, and simulate interventions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (run, synth, data, anchors, calibrate, sweep, live):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"swaysim {version('swaysim')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run a command. Bad input ends in one message and exit code 1."""
    gc.set_threshold(100_000)  # imports and figures make many objects, and little garbage
    atexit.register(gc.freeze)  # or Python searches them all once more as it exits
    try:
        app(prog_name="swaysim")
    except (SwaysimError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: this machine has too little memory for that. Try a smaller input.")
