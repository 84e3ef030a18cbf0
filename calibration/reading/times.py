"""Times as people and platforms write them.

A moment is a float of microseconds since 1970 in UTC, which is exact until the year 2255.
NaN marks one that cannot be read. A time without a zone is taken as UTC.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.calibration.reading.ids import as_text
from swaysim.calibration.reading.numbers import plain_numbers

SECOND, HOUR, DAY = 1e6, 3600e6, 86400e6

_CLOCK = (
    r"^(?P<before>[^:]*?)T?(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:\.\d+)?))?(?P<after>(?:\D.*)?)$"
)
_AFTER_CLOCK = re.compile(
    r" ?(?:(?P<half>[AP])\.?M\.?)? ?(?:Z|UTC|GMT)? ?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?(?: ?UTC)?(?P<year> \d{4})?"
)
_WEEKDAY = re.compile(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*")
_SPELLINGS = [
    *("%Y %m %d", "%Y %m", "%Y %b %d"),
    *(
        spelling.replace("%b", month)
        for spelling in ("%d %b %Y", "%b %d %Y", "%d %b %y", "%b %Y", "%d%b%Y")
        for month in ("%b", "%B")
    ),
]


def read_moments(cells: pa.Array) -> np.ndarray:
    """Moments, 1 × rows. With dates such as 01/02/2020, 2 × rows: day first, and month first."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _microseconds(cells)[None]
    if cells.type == pa.string():
        for zone in ("UTC", None):
            with suppress(pa.ArrowInvalid):
                cells[:20].cast(pa.timestamp("us", zone))  # a cast that fails is slow
                return _microseconds(cells.cast(pa.timestamp("us", zone)))[None]
    numbers = plain_numbers(cells)
    moments, spelled = from_numbers(numbers)[None], np.isnan(numbers)
    if spelled.any():
        readings = _from_text(as_text(cells.filter(spelled)))
        moments = moments.repeat(len(readings), axis=0)
        moments[:, spelled] = readings
    return moments


def _microseconds(cells: pa.Array) -> np.ndarray:
    stamps = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False)
    return plain_numbers(stamps.cast(pa.int64()))


def from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Unix times, whose size gives their unit, and dates such as 20100914.

    A number that would fall before March 1973 is more likely a count, a year or a placeholder.
    """
    if len(numbers) and 1e8 <= numbers.min() <= numbers.max() < 1e11:
        return np.round(numbers * SECOND)
    units = np.array([np.nan, SECOND, 1e3, 1, 1e-3, np.nan])
    moments = np.round(
        numbers * units[np.searchsorted([1e8, 1e11, 1e14, 1e17, 1e20], numbers, "right")]
    )
    for digits, spelling in ((6, "%Y%m"), (8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        year = numbers / 10.0 ** (digits - 4)
        if (compact := (year >= 1800) & (year < 2200)).any():
            text = numbers[compact].astype(np.int64).astype(str)
            moments[compact] = _microseconds(
                pa.array(pd.to_datetime(text, format=spelling, errors="coerce"))
            )
    return moments


def _from_text(cells: pa.Array) -> np.ndarray:
    """Cut the clock out of each text. Few distinct days and zones remain, which Python reads."""
    cells = pc.utf8_trim_whitespace(cells)
    parts = pc.extract_regex(cells, _CLOCK)
    before, hour, minute, second, after = parts.flatten()
    hours, minutes, seconds = (
        plain_numbers(pc.utf8_lpad(part.fill_null(""), 1, "0")) for part in (hour, minute, second)
    )
    days = pc.coalesce(pc.binary_join_element_wise(before, after, "|"), cells).dictionary_encode()
    read = np.array([_day(text) for text in days.dictionary.to_pylist()])[days.indices.to_numpy()]
    half = read[:, 2]
    valid = np.where(np.isnan(half), hours < 24, hours <= 12)
    hours = np.where(np.isnan(half), hours, hours % 12 + half)
    clock = np.where(valid, np.round((hours * 3600 + minutes * 60 + seconds) * SECOND), np.nan)
    moments = read[:, :2].T + clock
    return moments[:1] if np.array_equal(moments[0], moments[1], equal_nan=True) else moments


@lru_cache(maxsize=1 << 15)
def _day(text: str) -> tuple[float, float, float]:
    """Midnight of `date|what followed the clock` in both orders, and the hours of AM or PM."""
    date, _, after = " ".join(text.upper().split()).partition("|")
    if not (rest := _AFTER_CLOCK.fullmatch(after)):
        return np.nan, np.nan, np.nan
    date = re.sub(r"(?<=\d)(ST|ND|RD|TH)\b|(?<=SEP)T\b|\bAT\b", "", _WEEKDAY.sub("", date))
    date = " ".join(re.split(r"[-/., ]+", date + (rest["year"] or ""))).strip()
    if quarter := re.fullmatch(r"(\d{4}) ?Q([1-4])", date):
        date = f"{quarter[1]} {3 * int(quarter[2]) - 2}"
    zone = (int(rest["hours"] or 0) + int(rest["minutes"] or 0) / 60) * HOUR
    day_first, month_first = (
        _midnight(date, [*_SPELLINGS, f"{order} %Y", f"{order} %y"])
        + (zone if rest["sign"] == "-" else -zone)
        for order in ("%d %m", "%m %d")
    )
    return day_first, month_first, {"A": 0, "P": 12}.get(rest["half"], np.nan)


def _midnight(date: str, spellings: list[str]) -> float:
    for spelling in spellings if re.search(r"\d\d", date) else ():
        with suppress(ValueError):
            return datetime.strptime(date, spelling).replace(tzinfo=UTC).timestamp() * SECOND
    return np.nan


def spell(moment: float, dated: bool = True) -> str:
    """A time for a message."""
    if not dated:
        return np.format_float_positional(moment, precision=9, trim="-")
    return str(np.datetime_as_string(np.datetime64(int(moment), "us"), unit="auto"))
