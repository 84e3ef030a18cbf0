"""The `calibrate` and `robustness` commands."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.analyses import MIN_WEIGHTS, REPLICATES, STEPS, WINDOWS
from swaysim.cli import log_options as log
from swaysim.cli.data import Directed, Folder, Positive
from swaysim.cli.output import say
from swaysim.cli.scenario_options import Plugins, load_plugins
lazy from swaysim import analysis
lazy from swaysim.abm.data.storage import load_dataset

app = typer.Typer()

Several = list[str] | None


def _to_try(metavar: str, what: str, default: Iterable[str]) -> Any:
    return Option(
        metavar=f"{metavar},...", help=f"The {what} to try. Default: {','.join(default)}."
    )


def _items(options: Iterable[str]) -> list[str]:
    """The values of an option that is repeated, or holds commas, or both."""
    return [item.strip() for option in options for item in option.split(",") if item.strip()]


def _period(text: str, dated: bool) -> tuple[int | str, int | str]:
    """FIRST..LAST. Where time is dated, a whole number is a step."""
    if text.count("..") != 1:
        raise SwaysimError(f"--period must be FIRST..LAST, as in 0..12, not '{text}'.")
    ends = (end.strip() for end in text.split(".."))
    first, last = (int(end) if dated and end.isdecimal() else end for end in ends)
    return first, last


@app.command()
def calibrate(
    dataset: Folder,
    out: Annotated[Path, Option(metavar="FIT", help="The fit folder to write.")],
    model: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="The rules to fit. Default: all.")
    ] = None,
    period: Annotated[
        list[str] | None,
        Option(
            metavar="FIRST..LAST",
            help="Give it twice, as times or steps, to compare two periods' users. "
            "Default: the first and the last third.",
        ),
    ] = None,
    bin_width: Annotated[
        float | None, Option(help="The width of the bins of x. Default: from the data.")
    ] = None,
    pivots: Annotated[
        int | None, Option(help="Nodes to estimate betweenness from. Default: 32 or more.")
    ] = None,
    replicates: Annotated[int, Option(help="How often each rule is replayed.")] = REPLICATES,
    seed: Annotated[int, Option(help="Fixes the folds, the pivots and the simulations.")] = 0,
    independent: Annotated[
        bool,
        Option("--independent", help="A panel's opinions were measured without its network."),
    ] = False,
    forecasts: Annotated[bool, Option(help="Score each rule's forecasts.")] = True,
    report: Annotated[bool, Option(help="Draw the figures and write report.html.")] = True,
    plugins: Plugins = None,
) -> None:
    """Fit every rule to a dataset, check it, and redo both papers' analyses on it."""
    data = load_dataset(dataset)
    load_plugins(plugins)
    fit = analysis.calibrate(
        data,
        out,
        models=_items(model) if model else None,
        periods=[_period(text, data.timeline.dated) for text in period] if period else None,
        bin_width=bin_width,
        pivots=pivots,
        replicates=replicates,
        seed=seed,
        independent=independent,
        forecasts=forecasts,
        report=report,
    )
    say([*fit.notices, *fit.findings], f"Wrote {out / 'report.html' if report else out}.")


@app.command()
@log.with_readout_options
@log.with_reading_options
def robustness(
    files: log.Files,
    anchors: Annotated[Path, Option(metavar="FILE", help="Users of known stance: user,stance.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    window: Annotated[Several, _to_try("LENGTH", "windows", WINDOWS)] = None,
    step: Annotated[Several, _to_try("LENGTH", "steps", STEPS)] = None,
    min_weight: Annotated[Several, _to_try("N|median", "thresholds", MIN_WEIGHTS)] = None,
    min_windows: Annotated[int, Option(help="Keep users with a tie in this many windows.")] = 5,
    positive: Positive = None,
    directed: Directed = False,
    **options: Any,
) -> None:
    """Import and fit a log under several windows, steps and thresholds, and compare them."""
    result = analysis.robustness(
        files,
        anchors,
        out,
        windows=_items(window or WINDOWS),
        steps=_items(step or STEPS),
        min_weights=_items(min_weight or MIN_WEIGHTS),
        min_windows=min_windows,
        positive=positive,
        directed=directed,
        **options,
    )
    say([*result.notices, *result.findings], f"Wrote {out / 'report.html'}.")
