"""What only a whole time column can tell: whether the day comes first, and what is a stray."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import matches
from swaysim.calibration.reading.faults import Faults, quote
from swaysim.calibration.reading.numbers import plain_numbers, read_numbers
from swaysim.calibration.reading.times import DAY, read_moments

ORDERS = ("day-first", "month-first")
OTHER_ORDER = "its day and month are not in the order of the other dates"
STRAY = "the time {} is far from all the others"
_ROUNDED = r"^\d[.,]\d{1,5}[eE]\+\d\d$"
_MOMENT = re.compile(r":|\d{9}")  # a clock, or a Unix time
_PERIOD = r"\d{4}\W?[A-Z]*\d{0,2}|(\D+|[A-Z]?\d\d?\W)\d{4}"


@dataclass
class Clock:
    """Reads the time columns of blocks that belong together.

    Attributes:
        dated: Whether times are dates. If not, they are plain numbers.
        dates: `day-first` or `month-first`. None lets the dates decide, where they can.
        hint: What to suggest if times are not of this kind.
        needed: Whether every row must have a time. If not, one that is no date is 0.
        settled: The order that `settle` last found, if it had to find one.
    """

    dated: bool
    dates: str | None = None
    hint: str = ""
    needed: bool = True
    settled: str | None = None
    _unclear: list[tuple[Faults, int, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.dates not in (None, *ORDERS):
            raise SwaysimError(f"--dates cannot be '{self.dates}'. {suggest(self.dates, ORDERS)}")

    def read(self, block: Block, usable: np.ndarray) -> dict[str, np.ndarray]:
        """Each row's `time`, and `month_first` if that reading differs. See `settle`.

        Clears `usable` where there is no reading.
        """
        cells = block.columns["time"]
        if not self.needed:
            return {"time": np.nan_to_num(np.fmax.reduce(self._moments(cells)))}
        readings = self._moments(cells) if self.dated else read_numbers(block, "time")[None]
        # A spreadsheet rounds a whole column, so its first cells tell.
        if self.dated and cells.type == pa.string() and matches(cells[:20], _ROUNDED).any():
            reason = "the time {} was rounded; export it with all its digits"
            block.reject(matches(cells, _ROUNDED), usable, "time", reason)
        unread = ~np.isfinite(readings).any(axis=0)
        kind = f"a {self.dates or 'known'} date or a Unix time" if self.dated else "a plain number"
        if np.count_nonzero(unread) > len(unread) / 2:
            block.faults.hint = self.hint
        block.reject(unread, usable, "time", f"the time {{}} is not {kind}")
        if len(readings) == 2:
            row = np.argmax(np.abs(readings[0] - readings[1]) > 0)
            self._unclear.append((block.faults, block.lines[row], quote(cells[row].as_py())))
        return dict(zip(("time", "month_first"), readings, strict=False))

    def settle(
        self,
        files: Mapping[int, Faults],
        time: np.ndarray,
        month_first: np.ndarray | None = None,
    ) -> np.ndarray:
        """The times in the order that more of a file's dates allow, and NaN for one that does not.

        `files` go by their first row. `month_first` is infinite for rows that had one reading.
        """
        if month_first is None:
            return time
        readings = np.array([time, np.where(np.isinf(month_first), time, month_first)])
        parts = np.split(readings, [*files][1:], axis=1)
        own = [_order(part) for part in parts]
        shown = {order for order in own if order is not None}
        for faults, part, order in zip(files.values(), parts, own, strict=True):
            if np.array_equal(part[0], part[1], equal_nan=True):
                continue
            if order is None:
                order = self._borrow(shown, part, faults)
            part[0], self.settled = part[order], ORDERS[order]
        return readings[0].copy()

    def _borrow(self, shown: set[int], readings: np.ndarray, faults: Faults) -> int:
        """The other files' order, unless it scatters a few days over as many months."""
        spans = np.fmax.reduce(readings, axis=1) - np.fmin.reduce(readings, axis=1)
        if len(shown) == 1 and spans[order := min(shown)] <= 2 * spans[1 - order] + DAY:
            return order
        line, text = min((line, text) for file, line, text in self._unclear if file is faults)
        raise SwaysimError(
            f"{faults.at(line)}: {text} could have the day or the month first, and no other date "
            "settles it. Add --dates day-first or --dates month-first."
            + " If the files differ, write this one's dates as 2020-03-31."
            * bool(shown)
        )

    def read_whole(self, block: Block, usable: np.ndarray) -> np.ndarray:
        """The times of a table that is one block."""
        times = self.settle({0: block.faults}, **self.read(block, usable))
        block.reject(np.isnan(times), usable, "time", OTHER_ORDER)
        return times

    def span(self, since: object, until: object) -> tuple[float, float]:
        """The first and the last time to keep. A date without a clock stands for its whole day."""
        first = -np.inf if since is None else self._bound(since, "--from")
        last = np.inf if until is None else self._bound(until, "--until")
        if self.dated and until is not None and last % DAY == 0 and not _MOMENT.search(str(until)):
            last += DAY - 1
        if last < first:
            raise SwaysimError(f"--until {until} comes before --from {since}.")
        return first, last

    def _moments(self, cells: pa.Array) -> np.ndarray:
        readings = read_moments(cells)
        return (
            readings[[ORDERS.index(self.dates)]] if self.dates and len(readings) > 1 else readings
        )

    def _bound(self, when: object, flag: str) -> float:
        if not self.dated:
            if not np.isfinite(number := plain_numbers(pa.array([str(when)]))[0]):
                raise SwaysimError(f"{flag} must be a plain number, not '{when}'.")
            return float(number)
        readings = self._moments(pa.array([str(when)]))[:, 0]
        readings = readings[np.isfinite(readings)]
        # `2020-03` would be read as its first day, which is not what `--until` would mean by it.
        period = re.fullmatch(_PERIOD, str(when), re.IGNORECASE)
        if len(readings) != 1 or (period and flag == "--until"):
            raise SwaysimError(f"{flag} must be a date such as 2020-03-31, not '{when}'.")
        return float(readings[0])


