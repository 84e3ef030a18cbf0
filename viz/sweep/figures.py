"""The panels of a sweep's report."""

import math
import re
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.axis import XAxis
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import LogLocator, MaxNLocator
from matplotlib.tri import Triangulation

from swaysim.scenarios.sweeps.design.axes import Axis
from swaysim.scenarios.sweeps.design.labels import numeric, ordinal, shown
from swaysim.scenarios.sweeps.summary.findings import Analysis
from swaysim.viz.report.marks import band, log_x, zero_line
from swaysim.viz.style import GREY, INK, NEGATIVE, POSITIVE, SERIES, literal

MOST_CURVES = MOST_TICKS = 6
MOST_NAMES, LETTERS_BESIDE = 8, 19  # what an axis has room for
DIGITS_ACROSS, LETTERS_ACROSS, MARGIN_DIGITS = 38, 42, 5  # what a panel has room for
MOST_POINTS = 2000  # more are drawn as pixels, which keeps the page small
_DATE = re.compile(r"\d{4}-\d\d")
_FAILED = "#BBBBBB"
_CONTOUR: dict[str, Any] = {"colors": INK, "linewidths": 1.3, "linestyles": "-"}
_SIDES = LinearSegmentedColormap.from_list("sides", [NEGATIVE, "#F7F7F7", POSITIVE])


def spaced(labels: Sequence[Any], most: int) -> list[Any]:
    """At most this many labels, evenly from the first to the last."""
    return [
        labels[at] for at in np.unique(np.linspace(0, len(labels) - 1, most).round()).astype(int)
    ]


def having(rows: pd.DataFrame, axis: Axis, label: Any) -> pd.DataFrame:
    """The cells in which a key has this value."""
    return rows[_places(axis, rows) == ordinal(axis.labels, [label])[0]]


def _places(axis: Axis, rows: pd.DataFrame) -> np.ndarray:
    return ordinal(axis.labels, rows[axis.key].tolist())


def _name_ticks(ruler: Ruler, labels: Sequence[Any], width: float) -> None:
    """Label the places 0, 1, 2 and so on, or every few of them. `width` is a share of the panel."""
    stride, room = math.ceil(len(labels) / MOST_NAMES), LETTERS_BESIDE
    if isinstance(ruler, XAxis):
        if numeric(labels) or all(_DATE.match(str(name)) for name in labels):  # never cut short
            room = max(map(len, map(shown, labels)))
            stride = math.ceil(len(labels) * (room + 0.5) / (DIGITS_ACROSS * width))
        else:
            room = max(int(LETTERS_ACROSS * width * stride / len(labels)), 4)
    places = range(0, len(labels), stride)
    ruler.set_ticks(places, [_tick_text(labels[at], room) for at in places])


def _tick_text(label: Any, room: int = 0) -> str:
    return literal(shown(label, room)) if isinstance(label, str) else shown(label).replace("-", "−")


def _round_numbers(axis: Axis) -> MaxNLocator:
    whole = all(isinstance(name, int) for name in axis.labels)
    return MaxNLocator(MOST_TICKS, steps=[1, 2, 5, 10], integer=whole)


def _label_axis(axes: Axes, axis: Axis, which: str = "x", width: float = 1) -> None:
    ruler = axes.xaxis if which == "x" else axes.yaxis
    ruler.set_label_text(literal(axis.key))
    if not numeric(axis.labels):
        _name_ticks(ruler, axis.labels, width)
    elif not getattr(axis, "log", False):
        ruler.set_major_locator(_round_numbers(axis))
    elif which == "x":
        log_x(axes)
    else:
        axes.set_yscale("log")


def _label_outcome(axes: Axes, analysis: Analysis, column: str) -> None:
    axes.set_ylabel(literal(analysis.words(column).capitalize()))
    if column == "effect":
        zero_line(axes)
    elif analysis.tips:
        axes.axhline(analysis.spec.options.level, color=GREY, linewidth=0.8, linestyle="--")


