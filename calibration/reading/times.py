"""Times as people and platforms write them.

A moment is a float of microseconds since 1970 in UTC, which is exact until the year 2255.
NaN marks one that cannot be read. A time without a zone is taken as UTC.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parse

from swaysim.calibration.reading.cells import as_text, distinct
from swaysim.calibration.reading.numbers import plain_numbers

SECOND, MINUTE, HOUR, DAY = 1e6, 60e6, 3600e6, 86400e6

_CLOCK = (
    r"^(?P<before>[^:]*?)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:\.\d+)?))?(?P<after>(?:[^\d.,:].*|, .*)?)$"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d\d){1,2}(?![\d:])")
_PERIOD = re.compile(r"(?P<year>\d{4})\W?(?P<unit>[HQMW])(?P<number>\d\d?)")
_SPAN = re.compile(r"(\d{4}-\d\d-\d\d)\W+\d{4}-\d\d-\d\d")  # as pandas writes a week
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
# dateutil takes UTC+2 for −2, as POSIX does, and the M of P.M. for a zone.
_MISLEADING = re.compile(r"(UTC|GMT) ?(?=[-+])|(?<=[-+]\d{4}) UTC|(?<=[AP])\.(?=M\b)")
_MONTHS_IN = {"H": 6, "Q": 3, "M": 1}
_NO_YEAR = datetime(1, 1, 1)


def read_moments(cells: pa.Array) -> np.ndarray:
    """Moments, 1 × rows. With dates such as 01/02/2020, 2 × rows: day first, and month first."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _microseconds(cells)[None]
    if cells.type == pa.string() and "-" in str(cells[:1].to_pylist()):  # perhaps all ISO
        for zone in ("UTC", None):
            with suppress(pa.ArrowInvalid):
                cells[:20].cast(pa.timestamp("us", zone))  # a cast that fails is slow
                return _microseconds(cells.cast(pa.timestamp("us", zone)))[None]
    numbers = plain_numbers(cells)
    moments, spelled = _from_numbers(numbers)[None], np.isnan(numbers)
    if spelled.any():
        readings = _from_text(as_text(cells.filter(spelled)))
        moments = moments.repeat(len(readings), axis=0)
        moments[:, spelled] = readings
    return moments


def _microseconds(cells: pa.Array) -> np.ndarray:
    stamps = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False)
    return plain_numbers(stamps.cast(pa.int64()))


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Unix times, whose size gives their unit, and dates such as 20100914.

    A number that would fall before March 1973 is more likely a count, a year or a placeholder.
    """
    if len(numbers) and 1e8 <= numbers.min() <= numbers.max() < 1e11:
        return np.round(numbers * SECOND)
    units = np.array([np.nan, SECOND, 1e3, 1, 1e-3, np.nan])
    sizes = np.searchsorted([1e8, 1e11, 1e14, 1e17, 1e20], numbers, "right")
    moments = np.round(numbers * units[sizes])
    for digits, spelling in ((6, "%Y%m"), (8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        year = numbers / 10.0 ** (digits - 4)
        if (compact := (year >= 1800) & (year < 2200)).any():
            texts = numbers[compact].astype(np.int64).astype(str)
            dates = pd.to_datetime(texts, format=spelling, errors="coerce")
            moments[compact] = _microseconds(pa.array(dates))
    return moments


def _from_text(cells: pa.Array) -> np.ndarray:
    """dateutil is too slow for every row, so it reads each half day, and the clock is added."""
    before, *clock, after = pc.extract_regex(cells, _CLOCK).flatten()
    hours, minutes, seconds = (plain_numbers(pc.utf8_lpad(as_text(part), 1, "0")) for part in clock)
    halves = pa.array(hours // 12 * 12).cast(pa.int8()).cast(pa.string())
    rounded = pc.binary_join_element_wise(before, halves, ":00", after, "")
    texts, codes = distinct(pc.coalesce(rounded, cells))
    readings = np.array([_readings(text) for text in texts.to_pylist()]).T
    if np.array_equal(readings[0], readings[1], equal_nan=True):
        readings = readings[:1]
    return readings[:, codes] + np.round((hours % 12 * 3600 + minutes * 60 + seconds) * SECOND)


@lru_cache(maxsize=1 << 15)
def _readings(text: str) -> tuple[float, float]:
    """A text's moment if the day comes first, and if the month does."""
    text = _period_start(text.strip().upper())
    if re.fullmatch(r"\d{1,3}(\W\d{3})+", text):  # a Unix time with thousands separators
        return (_from_numbers(np.array([float(re.sub(r"\W", "", text))]))[0],) * 2
    if re.fullmatch(r"\d*,\d*", text):  # a number with a decimal comma
        return np.nan, np.nan
    if re.match(r"\D*\d{4}(\D|\d{4}|$)", text):  # the year comes first
        return (_parse(text, day_first=False),) * 2
    # dateutil would quietly take a month past 12 for the day.
    numbers = _DAY_AND_MONTH.search(text)
    first, second = (int(numbers[1]), int(numbers[2])) if numbers else (0, 0)
    return (
        _parse(text, day_first=True) if first <= 31 and second <= 12 else np.nan,
        _parse(text, day_first=False) if first <= 12 else np.nan,
    )


def _parse(text: str, day_first: bool) -> float:
    text = _MISLEADING.sub("", text)
    try:
        moment = parse(text, default=_NO_YEAR, dayfirst=day_first, tzinfos=_offset)
        # dateutil takes the year of `6-12 Jan 2020` for 20:20, in 2006.
        misread = ":" not in text and _YEAR.search(text) and str(moment.year) not in text
        return moment.timestamp() * SECOND if moment.year > 1000 and not misread else np.nan
    except ValueError, ArithmeticError:
        return np.nan


def _offset(zone: str | None, seconds: int | None) -> int:
    if zone and seconds is None:
        raise ValueError("Zone names such as CST are ambiguous.")
    return seconds or 0


def _period_start(text: str) -> str:
    """The first day of a period such as 2020-W01, 2020M1, 2020Q1, Q1 2020 or 2020H1."""
    if span := _SPAN.fullmatch(text):
        return span[1]
    if not (period := _PERIOD.fullmatch(re.sub(r"^(\w+)\W(\d{4})$", r"\2\1", text))):
        return text
    year, number = int(period["year"]), int(period["number"])
    try:
        if period["unit"] == "W":
            return str(date.fromisocalendar(year, number, 1))
        return str(date(year, 1 + (number - 1) * _MONTHS_IN[period["unit"]], 1))
    except ValueError:
        return ""


def spell(moment: float, dated: bool = True) -> str:
    """A time for a message."""
    if not dated:
        return np.format_float_positional(moment, precision=9, trim="-")
    return str(np.datetime_as_string(np.datetime64(int(moment), "us"), unit="auto"))