def _order(readings: np.ndarray) -> int | None:
    """Which of the two readings fails less often, if either."""
    failures = np.isnan(readings).sum(axis=1)
    return None if failures[0] == failures[1] else int(failures.argmin())


def looks_dated(block: Block) -> bool:
    """Whether most times are dates or Unix times, and not plain numbers such as years."""
    sample = block.columns["time"][:: 1 + len(block.lines) // 1000]
    dates = np.isfinite(read_moments(sample)).any(axis=0)
    return bool(dates.sum() > np.count_nonzero(np.isfinite(plain_numbers(sample)) & ~dates))


def strays(times: np.ndarray, dated: bool, reach: float = 2) -> np.ndarray:
    """Which times lie far before, and far after, all the others, as 1970 and 2099 do: 2 × times.

    The core is all but the outer 2% on each side. It grows until the next time is further off than
    `reach` times its length, and than a year (or 20, where time is a plain number).
    """
    if len(times) < 4:
        return np.zeros((2, len(times)), dtype=bool)
    sample = np.sort(times[:: 1 + len(times) // 100_000])
    outer = max(1, len(sample) // 50)
    low, high = sample[outer], sample[-1 - outer]
    gap = max(reach * (high - low), 366 * DAY if dated else 20)
    if times.min() >= low - gap and times.max() <= high + gap:
        return np.zeros((2, len(times)), dtype=bool)
    edges = []
    for sign, edge in ((-1, low), (1, high)):
        outward = np.append(sign * edge, np.sort(sign * times[sign * times > sign * edge]))
        edges.append(sign * outward[np.argmax(np.diff(outward, append=np.inf) > gap)])
    return np.array([times < edges[0], times > edges[1]])
