"""The report of a sweep: what was found, then curves, maps and bars."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from swaysim.calibration.wording import counted
from swaysim.scenarios.sweeps.design.axes import Axis, Range
from swaysim.scenarios.sweeps.design.labels import numeric, setting, shown
from swaysim.scenarios.sweeps.design.search import dose_axis
from swaysim.scenarios.sweeps.result import Sweep
from swaysim.scenarios.sweeps.summary.findings import Analysis
from swaysim.scenarios.wording import rule_sentence, ties_sentence
from swaysim.viz.report.page import write_page
from swaysim.viz.report.section import Plot, Section, Table
from swaysim.viz.sweep import figures

MOST_MAPS = 6
MOST_ROWS = 30
_DESIGNS = {
    "grid": "A grid",
    "latin": "A Latin hypercube",
    "sobol": "A Sobol sample",
    "search": "A search",
}
_BANDS = "Lines are means, and bands hold 95% of the replicates."


def _by_detail(analysis: Analysis) -> list[Axis]:
    """The keys that vary: numbers before names, and else those with the most values first."""
    axes = [_with_results(analysis, position) for position in range(len(analysis.spec.axes))]
    varying = [axis for axis in axes if len(axis.labels) > 1]
    ranked = sorted(varying, key=lambda axis: (not numeric(axis.labels), -len(axis.labels)))
    return ranked or axes[:1]


def _with_results(analysis: Analysis, position: int) -> Axis:
    """An axis without the values at which every cell failed."""
    axis = analysis.spec.axes[position]
    found = {cell[position] for cell in analysis.outcomes["labels"]}
    if isinstance(axis, Range):
        return replace(axis, points=tuple(point for point in axis.points if point in found))
    return replace(axis, values={name: None for name in axis.values if name in found})


def _beside(analysis: Analysis, along: Axis) -> tuple[Axis | None, pd.DataFrame, str]:
    """The key that gets a curve for each value, the cells to draw, and where the rest are held."""
    others = [axis for axis in _by_detail(analysis) if axis.key != along.key]
    return next(iter(others), None), *_held(analysis, others[1:])


def _columns(analysis: Analysis) -> list[str]:
    return list(dict.fromkeys([analysis.column, "value"]))


def _held(analysis: Analysis, others: list[Axis]) -> tuple[pd.DataFrame, str]:
    """The cells in which these keys have their middle value, and a sentence that says so."""
    rows, middles = analysis.outcomes, {a.key: a.labels[len(a.labels) // 2] for a in others}
    for axis in others:
        rows = figures.having(rows, axis, middles[axis.key])
    return rows, f" Here {setting(middles)}." if others else ""


def _curves(analysis: Analysis) -> Section:
    axes, plots = _by_detail(analysis), []
    for number, along in enumerate(axes[:3], 1):
        by, rows, held = _beside(analysis, along)
        if number == 1 or len(along.labels) > 2 or not numeric(along.labels):
            panels = [
                partial(figures.curves, analysis, c, along, by, rows) for c in _columns(analysis)
            ]
            reading = f"The last step against {along.key}. {_BANDS}{held}"
            plots.append(Plot(f"sweep-response-{number}", reading, panels))
    return Section("Dose and response", plots)


def _map_reading(analysis: Analysis, pair: list[Axis], what: str) -> str:
    if not figures.has_contour(analysis, pair):
        return what
    level = analysis.spec.options.level
    values, words = analysis.outcomes["value"], analysis.words("value")
    if not values.min() < level < values.max():
        return f"{what} The {words} crosses {level:g} nowhere."
    return f"{what} The black line is the tipping contour, where the {words} is {level:g}."


def _grid_maps(analysis: Analysis) -> list[Section]:
    ranked = _by_detail(analysis)
    if len(ranked) < 2:
        return []
    pair = sorted(ranked[:2], key=lambda axis: analysis.spec.keys.index(axis.key))
    rows, held = _held(analysis, ranked[3:])
    draw = partial(partial, figures.heat_map, analysis)
    if len(ranked) == 2:
        titles = {column: analysis.words(column).capitalize() for column in _columns(analysis)}
        panels = [draw(column, pair, rows, title) for column, title in titles.items()]
        what = "Means over the replicates."
    else:
        third = ranked[2]
        panels = [
            draw(
                analysis.column, pair, figures.having(rows, third, name), setting({third.key: name})
            )
            for name in figures.spaced(third.labels, MOST_MAPS)
        ]
        what = f"The mean {analysis.words(analysis.column)}.{held}"
    return [Section("Heat map", [Plot("sweep-map", _map_reading(analysis, pair, what), panels)])]


def _sample(analysis: Analysis) -> list[Section]:
    axes, words = list(analysis.spec.axes), analysis.words(analysis.column)
    reading = f"Each dot is one cell's mean {words}. The other keys vary too, and spread them."
    panels: list[Any] = [partial(figures.scatter, analysis, axis) for axis in axes]
    sections = [Section("Dose and response", [Plot("sweep-response-1", reading, panels)])]
    if len(axes) > 1:
        what = "Each dot is a cell's mean." + " The other keys vary too." * (len(axes) > 2)
        table, reading = analysis.sensitivity, _map_reading(analysis, axes, what)
        if len(table):  # the two that matter most
            weights = table["total" if "total" in table else "first_order"]
            axes = [axes[at] for at in sorted(weights.nlargest(2).index)]
        draw = partial(partial, figures.heat_map, analysis)
        panels = [
            draw(column, axes[:2], analysis.outcomes, analysis.words(column).capitalize())
            for column in _columns(analysis)
        ]
        sections.append(Section("Heat map", [Plot("sweep-map", reading, panels)]))
    return sections


def _search(analysis: Analysis) -> Section:
    along = dose_axis(analysis.spec)
    by, rows, held = _beside(analysis, along)
    column = "value" if analysis.spec.options.effect is None else "effect"
    panel = partial(figures.doses, analysis, column, along, by, rows)
    reading = (
        f"The doses that were tried. {_BANDS} The dashed line is the target, and it is solid "
        f"over the doses at which the middle 95% of the replicates first reach it.{held}"
    )
    caption = (
        "The dose at which the mean gets there, with its 95% confidence interval between mc low "
        "and mc high. 2.5% of the replicates get there by low, and 97.5% by high. A dash: out of "
        "range."
    )
    table = _with_labels(analysis, analysis.doses)
    return Section("The dose", [Plot("sweep-dose", reading, [panel]), Table(caption, table)])


def _sensitivity(analysis: Analysis) -> list[Section]:
    table, words = analysis.sensitivity, analysis.words(analysis.column)
    if table.empty:
        return [Section("What matters most", left_out=analysis.left_out)] * bool(analysis.left_out)
    if "total" in table:
        panels = [table]
        reading = (
            f"Sobol's indices of the mean {words}. First order is what a key explains alone, and "
            "total adds its interactions. They hold for these values only."
        )
    else:
        panels = [table[["key", "first_order"]], table]
        reading = (
            f"Above, about how much of the mean {words} each key explains alone. Below, its rank "
            "correlation, once the others are allowed for. That misses a curve that turns back, "
            "and ranks names in the order of their list."
        )
    reading += " Lines are 95% intervals." * (analysis.spec.options.design != "grid")
    plot = Plot("sweep-sensitivity", reading, [partial(figures.bars, p) for p in panels], columns=1)
    return [Section("What matters most", [plot])]


def _with_labels(analysis: Analysis, table: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in analysis.spec.keys if key in table]
    return table.assign(**{key: table[key].map(shown) for key in keys})


def _cells(sweep: Sweep, analysis: Analysis) -> list[Section]:
    table, keys = sweep.cells, analysis.spec.keys
    sections = []
    if len(sweep.failed):
        failed = _with_labels(analysis, sweep.failed[["cell", *keys, "error"]].head(MOST_ROWS))
        caption = "cells.csv has every error. The same command tries these cells again."
        sections.append(Section("Cells that failed", [Table(caption, failed)]))
    if len(table) <= MOST_ROWS:
        rows = table.drop(columns="error").dropna(axis=1, how="all")
        sections.append(Section("Cells", [Table("As in cells.csv.", _with_labels(analysis, rows))]))
    return sections


def _about(sweep: Sweep, analysis: Analysis) -> str:
    spec, plan = analysis.spec, analysis.plan
    # Each is told only if none of the keys that it depends on is swept.
    sizes = {
        ("dataset",): counted(plan.dataset.n_users, "user"),
        ("steps", "dataset"): counted(plan.steps, "step"),
        ("replicates",): counted(plan.scenario.replicates, "replicate"),
        ("seed",): f"seed {plan.scenario.seed}",
    }
    fixed = ", ".join(text for keys, text in sizes.items() if not spec.sweeps(*keys))
    cells = sweep.cells["in_design"].sum() if "in_design" in sweep.cells else len(sweep.cells)
    sentences = [
        f"{_DESIGNS[spec.options.design]} over {', '.join(spec.keys)}: {counted(cells, 'cell')}.",
        fixed and f"{'Each' if cells > 1 else 'It'} has {fixed}.",
        cells > 1 and not spec.sweeps("seed") and "All use the same noise.",
        not spec.sweeps("rule", "dataset") and rule_sentence(plan),
        not spec.sweeps("ties", "follow_rate", "dataset") and ties_sentence(plan),
    ]
    return " ".join(text for text in sentences if text)


def write_report(sweep: Sweep, analysis: Analysis, folder: Path) -> None:
    """Write `report.html` and `figures/`."""
    design = analysis.spec.options.design
    if analysis.outcomes.empty:
        sections = []
    elif design == "search":
        sections = [_search(analysis)]
    elif design == "grid":
        sections = [*_grid_maps(analysis), _curves(analysis)]
    else:
        sections = _sample(analysis)
    sections += [*_sensitivity(analysis), *_cells(sweep, analysis)]
    title, about = analysis.spec.base.name, _about(sweep, analysis)
    write_page(folder, title, sweep.notices, sweep.findings, about, sections)
