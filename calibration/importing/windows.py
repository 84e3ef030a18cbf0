"""Half-open windows over a log.

Time is cut into slices at every window's start and end. Each retweet is counted once, in its
slice, however many windows overlap there.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array

from swaysim.abm.compiling import compiled
from swaysim.abm.data.network import Retweets
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import check_size
from swaysim.abm.threads import thread_map
from swaysim.calibration.importing.pairs import Pairs, keys_by_slice
from swaysim.calibration.reading.log import Log, Times
from swaysim.calibration.reading.times import DAY, HOUR, MINUTE, SECOND, spell

Length = str | float | timedelta
_ROWS_FOR_THREADS = 300_000
_SILENT_YEARS = 10
_UNITS = {
    "s|secs?|seconds?": SECOND,
    "mins?|minutes?": MINUTE,
    "h|hours?": HOUR,
    "d|days?": DAY,
    "w|weeks?": 7 * DAY,
}


def parse_lengths(window: Length, step: Length) -> tuple[float, float, Times]:
    """A window and a step in the log's own measure, and the kind of time that they imply."""
    if str(window).strip().lower() == "all":
        return np.inf, np.inf, "none"
    (width, dated), (stride, also_dated) = _length(window, "--window"), _length(step, "--step")
    if dated != also_dated:
        raise SwaysimError(
            f"--window {window} and --step {step} must both have a unit, as in 21d, or both be "
            "plain numbers."
        )
    return width, stride, "dates" if dated else "numbers"


def length_text(length: Length) -> str:
    """A length as the command line would spell it."""
    return f"{length.total_seconds():.15g}s" if isinstance(length, timedelta) else str(length)


def _length(value: Length, flag: str) -> tuple[float, bool]:
    text = length_text(value)
    if parts := re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?) ?([a-z]*)", text.strip().lower()):
        number, unit = float(parts[1]), parts[2]
        size = next((size for names, size in _UNITS.items() if re.fullmatch(names, unit)), None)
        if not unit and 1e-9 <= number < np.inf:
            return number, False
        if size and 1 <= number * size < np.inf:
            return float(round(number * size)), True
    raise SwaysimError(
        f"{flag} must be a length above zero such as 7d, 2w, 12h, 30min or 90s, or a plain "
        f"number, not '{value}'."
    )


@dataclass(frozen=True, eq=False)
class Windows:
    """A log, cut into windows.

    Attributes:
        timeline: When each window starts and ends.
        accounts: How many accounts the log has.
        spans: For each window, its first slice and the one after its last.
        slices: The directed counts of each slice.
        events: How many of the log's rows each window holds.
        late: How many rows lie in the last, partial window only.
        between: How many rows lie between windows, where the step is longer than the window.
    """

    timeline: Timeline
    accounts: int
    spans: np.ndarray
    slices: tuple[Pairs, ...]
    events: np.ndarray
    late: int
    between: int

    def __len__(self) -> int:
        return len(self.timeline)

    def counts(self, step: int) -> csr_array:
        """W for a window: how often each row's account retweeted each column's."""
        pairs = total(self.slices[slice(*self.spans[step])])
        return coo_array((pairs.weights, pairs.ends()), shape=(self.accounts,) * 2).tocsr()

    def retweets(self, order: np.ndarray, others: np.ndarray) -> Retweets:
        """The counts as a dataset stores them, with the accounts numbered in this order."""
        rows = np.empty(len(order), np.int32)
        rows[order] = np.arange(len(order))
        offsets = np.cumsum([0, *map(len, self.slices)], dtype=np.int64)
        source, target = np.empty((2, offsets[-1]), np.int32)
        for part, (start, stop) in zip(self.slices, pairwise(offsets), strict=True):
            source[start:stop], target[start:stop] = map(rows.take, part.ends())
        weight = np.concatenate([part.weights for part in self.slices])
        return Retweets(len(order), others, self.spans, offsets, source, target, weight)


def spread[Out](work: Callable[[int], Out], count: int, rows: int) -> Iterator[Out]:
    """`work` for each of `count` windows or slices, on threads if there are rows enough."""
    return (thread_map if rows > _ROWS_FOR_THREADS else map)(work, range(count))


def total(parts: Sequence[Pairs]) -> Pairs:
    """The sum of some slices."""
    half = len(parts) // 2
    return total(parts[:half]) + total(parts[half:]) if half else parts[0]