def curves(
    analysis: Analysis, column: str, along: Axis, by: Axis | None, rows: pd.DataFrame, axes: Axes
) -> None:
    """The outcome along one key, with a curve for each of a few values of another."""
    names = spaced(by.labels, MOST_CURVES) if by else [None]
    ordered = by is not None and numeric(by.labels) and len(names) > 2
    colours: Any = mpl.colormaps["viridis"](np.linspace(0, 0.85, len(names))) if ordered else SERIES
    for name, colour in zip(names, colours, strict=False):
        own = having(rows, by, name) if by else rows
        own = own.iloc[np.argsort(_places(along, own))]
        x, low, high = _places(along, own), own[f"{column}_low"], own[f"{column}_high"]
        style: dict[str, Any] = {"marker": "o" if len(own) <= 40 else None, "markersize": 2.5}
        if numeric(along.labels):
            band(axes, x, low, high, colour)
        else:
            x = x + 0.08 * (names.index(name) - (len(names) - 1) / 2)
            axes.vlines(x, low, high, color=colour, linewidth=1)
            axes.set_xlim(-0.5, len(along.labels) - 0.5)
            style = {"marker": "o", "linestyle": ""}
        text = literal(f"{by.key} = {shown(name)}") if by else None
        axes.plot(x, own[column], color=colour, label=text, **style)
    _label_axis(axes, along)
    _label_outcome(axes, analysis, column)


def doses(
    analysis: Analysis, column: str, along: Axis, by: Axis | None, rows: pd.DataFrame, axes: Axes
) -> None:
    """A search's curves, with the target and the doses that reach it."""
    curves(analysis, column, along, by, rows, axes)
    options, found = analysis.spec.options, analysis.doses
    target = options.level if options.effect is None else options.effect
    for key in set(analysis.spec.keys) - {along.key}:
        found = found[found[key].astype(str).isin(rows[key].astype(str))]
    if by:
        found = pd.concat([having(found, by, name) for name in spaced(by.labels, MOST_CURVES)])
    height = np.full(len(found), target)
    axes.axhline(target, color=GREY, linewidth=0.8, linestyle="--")
    axes.hlines(height, found["low"], found["high"], color=INK, linewidth=1.5, zorder=3)
    axes.plot(found["dose"], height, "D", color=INK, label="Dose found", zorder=3)


def scatter(analysis: Analysis, along: Axis, axes: Axes) -> None:
    """Every cell's outcome against one key."""
    rows = analysis.outcomes
    dots = {"markersize": 2.5, "alpha": 0.5, "markeredgewidth": 0}
    many = len(rows) > MOST_POINTS
    axes.plot(_places(along, rows), rows[analysis.column], "o", rasterized=many, **dots)  # type: ignore[arg-type]
    _label_axis(axes, along)
    _label_outcome(axes, analysis, analysis.column)


def _colours(analysis: Analysis, column: str) -> dict[str, Any]:
    """One scale for all panels. Where a sign means a side, it is even around zero or the level."""
    values = analysis.outcomes[column]
    if column == "value" and not analysis.tips:
        return {"cmap": "viridis", "norm": Normalize(values.min(), values.max())}
    middle = 0.0 if column == "effect" else analysis.spec.options.level
    reach = (values - middle).abs().max() or 1.0
    return {"cmap": _SIDES, "norm": Normalize(middle - reach, middle + reach)}


def has_contour(analysis: Analysis, pair: Sequence[Axis]) -> bool:
    """Whether a tipping contour means anything on a map of these two keys."""
    others_held = analysis.spec.options.design == "grid" or len(analysis.spec.axes) == 2
    return analysis.tips and others_held and all(numeric(axis.labels) for axis in pair)


def heat_map(
    analysis: Analysis,
    column: str,
    pair: Sequence[Axis],
    rows: pd.DataFrame,
    title: str,
    axes: Axes,
) -> None:
    """The outcome over two keys, as tiles for a grid and dots for a sample, and where it tips."""
    axes.set_axis_off()
    axes.set_title(literal(title))
    grid, beside = analysis.spec.options.design == "grid", pair[1].labels
    named = [] if numeric(beside) and not grid else beside
    longest = max([MARGIN_DIGITS, *(len(shown(name, LETTERS_BESIDE)) for name in named)])
    width = 0.77 - (longest - MARGIN_DIGITS) / DIGITS_ACROSS
    axes, bar = axes.inset_axes((0.77 - width, 0, width, 1)), axes.inset_axes((0.8, 0, 0.04, 1))
    level = analysis.spec.options.level
    crosses = has_contour(analysis, pair) and rows["value"].min() < level < rows["value"].max()
    draw, label = (_tiles, _label_tiles) if grid else (_dots, _label_axis)
    drawn = draw(axes, pair, rows, column, level if crosses else None)
    for axis, which in zip(pair, "xy", strict=True):
        label(axes, axis, which, width)
    drawn.set(**_colours(analysis, column))
    axes.figure.colorbar(drawn, cax=bar, ticks=MaxNLocator(4)).outline.set_visible(False)


