"""The regular grid of steps under a panel's times. A missing period is an empty step."""

from dataclasses import dataclass

import numpy as np

from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.times import DAY, spell

_MOSTLY_EMPTY = 5  # steps for each one that has rows


@dataclass(frozen=True)
class Grid:
    """Evenly spaced times.

    Attributes:
        unit: `number`, `moment` (microseconds) or `month`. Months and years differ in length, so
            they are counted on the calendar.
        first: The first step's time, in that unit.
        spacing: The distance between steps.
        steps: How many there are.
    """

    unit: str
    first: float
    spacing: float
    steps: int

    def step_of(self, times: np.ndarray) -> np.ndarray:
        """The step whose period holds each time, or -1."""
        counts = _months(times) if self.unit == "month" else times
        steps = np.floor(np.round((counts - self.first) / self.spacing, 9))
        return np.where((steps >= 0) & (steps < self.steps), steps, -1).astype(np.int64)

    def timeline(self) -> Timeline:
        """Each step's period."""
        edges = self.first + self.spacing * np.arange(self.steps + 1)
        if self.unit != "number":
            kind = "datetime64[M]" if self.unit == "month" else "datetime64[us]"
            edges = edges.astype(np.int64).astype(kind).astype("datetime64[us]")
        return Timeline(edges[:-1].copy(), edges[1:].copy())


def _months(moments: np.ndarray) -> np.ndarray:
    return moments.astype(np.int64).astype("datetime64[us]").astype("datetime64[M]").astype(float)


def find_grid(times: np.ndarray, dated: bool, numbered: bool, file: str) -> Grid:
    """The coarsest grid that holds every time. If times are `numbered` steps, it has spacing 1."""
    times = counts = np.unique(times)
    unit, least = "number", 1.0
    if dated:
        unit, least = "moment", DAY
        days = np.round((times - times[0]) / DAY)
        if len(times) > 1 and np.diff(times).min() >= 28 * DAY - DAY / 12 and np.any(days % 7):
            unit, least, counts = "month", 1.0, _months(times)
        elif (
            np.abs(times - times[0] - days * DAY).max()
            <= DAY / 24
            < np.diff(times).min(initial=DAY)
        ):
            # Local midnight moves by an hour in summer.
            counts = times.min() + (times - times[0] - days * DAY).min() + days * DAY
    # In whole ticks, so that 0.1, 0.2 and 0.4 have the spacing 0.1.
    scale = 1.0 if np.all(counts % 1 == 0) else 1e6
    ticks = np.round((counts - counts[0]) * scale)
    spacing = np.gcd.reduce(np.minimum(ticks, 2.0**62).astype(np.int64)) / scale or least
    if numbered and scale == 1 and not dated:
        spacing = 1.0
    steps = round((counts[-1] - counts[0]) / spacing) + 1
    if steps > _MOSTLY_EMPTY * len(times) + 10:
        gaps = np.diff(times)
        close, far = (
            f"{spell(times[at], dated)} to {spell(times[at + 1], dated)}"
            for at in (gaps.argmin(), gaps.argmax())
        )
        raise SwaysimError(
            f"The {len(times):,} times in {file} lie on no regular grid: the gaps run from "
            f"{close} up to {far}. Correct a stray time, or number the waves 0, 1, 2, ..."
        )
    return Grid(unit, float(counts[0]), float(spacing), steps)
