"""What the commands that take a scenario share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from swaysim.abm.registry import load_plugin
lazy from swaysim.scenarios.files import load_scenario, parse_change
lazy from swaysim.scenarios.scenario import Scenario

ScenarioName = Annotated[
    str, Argument(metavar="SCENARIO", help="A scenario file, or a name from `swaysim examples`.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key, as in bots.share=0.1. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE.py",
        help="Run this file first, for the rules, interventions and metrics that it registers.",
    ),
]


def load_plugins(files: list[Path] | None) -> None:
    """Run each file that `--plugin` names."""
    for file in files or ():
        load_plugin(file)


def open_scenario(name: str, changes: list[str] | None, plugins: list[Path] | None) -> Scenario:
    """Load the plugins, then the scenario with its changes."""
    load_plugins(plugins)
    return load_scenario(name, dict(map(parse_change, changes or ())))
