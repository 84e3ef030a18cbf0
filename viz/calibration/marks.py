"""Marks and table cells that several sections share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from swaysim.viz.style import literal


def lines_by_model(
    axes: Axes, table: pd.DataFrame, x: str, y: str, colours: Mapping[str, str], style: str = "-"
) -> None:
    """A labelled line for each of these models' rows."""
    for model, colour in colours.items():
        part = table[table.model == model]
        axes.plot(part[x], part[y], style, color=colour, label=literal(model))


def legend_above(axes: Axes, **layout: Any) -> None:
    """A panel's own legend, in the place of its title."""
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, **layout)


def intervals(table: pd.DataFrame, column: str, form: str = ".2f") -> pd.Series:
    """Each row's value with its `low` and `high`, as `0.50 [0.31, 0.65]`, where it has one."""
    known = table[[column, "low", "high"]].dropna()
    cell = f"{{:z{form}}}\xa0[{{:z{form}}},\xa0{{:z{form}}}]"
    return pd.Series([cell.format(*row) for row in known.to_numpy()], known.index, object)
