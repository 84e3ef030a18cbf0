"""One swept key: a list of values, or a range."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, create_model

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import check_limit
from swaysim.scenarios.sources import open_source
from swaysim.scenarios.sweeps.design.labels import Label, label
from swaysim.scenarios.values import Number, Value, Whole

Finite = Annotated[Number, Field(ge=-1e15, le=1e15)]
# Made by a call, since `from` is a Python keyword.
_RANGE_KEYS: dict[str, Any] = {
    "from": (Finite, ...),
    "to": (Finite, ...),
    "points": (Annotated[Whole, Field(ge=2)] | None, None),
    "step": (Annotated[Finite, Field(ge=1e-15)] | None, None),
    "log": (bool, False),
    "whole": (bool | None, None),
}
RangeTable: type[Value] = create_model("Range", __base__=Value, **_RANGE_KEYS)


@dataclass(frozen=True)
class Choices:
    """A key with a list of values, each under the label that `cells.csv` shows."""

    key: str
    values: Mapping[Label, Any] = field(repr=False)

    @classmethod
    def of(cls, key: str, values: Iterable[Any]) -> Choices:
        """Label the values. One that is given twice counts once."""
        opened = [open_source(value) if hasattr(value, "adj") else value for value in values]
        if not opened:
            raise SwaysimError("the list is empty.")
        return cls(key, {label(value): value for value in opened})

    @property
    def labels(self) -> list[Label]:
        """Every value's label."""
        return list(self.values)

    def at(self, units: Iterable[float]) -> list[Label]:
        """The values that lie these shares of the way along the list."""
        labels = self.labels
        return [labels[min(int(unit * len(labels)), len(labels) - 1)] for unit in units]

    def value(self, name: Label) -> Any:
        """What a label stands for."""
        return self.values[name]


@dataclass(frozen=True)
class Range:
    """A key that takes any number between two ends.

    Attributes:
        key: The scenario's key.
        start: `from`.
        stop: `to`, which is included.
        log: Whether values are even in their logarithm.
        whole: Whether values are whole numbers.
        points: The values that `points` or `step` call for. Empty if neither is given.
    """

    key: str
    start: float
    stop: float
    log: bool = False
    whole: bool = False
    points: tuple[float, ...] = ()

    @classmethod
    def of(cls, key: str, table: Mapping[str, Any], whole: bool) -> Range:
        """Check a table such as `{ from = 1, to = 4, points = 7 }`. `whole` is its default."""
        start, stop, points, step, log, given = dict(RangeTable.model_validate(table)).values()
        whole = whole if given is None else given
        if start == stop:
            raise SwaysimError("from and to are the same. For one value, write a list.")
        if log and min(start, stop) <= 0:
            raise SwaysimError("with log = true, from and to must be above 0.")
        if step and (points or log):
            raise SwaysimError("step goes with neither points nor log.")
        bare = cls(key, start, stop, log, whole)
        if step:
            points = int(abs(stop - start) / step + 1e-9) + 1
        check_limit("cells", points or 0, "Use fewer points.")
        if step:
            values = bare.tidy(start + np.arange(points) * step * np.sign(stop - start))
        else:
            values = bare.spaced(points) if points else []
        return cls(key, start, stop, log, whole, tuple(dict.fromkeys(values)))

    @property
    def labels(self) -> list[Label]:
        """The points, or else the two ends."""
        return list(self.points or self.spaced(2))

    def tidy(self, numbers: ArrayLike) -> list[float]:
        """Values as a person would type them: 0.3, and not 0.30000000000000004."""
        values = np.asarray(numbers, float).tolist()
        if self.whole:
            return list(map(round, values))
        dust = 0 if self.log else 1e-13 * max(abs(self.start), abs(self.stop))
        return [float(f"{value:.12g}") if abs(value) > dust else 0.0 for value in values]

    def spaced(self, points: int) -> list[float]:
        """Evenly spaced values, with both ends."""
        return self.tidy((np.geomspace if self.log else np.linspace)(self.start, self.stop, points))

    def at(self, units: Iterable[float]) -> list[float]:
        """The values that lie these shares of the way along the range, or along its points."""
        shares = np.fromiter(units, float)
        if self.points:
            return [self.points[int(share * len(self.points))] for share in shares]
        # Widened by half a unit, so that the two ends are as likely as the numbers between.
        pad = np.sign(self.stop - self.start) * (0.5 - 1e-9) * self.whole
        start, stop = self.start - pad, self.stop + pad
        return self.tidy(
            start * (stop / start) ** shares if self.log else start + (stop - start) * shares
        )

    def value(self, name: Label) -> Any:
        """A number stands for itself."""
        return name


Axis = Choices | Range
