"""The commands that run and write scenarios."""

from pathlib import Path
from typing import Annotated

import typer

from swaysim.cli.output import say
from swaysim.cli.scenario_options import Changes, Plugins, ScenarioName, load_plugins, open_scenario
lazy from swaysim import running
lazy from swaysim.scenarios import files
lazy from swaysim.scenarios.result import Result

app = typer.Typer()


def _say(result: Result, *last: str) -> None:
    doubts = result.doubts if result.plan.scenario.sensitivity else ()
    say([*result.notices, *result.findings, *doubts], *last)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path(
        "swaysim-demo"
    ),
) -> None:
    """Go from a synthetic retweet log to an intervention's report."""
    typer.echo("Making a synthetic log, reading opinions, fitting rules and simulating.", err=True)
    typer.echo("The first run after an install also compiles the kernels.\n", err=True)
    _say(
        running.demo(out),
        f"The effect:      {out / 'run' / 'report.html'}",
        f"The fit:         {out / 'fit' / 'report.html'}",
        f"The scenario:    {out / 'scenario.toml'}",
    )


@app.command()
def run(
    scenario: ScenarioName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    changes: Changes = None,
    plugins: Plugins = None,
    report: Annotated[bool, typer.Option(help="Draw the figures and report.html.")] = True,
) -> None:
    """Simulate a scenario's arms on shared noise, and write the tables and a report."""
    checked = open_scenario(scenario, changes, plugins)
    result = running.run(checked, out, report=report)
    _say(result, f"Wrote {out / 'report.html' if report else out}.")


@app.command()
def new(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The file to write.")],
    example: Annotated[str, typer.Option(metavar="NAME", help="What to copy.")] = "starter",
) -> None:
    """Write a commented scenario to start from."""
    files.new_scenario(file, example)
    typer.echo(f"Wrote {file}. Edit it, then run it with `swaysim run`.")


@app.command()
def examples() -> None:
    """List the shipped scenarios."""
    for name, file in files.examples().items():
        question = file.read_text("utf-8").partition("\n")[0].removeprefix("# ")
        typer.echo(f"{name:24}{question}")


@app.command()
def schema(plugins: Plugins = None) -> None:
    """Print the JSON Schema of scenario files, for editors."""
    load_plugins(plugins)
    typer.echo(files.json_schema(), nl=False)
