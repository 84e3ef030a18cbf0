"""The panels of a sweep's report."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from swaysim.scenarios.sweeps.design.axes import Axis
from swaysim.scenarios.sweeps.summary.findings import Analysis, shown
from swaysim.scenarios.sweeps.summary.sensitivity import numeric, ordinal
from swaysim.viz.report.marks import band, log_x, zero_line
from swaysim.viz.style import GREY, INK, NEGATIVE, POSITIVE, SERIES, literal

MOST_CURVES = 6
MOST_POINTS = 2000  # more are drawn as pixels, which keeps the page small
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


def _label_axis(axes: Axes, axis: Axis, which: str = "x") -> None:
    ruler = axes.xaxis if which == "x" else axes.yaxis
    ruler.set_label_text(literal(axis.key))
    if not numeric(axis.labels):
        names = spaced(axis.labels, 6)
        room = 44 // len(names) if which == "x" else 8
        ruler.set_ticks(ordinal(axis.labels, names), [literal(shown(n, room)) for n in names])
    elif not getattr(axis, "log", False):
        whole = all(isinstance(name, int) for name in axis.labels)
        ruler.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))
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
    axes, bar = axes.inset_axes((0, 0, 0.77, 1)), axes.inset_axes((0.8, 0, 0.04, 1))
    x, y = (_places(axis, rows) for axis in pair)
    level, colours = analysis.spec.options.level, _colours(analysis, column)
    crosses = has_contour(analysis, pair) and rows["value"].min() < level < rows["value"].max()
    line: dict[str, Any] = {"levels": [level], "colors": INK, "linewidths": 1.3, "linestyles": "-"}
    if analysis.spec.options.design == "grid":
        xs, ys = (np.sort(ordinal(axis.labels, axis.labels)) for axis in pair)
        tiles = np.full((2, len(ys), len(xs)), np.nan)
        tiles[:, np.searchsorted(ys, y), np.searchsorted(xs, x)] = rows[[column, "value"]].T
        edges = map(_edges, pair, (xs, ys))
        drawn: Any = axes.pcolormesh(*edges, tiles[0], rasterized=True, **colours)
        axes.set_facecolor("#BBBBBB")  # shows where a cell failed
        if crosses:
            axes.contour(xs, ys, tiles[1], **line)
    else:
        size = np.clip(6000 / len(rows), 2, 25)
        drawn = axes.scatter(
            x,
            y,
            size,
            rows[column],
            linewidths=size / 100,
            edgecolors=GREY,
            rasterized=True,
            **colours,
        )
        # Triangles are made on ranks, so that neither key's scale distorts them.
        ranks = pd.DataFrame({"x": x, "y": y}).rank().to_numpy()
        on_a_plane = np.linalg.matrix_rank(ranks - ranks[0]) == 2
        if crosses and on_a_plane:
            from matplotlib.tri import Triangulation

            mesh = Triangulation(*ranks.T)
            axes.tricontour(Triangulation(x, y, mesh.triangles), rows["value"], **line)
    _label_axis(axes, pair[0])
    _label_axis(axes, pair[1], "y")
    axes.figure.colorbar(drawn, cax=bar, ticks=MaxNLocator(4)).outline.set_visible(False)


def _edges(axis: Axis, centres: np.ndarray) -> np.ndarray:
    """Where tiles meet: halfway between values, on the axis's own scale."""
    log = getattr(axis, "log", False)
    padded = np.pad(np.log(centres) if log else centres, 1, "reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    return np.exp(edges) if log else edges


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
    else:
        values = table["rank_correlation"]
        errors = np.abs([values - table["low"], table["high"] - values])
        axes.barh(places, values, 0.6, xerr=errors, color=np.where(values > 0, POSITIVE, NEGATIVE))
        axes.set(xlim=(-1.02, 1.02), xlabel="Partial rank correlation")
        axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_yticks(places, [literal(shown(key, 30)) for key in table["key"]])
    axes.invert_yaxis()
