"""The `sweep` command."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from swaysim.cli.output import say
from swaysim.cli.scenario_options import Changes, Plugins, ScenarioName, load_plugins
lazy from swaysim import sweeping
lazy from swaysim.abm.threads import allow_abrupt_exit
lazy from swaysim.scenarios.files import parse_change
lazy from swaysim.scenarios.sweeps.running.processes import start_spare

app = typer.Typer()

SOME_FAILED = 3  # 1 is for bad input, and 2 for a wrong flag
PRINTED_CELLS = 200


@app.command()
def sweep(
    scenario: ScenarioName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write, or to go on in.")],
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="How many cores to use. By default, all.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the cells, time and disk, and write nothing.")
    ] = False,
    report: Annotated[bool, typer.Option(help="Whether to draw report.html.")] = True,
    changes: Changes = None,
    plugins: Plugins = None,
) -> None:
    """Run a scenario for many values of its keys. The same command resumes or extends a sweep."""
    if workers != 1 and not (scheduler or dry_run):
        start_spare()
    allow_abrupt_exit()  # a sweep may be killed and resumed
    load_plugins(plugins)
    arguments = scenario, out, dict(map(parse_change, changes or ()))
    if dry_run:
        estimate = sweeping.estimate_sweep(*arguments, workers=workers, scheduler=scheduler)
        typer.echo(estimate.cells.to_string(index=False, max_rows=PRINTED_CELLS))
        typer.echo(f"\n{estimate}")
        return
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r".* cells? failed")  # the notices say so
            result = sweeping.sweep(*arguments, workers=workers, scheduler=scheduler, report=report)
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command to go on.", err=True)
        raise
    written = out / ("report.html" if report else "cells.csv")
    say([*result.notices, *result.findings], f"Wrote {written}.")
    if len(result.failed):
        raise typer.Exit(SOME_FAILED)
