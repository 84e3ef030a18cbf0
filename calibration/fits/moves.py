"""Moves of the continuous opinion from one step to the next, and the bins they start in."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import once_per_dataset
from swaysim.abm.errors import SwaysimError, Unsupported

MIN_COUNT = 30  # a bin with fewer transitions is not used by itself
MAX_BINS = 1000
COARSE = 20  # a scale with more values than this in a bin counts as continuous


@dataclass(frozen=True, eq=False)
class Moves:
    """Every pair (x at t, x at t + 1) of a user who is no anchor, in order of step.

    Attributes:
        known: Steps with a successor × users: who moves.
        user: Each move's user.
        x: Where it starts.
        after: Where it ends.
    """

    known: np.ndarray
    user: np.ndarray
    x: np.ndarray
    after: np.ndarray


def thinned(values: np.ndarray, most: int = 100_000) -> np.ndarray:
    """Evenly spaced entries, enough for a quantile."""
    return values[:: 1 + len(values) // most]


@once_per_dataset
def moves(dataset: Dataset) -> Moves:
    """The moves of a dataset whose opinions are more than spins."""
    present = ~np.isnan(dataset.x) & (dataset.anchors == 0)
    known = present[:-1] & present[1:]
    x, after = dataset.x[:-1][known], dataset.x[1:][known]
    if len(x) < 2 * MIN_COUNT:
        raise Unsupported(f"D-MODD needs {2 * MIN_COUNT} transitions, and there are {len(x)}.")
    if all(((part == part.min()) | (part == part.max())).all() for part in (thinned(x), x)):
        raise Unsupported("The opinions take two values at most, and D-MODD needs a scale.")
    if np.array_equal(x, after):
        raise Unsupported("No opinion ever moves, so there is no drift or diffusion to measure.")
    user = np.broadcast_to(np.arange(dataset.n_users, dtype=np.int32), known.shape)[known]
    return Moves(known, user, x, after)


def check_width(width: float) -> None:
    """Refuse a width that no bin can have."""
    if not (isinstance(width, Real) and 0 < width < np.inf):
        raise SwaysimError(f"The bin width must be a positive number, not {width!r}.")


@dataclass(frozen=True)
class Grid:
    """Bins of equal width, with an edge at 0. The outer two also take the outliers beyond them.

    On a scale such as −3 to 3, the edges lie halfway between its values.

    Attributes:
        width: The width of a bin.
        first: The left edge of the first bin, in widths.
        size: How many bins there are.
    """

    width: float
    first: float
    size: int

    @classmethod
    def over(cls, x: np.ndarray, width: float | None = None) -> Grid:
        """Bins over some opinions: by default, 8 to 32 over their bulk, of a round width."""
        low, high = np.quantile(thinned(x), [0.001, 0.999])
        span = high - low or np.ptp(x)
        values = np.unique(thinned(x))
        spacing = float(f"{np.diff(values).min():.12g}") if len(values) > 1 else 0.0
        if width is None:
            wanted = span / np.clip(len(x) ** (1 / 3), 8, 32)
            choices = 10 ** np.floor(np.log10(wanted)) * np.array([1, 2, 2.5, 5, 10])
            width = float(choices[np.abs(np.log(choices / wanted)).argmin()])
            if width <= COARSE * spacing:  # so that every bin holds as many of the scale's values
                width = float(f"{spacing * np.ceil(width / spacing - 1e-9):.12g}")
        check_width(width)
        # With values on the edges, a continuous model would seem to be off by half a value.
        on_edges = (
            width <= COARSE * spacing and (abs((values / spacing + 0.5) % 1 - 0.5) < 0.1).all()
        )
        shift = min(spacing / width, 1) / 2 if on_edges else 0
        ends = np.array([max(x.min(), low - span / 2), min(x.max(), high + span / 2)])
        if np.ptp(ends) > width * MAX_BINS:
            raise SwaysimError(
                f"A bin width of {width:g} gives more than {MAX_BINS:,} bins between "
                f"{ends[0]:.3g} and {ends[1]:.3g}. Choose a wider one."
            )
        first, last = map(int, np.floor(ends / width + shift + 1e-9))
        return cls(width, first - shift, last - first + 1)

    @property
    def edges(self) -> np.ndarray:
        """The edges of the bins, one more than there are bins."""
        return (self.first + np.arange(self.size + 1)) * self.width

    @property
    def centres(self) -> np.ndarray:
        """The middle of each bin."""
        return self.edges[:-1] + self.width / 2

    def index(self, x: np.ndarray) -> np.ndarray:
        """Each opinion's bin, or `size` where it is unknown."""
        # The nudge keeps 0.3 in [0.3, 0.4), although 0.3 / 0.1 is just under 3.
        place = x / self.width
        place += 1e-9 - self.first
        np.clip(place, 0, self.size - 1, out=place)
        return np.fmin(place, self.size, out=place).astype(np.int16)


class Bins(NamedTuple):
    """A grid over a dataset's moves, the bin that each starts in, and how many start in each."""

    grid: Grid
    start: np.ndarray
    counts: np.ndarray


@once_per_dataset
def move_bins(dataset: Dataset, width: float | None) -> Bins:
    """The bins of x that the fit and every analysis share."""
    x = moves(dataset).x
    grid = Grid.over(x, width)
    start = grid.index(x)
    return Bins(grid, start, np.bincount(start, minlength=grid.size))


def pool_thin_bins(counts: np.ndarray) -> np.ndarray:
    """Number the usable bins, pooling runs of thin ones. Those left over get -1."""
    pooled, usable = np.full(len(counts), -1), 0
    run: list[int] = []
    for index in np.flatnonzero(counts).tolist():
        run = [index] if counts[index] >= MIN_COUNT else [*run, index]
        if counts[run].sum() >= MIN_COUNT:
            pooled[run], run, usable = usable, [], usable + 1
    if usable < 2:
        raise Unsupported(f"Fewer than two bins of x hold {MIN_COUNT} transitions.")
    return pooled


def nearest_usable(pooled: np.ndarray) -> np.ndarray:
    """`pool_thin_bins`' numbers, with each bin that is left over given to its nearest."""
    usable = np.flatnonzero(pooled >= 0)
    return pooled[usable[np.abs(np.arange(len(pooled))[:, None] - usable).argmin(axis=1)]]
