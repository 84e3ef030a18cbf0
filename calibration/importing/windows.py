"""Half-open windows over a log.

Time is cut into slices at every window's start and end. Each retweet is counted once, in its
slice, however many windows overlap there.
"""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.data.network import Retweets
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import check_size
from swaysim.abm.threads import thread_map
from swaysim.calibration.reading.log import Log, Times
from swaysim.calibration.reading.times import DAY, HOUR, SECOND, spell

Length = str | float | timedelta
_UNITS = {
    "s|secs?|seconds?": SECOND,
    "mins?|minutes?": 60 * SECOND,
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
        spans: For each window, its first slice and the one after its last.
        slices: The directed counts of each slice.
        events: How many of the log's rows each window holds.
        late: How many rows lie in the last, partial window only.
        between: How many rows lie between windows, where the step is longer than the window.
    """

    timeline: Timeline
    spans: np.ndarray
    slices: list[csr_array]
    events: np.ndarray
    late: int
    between: int

    def __len__(self) -> int:
        return len(self.timeline)

    def counts(self, step: int) -> csr_array:
        """W for a window: how often each row's account retweeted each column's."""
        return _total(self.slices[slice(*self.spans[step])])

    def retweets(self, order: np.ndarray, others: np.ndarray) -> Retweets:
        """The counts as a dataset stores them, with the accounts numbered in this order."""
        rows = np.empty(len(order), np.int32)
        rows[order] = np.arange(len(order))
        offsets = np.cumsum([0, *(part.nnz for part in self.slices)], dtype=np.int64)
        source, target = np.empty((2, offsets[-1]), np.int32)
        for part, start, stop in zip(self.slices, offsets, offsets[1:], strict=False):
            source[start:stop] = np.repeat(rows, np.diff(part.indptr))
            target[start:stop] = rows[part.indices]
        weight = np.concatenate([part.data for part in self.slices])
        return Retweets(len(order), others, self.spans, offsets, source, target, weight)


def _total(parts: list[csr_array]) -> csr_array:
    half = len(parts) // 2
    return _total(parts[:half]) + _total(parts[half:]) if half else parts[0]


def cut_windows(log: Log, window: Length = "21d", step: Length = "7d") -> Windows:
    """Cut a log into windows. A last window that the log does not fill is dropped."""
    width, stride, times = parse_lengths(window, step)
    if times not in ("none", log.times):
        raise SwaysimError(
            f"--window {window} needs a log read with times='{times}', not '{log.times}'."
        )
    start, end = _extent(log, stride)
    if times == "none":
        width = stride = end - start
    dated = log.times == "dates"
    count = np.floor(round((end - start - width) / stride, 9)) + 1
    extent = f"The log runs from {spell(start, dated)} to {spell(log.time.max(), dated)}"
    if count < 1:
        raise SwaysimError(f"{extent}, which is shorter than one window. Lower --window {window}.")
    fix = f"{extent}. Raise --step, or cut it with --from and --until."
    check_size(len(log.accounts.ids), count, fix)
    starts = start + stride * np.arange(count)
    bounds = np.array([starts, starts + width])
    if not dated:
        bounds = np.where(np.abs(bounds) < 1e6, bounds.round(9), bounds)  # 3 × 0.1 is not 0.3
        bounds[0, 0] = start
    cuts, spans = np.unique(bounds.T, return_inverse=True)
    spans = spans.reshape(-1, 2).astype(np.int64)

    order, edges = _by_slice(log.time, cuts)
    covered = np.zeros(len(cuts) - 1, dtype=bool)
    for first, last in spans:
        covered[first:last] = True

    def count_slice(at: int) -> csr_array:
        rows = slice(edges[at], edges[at + 1] if covered[at] else edges[at])
        return log.counts(rows if order is None else order[rows])

    return Windows(
        Timeline(*(bounds.astype(np.int64).astype("datetime64[us]") if dated else bounds)),
        spans,
        list(thread_map(count_slice, range(len(covered)))),
        events=edges[spans[:, 1]] - edges[spans[:, 0]],
        late=int(len(log) - edges[-1]),
        between=int(np.diff(edges)[~covered].sum()),
    )


def _extent(log: Log, stride: float) -> tuple[float, float]:
    """From the first event's day or value to the end of the last event's."""
    first, last = log.time.min(), log.time.max()
    if log.times == "dates":
        return first // DAY * DAY, last // DAY * DAY + DAY
    # A value lasts as long as the finest spacing between values: years 2001 to 2003 are three.
    gaps = np.diff(np.unique(log.time))
    return first, last + min(gaps.min() if len(gaps) else 1, stride)


def _by_slice(time: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """An order that groups rows by slice (None if they are in it), and where each slice starts."""
    if (time[1:] >= time[:-1]).all():
        return None, np.searchsorted(time, cuts)
    pieces = np.array_split(time, 1 + len(time) // 1_000_000)
    slices = np.concatenate(
        list(
            thread_map(lambda part: np.searchsorted(cuts, part, "right").astype(np.uint16), pieces)
        )
    )
    return np.argsort(slices, kind="stable"), np.cumsum(np.bincount(slices, minlength=len(cuts)))[
        : len(cuts)
    ]
