"""The regular grid of steps under a panel's times. A missing period is an empty step."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.times import DAY, HOUR, MINUTE, spell

_MOSTLY_EMPTY = 5  # steps for each one that has rows
_ROUNDING = 0.05  # of a step


@dataclass(frozen=True)
class Grid:
    """Evenly spaced times.

    Attributes:
        unit: `number`, `moment` (microseconds) or `month`. Months and years differ in length, so
            they are counted on the calendar.
        first: The first step's time, in that unit.
        spacing: The distance between steps.
        steps: How many there are.
        slack: By what share of a step a time may fall short of it.
    """

    unit: str
    first: float
    spacing: float
    steps: int
    slack: float = 1e-9

    def step_of(self, times: np.ndarray) -> np.ndarray:
        """The step whose period holds each time, or -1."""
        counts = _months(times) if self.unit == "month" else times
        steps = (counts - self.first) / self.spacing + self.slack
        steps[~((steps >= 0) & (steps < self.steps))] = -1
        return steps.astype(np.int32)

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
    times = np.unique(times)
    if dated:
        grid = _calendar_grid(times)
    elif np.any(times % 1):
        grid = _decimal_grid(times)
    else:
        grid = _whole_grid("number", times, 1 if numbered else None)
    if grid.steps > _MOSTLY_EMPTY * len(times) + 10:
        gaps = np.diff(times)
        close, far = (
            f"{spell(times[at], dated)} to {spell(times[at + 1], dated)}"
            for at in (gaps.argmin(), gaps.argmax())
        )
        raise SwaysimError(
            f"The {len(times):,} times in {file} lie on no regular grid: the gaps run from "
            f"{close} up to {far}. Correct a stray time, or number the waves 0, 1, 2, ..."
        )
    return grid


def _whole_grid(unit: str, counts: np.ndarray, spacing: float | None = None) -> Grid:
    offsets = np.minimum(counts - counts[0], 2.0**62).astype(np.int64)
    spacing = spacing or float(np.gcd.reduce(offsets)) or (DAY if unit == "moment" else 1)
    slack = 0 if unit == "moment" else Grid.slack  # a day's last microsecond is still that day
    return Grid(unit, float(counts[0]), spacing, round(offsets[-1] / spacing) + 1, slack)


def _decimal_grid(times: np.ndarray) -> Grid:
    """Times such as 0.1, 0.2 and 0.4, or rounded ones such as 2020.083 for February."""
    gaps = np.diff(times)
    if len(gaps) and (steps := np.round(gaps / gaps.min()).sum()):
        spacing = (times[-1] - times[0]) / steps
        if np.abs(((times - times[0]) / spacing + 0.5) % 1 - 0.5).max() < _ROUNDING:
            return Grid("number", float(times[0]), float(spacing), int(steps) + 1, _ROUNDING)
    ticks = _whole_grid("number", np.round((times - times[0]) * 1e6))
    return Grid("number", float(times[0]), ticks.spacing / 1e6 if len(gaps) else 1, ticks.steps)


def _calendar_grid(times: np.ndarray) -> Grid:
    months, days = _months(times), np.round((times - times[0]) / DAY)
    dates = pd.to_datetime(times.astype(np.int64), unit="us").day.to_numpy()
    monthly = len(times) > 1 and np.diff(days).min() >= 28 and np.diff(months).min() > 0
    ends = np.all(_months(times + 2 * DAY) > months)
    # Waves every 4 weeks or 30 days drift through the month.
    if monthly and (ends or np.ptp(dates) == 0 or np.gcd.reduce(days.astype(np.int64)) < 7):
        grid = _whole_grid("month", months)
        # pandas names a quarter or a year by its last day.
        closing = ends and grid.spacing in (3, 6, 12) and (grid.first + 1) % grid.spacing == 0
        return replace(grid, first=grid.first - closing * (grid.spacing - 1))
    if np.all(times % DAY >= DAY - MINUTE) and np.all(np.diff(days) > 0):  # 23:59 ends a period
        grid = _whole_grid("moment", np.ceil(times / DAY) * DAY)
        return replace(grid, first=grid.first - grid.spacing)
    shifts = times - times[0] - days * DAY
    if np.abs(shifts).max() <= HOUR and np.all(np.diff(days) > 0):
        times = times[0] + shifts.min() + days * DAY  # local midnight moves by an hour in summer
    return _whole_grid("moment", times)
