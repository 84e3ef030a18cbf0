"""The `live` command."""

import os
import sys
from typing import Annotated

import typer

from swaysim.cli.scenario_options import Changes, Plugins, ScenarioName, open_scenario
lazy from swaysim import watching
lazy from swaysim.abm.threads import allow_abrupt_exit

app = typer.Typer()


@app.command()
def live(
    scenario: ScenarioName = "demo",
    port: Annotated[
        int | None,
        typer.Option(metavar="P", min=0, max=65535, help="By default 8765, or any free one."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Whoever can reach it can see the data.")
    ] = "127.0.0.1",
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    mesa: Annotated[bool, typer.Option("--mesa", help="Use Mesa's stock SolaraViz.")] = False,
    changes: Changes = None,
    plugins: Plugins = None,
) -> None:
    """Watch a scenario in the browser, intervene, and compare."""
    allow_abrupt_exit()
    checked = open_scenario(scenario, changes, plugins)
    typer.echo("Opening the data. The first run after an install also compiles kernels.", err=True)
    watching.live(checked, port, host, not no_browser, mesa)
    sys.stdout.flush()
    os._exit(0)  # a tab may be calibrating, and Python would wait for that thread
