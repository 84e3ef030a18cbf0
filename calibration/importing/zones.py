"""The clock that a panel's steps follow, and ties' times on that clock.

A day or a month starts at local midnight. Counted in UTC, it would lose its first hours, and with
them every tie that is dated by its first day.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.calibration.reading.cells import as_text, matches
from swaysim.calibration.reading.numbers import plain_numbers
from swaysim.calibration.reading.times import DAY, HOUR, MINUTE, read_moments

_OFFSET = r"(?i):\d\d[\d.,]*[ APMUTCG]*(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
_ZONED = rf"{_OFFSET}|\dZ|UTC|GMT|^~|^(\d{{9}}|\d{{10}}(\d{{3}})*)(\.|$)"  # or a Unix time
_QUARTER = 15 * MINUTE  # every zone's offset is a multiple


@dataclass(frozen=True, eq=False)
class Zone:
    """A panel's distinct times: in UTC, on its own clock, and as its grid counts them."""

    utc: np.ndarray
    local: np.ndarray
    counted: np.ndarray


def find_zone(cells: pa.Array, times: np.ndarray) -> Zone | None:
    """The zone of a panel's dates, which were read as `times`, if they have one."""
    if not _has_zone(cells):
        return None
    utc, first = np.unique(times, return_index=True)
    local = _local(cells.take(first), utc)
    # Steps shorter than a day stay in UTC, since a local clock repeats an hour in autumn.
    daily = np.all(np.diff(np.unique(local)) >= 23 * HOUR)
    return Zone(utc, local, local if daily else utc)


def on_clock(zone: Zone | None, cells: pa.Array, times: np.ndarray) -> np.ndarray:
    """Dates as a panel's grid counts them. If only the panel or the ties have a zone, both do."""
    zoned = _has_zone(cells)
    if zone is None:
        return _local(cells, times) if zoned else times
    known = zone.utc if zoned else zone.local
    return times + np.round(np.interp(times, known, zone.counted - known) / _QUARTER) * _QUARTER


def _has_zone(cells: pa.Array) -> bool:
    return bool(matches(as_text(cells[:20]), _ZONED).any())


def _local(cells: pa.Array, times: np.ndarray) -> np.ndarray:
    """Times on the clock that their cells name, or that they evidently were converted from."""
    if not np.any(times % DAY):  # days in UTC, whichever zone shows them
        return times
    ahead = _offsets(cells, times)
    return times + (ahead if ahead.any() else _implied(times))


def _offsets(cells: pa.Array, times: np.ndarray) -> np.ndarray:
    if pa.types.is_timestamp(cells.type):
        return read_moments(pc.local_timestamp(cells))[0] - times
    sign, *parts = pc.extract_regex(as_text(cells), _OFFSET).flatten()
    hours, minutes = (plain_numbers(pc.utf8_lpad(as_text(part), 1, "0")) for part in parts)
    return np.where(matches(as_text(sign), "-"), -1, 1) * (hours * HOUR + minutes * MINUTE)


def _implied(times: np.ndarray) -> np.ndarray | float:
    """How far ahead of UTC a zone is in which each time starts or ends a month, or else 0."""
    midnights = np.ceil(times / MINUTE) * MINUTE
    months = (midnights + 14 * HOUR).astype(np.int64).astype("M8[us]").astype("M8[M]")
    ahead = months.astype("M8[us]").astype(float) - midnights
    # A morning on the 1st, or noon on the last day, is more likely just that.
    near = ahead >= np.where(midnights > times, -12 * HOUR, 0)
    zone = np.all(near & (ahead % _QUARTER == 0)) and len(np.unique(months)) > 1
    return ahead if zone and np.any(ahead != 12 * HOUR) else 0
