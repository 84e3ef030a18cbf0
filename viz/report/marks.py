"""Marks and axes that several figures share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from swaysim.abm.data.timeline import Timeline
from swaysim.viz.style import GREY, INK, NEGATIVE, POSITIVE, SERIES

CAMP_COLOURS = {"positive": POSITIVE, "negative": NEGATIVE}
_RULE_COLOURS = dict(zip(("M4", "M1", "M3", "M2", "M5", "saturating", "M0"), SERIES, strict=True))
_OWN_COLOURS = ("#332288", "#882255", "#999933")  # from Paul Tol's colour-blind-safe set

type Values = pd.Series | np.ndarray


def rule_colours(names: list[str]) -> dict[str, str]:
    """A colour for each rule, the same in every figure."""
    own = [name for name in names if name not in _RULE_COLOURS]
    colours = _RULE_COLOURS | {name: _OWN_COLOURS[i % 3] for i, name in enumerate(own)}
    return {name: colours[name] for name in names}


def band(axes: Axes, x: Values, low: Values, high: Values, colour: str) -> None:
    """A shaded interval."""
    axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def over_time(
    axes: Axes,
    timeline: Timeline,
    table: pd.DataFrame,
    column: str,
    colour: str = INK,
    **line: object,
) -> None:
    """A column against the start of `step`, broken where a step is missing, with any band."""
    steps = np.arange(table.step.min(), table.step.max() + 1)
    full, times = table.set_index("step").reindex(steps), timeline.starts[steps]
    known = np.pad(full[column].notna().to_numpy(), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]  # a line would not show these
    marks = {"marker": ".", "markevery": alone} if alone.any() else {}
    axes.plot(times, full[column].to_numpy(float), color=colour, **marks | line)  # type: ignore[arg-type]
    if "low" in full and full.low.notna().any():
        band(axes, times, full.low.to_numpy(float), full.high.to_numpy(float), colour)


def label_time(axes: Axes, timeline: Timeline, ylabel: str) -> None:
    """Label a panel that `over_time` has drawn on."""
    if timeline.dated:
        locator = AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="Start of step (UTC)" if timeline.dated else "Time", ylabel=ylabel)


def observed(
    axes: Axes, x: Values, y: Values, low: Values, high: Values, label: str = "Data"
) -> None:
    """The data as black points with intervals."""
    axes.vlines(x, low, high, color=INK, linewidth=0.8, zorder=3)
    axes.plot(x, y, "o", color=INK, label=label, zorder=3)


def zero_line(axes: Axes) -> None:
    """A thin line at y = 0."""
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)


def as_percent(axes: Axes) -> None:
    """Show shares on the y axis as percentages."""
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.6g}%"))


def log_x(axes: Axes) -> None:
    """A logarithmic x axis with plain numbers."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
