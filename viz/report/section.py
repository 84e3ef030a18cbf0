"""The parts of a report, as plain values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes


@dataclass(frozen=True)
class Plot:
    """A figure, saved as `figures/NAME.svg` and `.png`, and shown in the report.

    Attributes:
        name: The files' name.
        reading: One line that says what the figure shows in this data.
        panels: Each draws on one Axes, and labels it. The report lays them out in rows.
        columns: How many panels stand side by side.
    """

    name: str
    reading: str
    panels: Sequence[Callable[[Axes], None]]
    columns: int = 2


@dataclass(frozen=True)
class Table:
    """A table to show. Numbers are formatted for the page, and a missing value is a dash."""

    caption: str
    frame: pd.DataFrame


@dataclass(frozen=True)
class Section:
    """A heading with paragraphs, plots and tables in order, or the reason why it is left out."""

    title: str
    parts: Sequence[str | Plot | Table] = ()
    left_out: str | None = None