def cut_windows(log: Log, window: Length = "21d", step: Length = "7d") -> Windows:
    """Cut a log into windows. A last window that the log does not fill is dropped."""
    width, stride, times = parse_lengths(window, step)
    if times not in ("none", log.times):
        raise SwaysimError(
            f"--window {window} needs a log read with times='{times}', not '{log.times}'."
        )
    dated, bounds = log.times == "dates", _bounds(log, width, stride, window)
    cuts, spans = np.unique(bounds.T, return_inverse=True)
    spans = spans.reshape(-1, 2).astype(np.int64)
    if (spans[:, 0] == spans[:, 1]).any():
        raise SwaysimError(f"--window {window} is too short to tell apart in times this large.")

    slices, edges = _slices_of(log.time, cuts)
    _refuse_long_silence(cuts, edges, dated)
    keys = keys_by_slice(log.source, log.target, slices, edges)
    weights = None if log.weight is None else log.weight[np.argsort(slices, kind="stable")]
    covered = np.zeros(len(cuts) - 1, dtype=bool)
    for first, last in spans:
        covered[first:last] = True

    def count_slice(at: int) -> Pairs:
        rows = slice(edges[at], edges[at + 1] if covered[at] else edges[at])
        return Pairs.count(keys[rows], None if weights is None else weights[rows])

    return Windows(
        Timeline(*(bounds.astype(np.int64).astype("datetime64[us]") if dated else bounds)),
        len(log.accounts.ids),
        spans,
        tuple(spread(count_slice, len(covered), len(log))),
        events=edges[spans[:, 1]] - edges[spans[:, 0]],
        late=int(len(log) - edges[-1]),
        between=int(np.diff(edges)[~covered].sum()),
    )


def _bounds(log: Log, width: float, stride: float, window: Length) -> np.ndarray:
    """Each window's start and end, 2 × windows."""
    (start, end), dated = _extent(log, stride), log.times == "dates"
    if np.isinf(width):
        width = stride = end - start
    count = np.floor(round(float(end - start - width) / stride, 9)) + 1
    extent = f"The log runs from {spell(start, dated)} to {spell(log.time.max(), dated)}"
    if count < 1:
        raise SwaysimError(f"{extent}, which is shorter than one window. Lower --window {window}.")
    fix = f"{extent}. Raise --step, or cut it with --from and --until."
    if not dated:
        fix += " If these are Unix times, give --window and --step a unit, as in 7d."
    check_size(len(log.accounts.ids), count, fix)
    starts = start + stride * np.arange(count)
    bounds = np.array([starts, starts + width])
    if not dated:
        bounds = np.where(np.abs(bounds) < 1e6, bounds.round(9), bounds)  # 3 × 0.1 is not 0.3
        bounds[0, 0] = start
    return bounds


def _refuse_long_silence(cuts: np.ndarray, edges: np.ndarray, dated: bool) -> None:
    """Placeholder dates, too many to pass for strays, would make decades of empty windows."""
    active = cuts[np.append(np.diff(edges) > 0, True)]
    gaps = np.diff(active, prepend=cuts[0])
    if dated and gaps.max() > _SILENT_YEARS * 366 * DAY and len(active) < len(cuts) / 5:
        after = active[gaps.argmax()]
        raise SwaysimError(
            f"The log has nothing between about {spell(after - gaps.max())} and {spell(after)}, "
            "so some of its times look like placeholders. Cut them off with --from or --until."
        )


def _extent(log: Log, stride: float) -> tuple[float, float]:
    """From the first event's day or value to the end of the last event's."""
    first, last = log.time.min(), log.time.max()
    if log.times == "dates":
        return first // DAY * DAY, last // DAY * DAY + DAY
    # A value lasts as long as the finest spacing between values: years 2001 to 2003 are three.
    gaps = np.diff(np.unique(log.time))
    return first, last + min(gaps.min() if len(gaps) else 1, stride)


@compiled
def _slices_of(time: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last cut at or before each time, and how many times lie before each cut."""
    slices, sizes = np.empty(len(time), np.uint16), np.zeros(len(cuts) + 1, np.int64)
    last = len(cuts) - 1
    rate = last / (cuts[last] - cuts[0])
    for row in range(len(time)):
        at = int(min((time[row] - cuts[0]) * rate, last))  # cuts are about evenly spaced
        while at and time[row] < cuts[at]:
            at -= 1
        while at < last and time[row] >= cuts[at + 1]:
            at += 1
        slices[row] = at
        sizes[at + 1] += 1
    for at in range(last):
        sizes[at + 1] += sizes[at]
    return slices, sizes[:-1]
