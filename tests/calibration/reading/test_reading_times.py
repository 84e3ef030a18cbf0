"""Spellings of time, the order of day and month, and cuts."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaysim import SwaysimError
from swaysim.calibration.reading.times import read_moments
from swaysim.data import read_log


def log_at(cells, **options):
    return read_log(pd.DataFrame({"source": "a", "target": "b", "time": cells}), **options)


def days(log):
    return (
        log.time.astype(np.int64)
        .astype("datetime64[us]")
        .astype("datetime64[D]")
        .astype(str)
        .tolist()
    )


NAIVE = [
    *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y/%m/%d %H:%M:%S", "%Y-%m-%d %H:%M:%S UTC"),
    *("%d %b %Y %H:%M:%S", "%B %d, %Y %I:%M:%S %p", "%d-%b-%Y %H:%M:%S", "%Y%m%d%H%M%S"),
    *("%A, %d %B %Y at %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f000Z"),
]
ZONED = ["%Y-%m-%dT%H:%M:%S%z", "%a %b %d %H:%M:%S %z %Y", "%a, %d %b %Y %H:%M:%S %z"]
ZONED += ["%Y-%m-%d %H:%M:%S,000 %z UTC", "%Y-%m-%d %H:%M:%S UTC%z", "%a %b %d %Y %H:%M:%S GMT%z"]


@given(st.integers(300_000_000, 4_000_000_000), st.integers(-24, 28))
def test_every_spelling_gives_the_same_moment(seconds, half_hours):
    moment = datetime.fromtimestamp(seconds, UTC)
    local = moment.astimezone(timezone(timedelta(minutes=30 * half_hours)))
    texts = [*map(moment.strftime, NAIVE), *map(local.strftime, ZONED), local.isoformat()]
    texts += [f"{seconds}.0", *(str(seconds * 1000**power) for power in range(4))]
    assert read_moments(pa.array(texts)).tolist() == [[seconds * 1e6] * len(texts)]
    for text in texts:
        assert read_moments(pa.array([text])).tolist() == [[seconds * 1e6]], text


@pytest.mark.parametrize(
    "text",
    [
        *("2021-02-30", "2020-01-01 25:00", "12:30", "May", "2020-01-01 10:00 CST", "17", "inf"),
        *("", "Jan-20", "5 Jan", "01/02", "2021-W53", "2020Q5", "2020-13-01", "13/13/2020", "W1"),
        *("99-03-04", "6-12 Jan 2020", "Jan 6-12, 2020"),
    ],
)
def test_what_is_no_time_is_not_guessed(text):
    assert np.isnan(read_moments(pa.array([text]))).all()


def test_day_and_month_are_settled_by_the_column_or_the_user():
    assert days(log_at(["01/02/2020", "13/02/2020 9:15"])) == ["2020-02-01", "2020-02-13"]
    assert days(log_at(["1/2/20", "1/13/20 9:15 PM"])) == ["2020-01-02", "2020-01-13"]
    assert log_at(["1 Jan 1980 1:05 p.m."]).time % 86_400e6 == 47_100e6
    assert days(log_at(["03.03.2020"])) == ["2020-03-03"]
    unclear = ["01/01/2020", "01/02/2020"]
    with pytest.raises(SwaysimError, match=r"row 2: '01/02/2020'.*--dates day-first"):
        log_at(unclear)
    assert days(log_at(unclear, dates="day-first")) == ["2020-01-01", "2020-02-01"]
    assert days(log_at(unclear, dates="month-first")) == ["2020-01-01", "2020-01-02"]
    with pytest.raises(SwaysimError, match="Did you mean 'day-first'"):
        log_at(unclear, dates="dayfirst")


def test_one_date_in_the_other_order_does_not_settle_the_rest():
    with pytest.raises(SwaysimError, match="--dates"):
        log_at(["01/02/2020", "13/01/2020", "01/13/2020"])
    log = log_at(["01/02/2020", "13/01/2020", "14/01/2020", "01/13/2020"])
    assert "row 4: its day and month" in log.warnings[0]


def test_from_and_until_keep_both_days():
    times = pd.date_range("2020-01-01", periods=20, freq="12h")
    log = log_at(times, since="2020-01-03", until=date(2020, 1, 4))
    assert days(log) == ["2020-01-03"] * 2 + ["2020-01-04"] * 2
    assert log.dropped == {"before --from": 4, "after --until": 12}
    for moment in ("2020-01-02T00:00", 1577923200):
        assert len(log_at(times, until=moment)) == 3
    assert log_at(range(10), since=2, until="4", times="numbers").time.tolist() == [2, 3, 4]
    for options, message in (
        ({"since": "nan", "times": "numbers"}, "a plain number, not 'nan'"),
        ({"since": "2021-01-01"}, "runs from 2020-01-01"),
        ({"since": "2020-01-05", "until": "2020-01-02"}, "comes before"),
        ({"since": "01/02/2020"}, "such as 2020-03-31"),
        ({"until": "2020-01"}, "such as 2020-03-31"),
        ({"until": "2020-W02"}, "such as 2020-03-31"),
        ({"until": "Q1 2020"}, "such as 2020-03-31"),
    ):
        with pytest.raises(SwaysimError, match=message):
            log_at(times, **options)


def test_a_far_time_is_kept_if_the_cut_includes_it():
    times = ["2015-01-01", *pd.date_range("2020-01-01", periods=60).astype(str)]
    assert len(log_at(times)) == 60
    assert len(log_at(times, since="2015-01-01")) == 61


def test_the_wrong_kind_of_time_names_the_fix():
    with pytest.raises(SwaysimError, match="without a unit"):
        log_at([1, 2, 3])
    with pytest.raises(SwaysimError, match="a unit, as in 7d"):
        log_at(["2020-01-01"], times="numbers")


def test_unix_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    (file := tmp_path / "log.csv").write_text("source,target,time\n" + "a,b,1.28444E+12\n" * 3)
    with pytest.raises(SwaysimError, match=r"line 2: the time .* was rounded"):
        read_log(file)


def test_each_file_has_its_own_order_of_day_and_month():
    def read(*files):
        return days(
            read_log([pd.DataFrame({"source": "a", "target": "b", "time": f}) for f in files])
        )

    british, american = ["03/01/2020", "13/01/2020"], ["02/03/2020", "02/13/2020"]
    assert read(british, [], american) == ["2020-01-03", "2020-01-13", "2020-02-03", "2020-02-13"]
    assert read(["01/03/2020", "02/03/2020"], british)[:2] == ["2020-03-01", "2020-03-02"]
    for files in ([british, american, ["03/04/2020"]], [british, ["03/04/2020", "03/05/2020"]]):
        with pytest.raises(SwaysimError, match=r"row 1: '03/04/2020'.*If the files differ"):
            read(*files)
