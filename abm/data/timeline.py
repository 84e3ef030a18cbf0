"""When each step starts and ends."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime
from fractions import Fraction
from typing import Any

import numpy as np

from swaysim.abm.errors import SwaysimError

When = int | str | datetime | date


@dataclass(frozen=True, eq=False)
class Timeline:
    """Half-open periods, one a step: `datetime64` in UTC, or floats where time is a plain number.

    Attributes:
        starts: When each step starts, rising.
        ends: When each ends. Windows of a log may overlap.
    """

    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def numbered(cls, steps: int) -> Timeline:
        """Steps 0, 1, 2, ... with no calendar."""
        starts = np.arange(steps, dtype=float)
        return cls(starts, starts + 1)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def dated(self) -> bool:
        """Whether times are dates."""
        return self.starts.dtype.kind == "M"

    def label(self, step: int) -> str:
        """A step's start as text, such as `2010-09-14` or `1946`."""
        if self.dated:
            return str(np.datetime_as_string(self.starts[step], unit="auto"))
        return np.format_float_positional(self.starts[step], precision=9, trim="-")

    @property
    def _spacing(self) -> Any:
        return self.starts[-1] - self.starts[-2] if len(self) > 1 else self.ends[0] - self.starts[0]

    def resized(self, steps: int) -> Timeline:
        """The first `steps` steps, continued at the last spacing if there are too few."""
        if steps <= len(self):
            return Timeline(self.starts[:steps], self.ends[:steps])
        later = np.arange(1, steps - len(self) + 1) * self._spacing
        return Timeline(
            np.concatenate([self.starts, self.starts[-1] + later]),
            np.concatenate([self.ends, self.ends[-1] + later]),
        )

    def step_of(self, when: When) -> int:
        """A step number as it is, or the first step that starts at or after a date or time.

        Where time is a plain number, such as a year, give it as text: `"1990"`. Past the last
        step, steps go on at the last spacing.
        """
        if isinstance(when, int):
            return when
        time = self.time_of(when)
        if time < self.starts[0]:
            raise SwaysimError(f"{when} is before the data, which starts at {self.label(0)}.")
        if time > self.starts[-1]:
            return len(self) - 1 + math.ceil((time - self.starts[-1]) / self._spacing)
        return int(np.searchsorted(self.starts, time))

    def time_of(self, when: str | date) -> np.datetime64 | float:
        """A date, or a plain time as text, in the type of `starts`."""
        try:
            if not self.dated:
                return float(Fraction(str(when)))  # refuses nan and inf
            moment = datetime.fromisoformat(str(when))
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
        except ValueError, ArithmeticError:
            raise SwaysimError(
                f"'{when}' is not a step number or a time such as \"{self.label(0)}\"."
            ) from None
        return np.datetime64(moment)