def _tiles(
    axes: Axes, pair: Sequence[Axis], rows: pd.DataFrame, column: str, level: float | None
) -> Any:
    """A tile a cell. All have one size, so that none is too thin to see or stands for more."""
    xs, ys = (np.sort(ordinal(axis.labels, axis.labels)) for axis in pair)
    x, y = (_places(axis, rows) for axis in pair)
    tiles = np.full((2, len(ys), len(xs)), np.nan)
    tiles[:, np.searchsorted(ys, y), np.searchsorted(xs, x)] = rows[[column, "value"]].T
    drawn = axes.imshow(tiles[0], origin="lower", aspect="auto", interpolation="none")
    axes.set_facecolor(_FAILED)
    if level is not None:
        axes.contour(tiles[1], levels=[level], **_CONTOUR)
    return drawn


def _label_tiles(axes: Axes, axis: Axis, which: str, width: float) -> None:
    """Round numbers along many evenly spaced values, and else the values themselves."""
    ruler = axes.xaxis if which == "x" else axes.yaxis
    ruler.set_label_text(literal(axis.key))
    labels: list[Any] = sorted(axis.labels) if numeric(axis.labels) else axis.labels
    if numeric(labels) and len(labels) > MOST_TICKS:
        log = getattr(axis, "log", False)
        scale: Any = np.log if log else np.asarray
        locator = LogLocator(numticks=MOST_TICKS) if log else _round_numbers(axis)
        ticks = [float(f"{tick:.12g}") for tick in locator.tick_values(labels[0], labels[-1])]
        ticks = [tick for tick in ticks if labels[0] <= tick <= labels[-1]]
        gaps = np.diff(scale(labels))
        if len(ticks) > 2 and np.allclose(gaps, gaps[0], atol=0):
            places = (scale(ticks) - scale(labels[0])) / gaps[0]
            ruler.set_ticks(places, [*map(_tick_text, ticks)])
            return
    _name_ticks(ruler, labels, width)


def _dots(
    axes: Axes, pair: Sequence[Axis], rows: pd.DataFrame, column: str, level: float | None
) -> Any:
    x, y = (_places(axis, rows) for axis in pair)
    size = np.clip(6000 / len(rows), 2, 25)
    rim = {"linewidths": size / 100, "edgecolors": GREY}
    drawn = axes.scatter(x, y, size, rows[column], rasterized=True, **rim)
    axes.use_sticky_edges = False  # or the contour would cut the outer dots in half
    # Triangles are made on ranks, so that neither key's scale distorts them.
    ranks = pd.DataFrame({"x": x, "y": y}).rank().to_numpy()
    if level is not None and np.linalg.matrix_rank(ranks - ranks[0]) == 2:
        mesh = Triangulation(x, y, Triangulation(*ranks.T).triangles)
        axes.tricontour(mesh, rows["value"], levels=[level], **_CONTOUR)
    return drawn


def bars(table: pd.DataFrame, axes: Axes) -> None:
    """Each key's indices, or its rank correlation, with 95% intervals where there are any."""
    axes.set_axis_off()
    axes, places = axes.inset_axes((0.2, 0, 0.8, 1)), np.arange(len(table))
    if "total" in table:
        for shift, column, colour in ((-0.2, "first_order", SERIES[5]), (0.2, "total", SERIES[0])):
            name = column.replace("_", " ").capitalize()
            errors = table.get(f"{column}_ci")
            axes.barh(places + shift, table[column], 0.38, xerr=errors, color=colour, label=name)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2)
        axes.set_xlabel("Share of the outcome's variance")
    elif "rank_correlation" not in table:
        axes.barh(places, table["first_order"], 0.6, color=SERIES[5])
        axes.set(xlim=(0, 1), xlabel="Share of the outcome's variance")
    else:
        values = table["rank_correlation"]
        errors = np.abs([values - table["low"], table["high"] - values])
        axes.barh(places, values, 0.6, xerr=errors, color=np.where(values > 0, POSITIVE, NEGATIVE))
        axes.set(xlim=(-1.02, 1.02), xlabel="Partial rank correlation")
        axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_yticks(places, [literal(shown(key, 30)) for key in table["key"]])
    axes.invert_yaxis()
