"""Delimited files as people save them, Parquet, and rows that cannot be used."""

import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from swaysim import SwaysimError
from swaysim.calibration.reading import sources
from swaysim.calibration.reading.cells import to_arrow
from swaysim.calibration.reading.numbering import Numbering, fingerprints
from swaysim.data import read_log

CHUNK_SIZE = "swaysim.calibration.reading.text.CHUNK_SIZE"
T = 1_600_000_000
BIG = "18446744073709551615"
ROWS = [("007", "7", T), ("NA", BIG, T + 1), ("7", "NA", T + 2)]


def rows_of(log):
    return list(zip(log.users[log.source], log.users[log.target], log.time / 1e6, strict=True))


def lines(pattern, rows=ROWS):
    return "".join(pattern.format(*row) for row in rows)


CLEAN = "source,target,time\n" + lines("{},{},{}\n")
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded title": "Retweets of May,,\n,,\n" + CLEAN + ",,\n,,\n",
    "comments": "# Source: an export\n" + CLEAN + "\n  \n# the end\n",
    "padded and quoted": 'Source , "Target", TIME\n' + lines('"{}", "{}", {} \n'),
    "other columns": "Time,Note,Author,Retweeter,\n" + lines('{2},"a,\nb",{1},{0},\n'),
    "joined files": CLEAN.replace("NA,", "source,target,time\nNA,", 1),
    "no header": lines("{},{},{}\n"),
    "no header, empty last column": lines("{}\t{}\t{}\t\n"),
    "SNAP": "# Directed graph\n# Nodes: 4, Edges: 3\n" + lines("{} {} {}\n"),
    "many comments": "# a note\n" * 300 + lines("{} {} {}\n"),
    "date and time apart": "source,target,date,time\n"
    + "".join(f"{row[0]},{row[1]},13/09/2020,12:26:4{at}\n" for at, row in enumerate(ROWS)),
    "aligned with blanks": lines("  {}   {}\t{} \n"),
    "header in a comment": "# time target source\n" + lines("{2} {1} {0}\n"),
    "KONECT": "% asym positive\n% 3 4 4\n" + lines("{} {} 1 {}\n"),
    "free text": "source,target,time,text (a; b)\n" + lines("{},{},{},so; what | now\n"),
    "formatted Unix times": "source,target,time\n" + lines('{},{},"{:,}"\n'),
    "Gephi": "Source;Target;Type;Id;Timestamp;Weight\n" + lines("{};{};Directed;0;{};1,0\n"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, kind):
    file = tmp_path / "it's a [lög] *.csv"
    file.write_bytes(SAVED[kind].encode())
    log = read_log(file)
    assert rows_of(log) == ROWS
    assert not log.warnings
    assert log.counts().sum() == 3


def test_compressed_files_parquet_and_frames(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "a.csv.bz2").write_bytes(bz2.compress(CLEAN.encode()))
    with xopen(tmp_path / "a.csv.zst", "w", threads=0) as stream:
        stream.write(CLEAN)
    frame = pd.DataFrame(ROWS, columns=["source", "target", "time"])
    dated = frame.assign(time=pd.to_datetime(frame["time"], unit="s", utc=True))
    dated.to_parquet(tmp_path / "A.PARQUET")
    frame.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    local = dated.assign(time=dated["time"].dt.tz_convert("Asia/Kolkata")).set_index("time")
    for table in (*tmp_path.iterdir(), frame, frame.astype("category"), local, pd.DataFrame(ROWS)):
        assert rows_of(read_log(table)) == ROWS


@pytest.mark.parametrize("order", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_late_block_settles_the_dates_of_an_early_one(monkeypatch, order):
    monkeypatch.setattr(sources, "BLOCK_ROWS", 2)
    days = pd.date_range("2020-03-01", periods=14)
    texts = [*days[:4].astype(str), *days[4:].strftime(order)]
    log = read_log(pd.DataFrame({"source": "a", "target": "b", "time": texts}))
    assert (log.time / 1e6).tolist() == [day.timestamp() for day in days]


def test_columns_by_name_or_position(tmp_path):
    (file := tmp_path / "a.csv").write_text("when,whom,who\n" + lines("{2},{1},{0}\n"))
    assert rows_of(read_log(file, source="Who", target=2, time="1")) == ROWS
    assert rows_of(read_log(file, source=3, target=2, time=1)) == ROWS
    for options, message in (
        ({}, "no source column: its columns are 'when', 'whom', 'who'.*--source"),
        ({"source": "whoo"}, "Did you mean 'who'"),
        ({"source": 4}, "no column 4"),
        ({"source": 3, "target": 3, "time": 1}, "both source and target"),
    ):
        with pytest.raises(SwaysimError, match=message):
            read_log(file, **options)


def test_ids_never_pass_through_a_float():
    frame = pd.DataFrame({"source": np.array([2**64 - 1], np.uint64), "target": 12.0, "time": T})
    assert rows_of(read_log(frame)) == [(BIG, "12", T)]
    for rounded in (1.2345678901234567e18, "1.23457E+18", np.float32(2**24 + 2)):
        with pytest.raises(SwaysimError, match="rounded as a number"):
            read_log(frame.assign(source=rounded))
    assert list(read_log(frame.assign(source="1e+05", target="12.0")).users) == ["12", "100000"]


def test_ids_that_look_alike_are_pointed_out():
    log = read_log(
        pd.DataFrame({"source": ["Ann", "Zoe\u0308"], "target": ["@ann", "Zoë"], "time": T})
    )
    assert list(log.users) == ["Ann", "@ann", "Zoë"]
    assert "'Ann', '@ann'" in log.warnings[0]


BAD_ROWS = {
    "a,,{T},1": "the target is missing",
    "a,b,soon,1": "'soon' is not a known date",
    "a,b,0,1": "'0' is not a known date",
    "a,b,1970-01-01,1": "'1970-01-01' is far from all the others",
    "a,b,2099-12-31,1": "'2099-12-31' is far from all the others",
    "a,b,{T},-1": "weight '-1'",
    "a,b,{T},1e300": "weight '1e300'",
    "a,b,{T},inf": "weight 'inf'",
    "a,b,{T},NaN": "weight 'NaN'",
    "a,b,{T},1,x,5": "more cells than the header",
    "a,#N/A,{T},1": "a spreadsheet's error",
    '"1,23457E+17",b,{T},1': "rounded as a number",
    '"a,b,{T},1': "quote is not closed",
    "Jos\udce9,b,{T},1": "not UTF-8",
}


@pytest.mark.parametrize("bad", BAD_ROWS)
@pytest.mark.parametrize("chunk", [700, 1 << 20])
def test_a_bad_row_costs_one_row_and_names_its_line(tmp_path, monkeypatch, bad, chunk):
    monkeypatch.setattr(CHUNK_SIZE, chunk)
    good = [f'u{at},v,{T + at},1,"two\nlines"\n' for at in range(100)]
    text = ["source,target,time,weight,note\n", *good[:60], bad.format(T=T) + "\n", *good[60:]]
    (file := tmp_path / "a.csv").write_bytes("".join(text).encode(errors="surrogateescape"))
    if bad.startswith('"') and chunk < 1000:  # later cuts may then fall inside a note
        file.write_text(file.read_text().replace('"two\nlines"', "one\n"))
    log = read_log(file)
    assert (len(log), len(log.users), log.dropped) == (100, 101, {"unusable": 1})
    assert "line 122: " in log.warnings[0]
    assert BAD_ROWS[bad] in log.warnings[0]


def test_rows_of_weight_0_are_counted_as_such():
    log = read_log(pd.DataFrame({"source": [*"ab"], "target": "c", "time": T, "weight": [0, 2]}))
    assert (list(log.users), log.dropped) == (["b", "c"], {"of weight 0": 1})


def test_more_than_a_small_share_is_an_error():
    frame = pd.DataFrame({"source": ["a"] * 95 + [None] * 5, "target": "b", "time": T})
    with pytest.raises(SwaysimError, match=r"(?s)5 of 100 rows.*row 96: the source.*--max-bad"):
        read_log(frame)
    assert len(read_log(frame, max_bad=0.05)) == 95
    with pytest.raises(SwaysimError, match="1 of 96"):
        read_log(frame[:96], max_bad=0)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n\n", "has no rows"),
        ("a.csv", b"source,target,time\n", "no retweets"),
        ("a.csv", CLEAN.encode("utf-16"), "CSV UTF-8"),
        ("a.csv", b"1,2,3,1600000000\n", "4 columns and no header"),
        ("a.csv", b"source,source,target,time\n1,2,3,4\n", "two columns called"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        ("a.csv.gz", CLEAN.encode(), "damaged"),
        ("a.csv.xz", lzma.compress(CLEAN.encode())[:-20], "cut short"),
        ("a.parquet", pd.DataFrame({"source": [1]}).to_parquet()[:-20], "read as Parquet"),
        ("a.parquet", CLEAN.encode(), "cannot be read as Parquet"),
        ("a.json", b'[\n{"source": 1,\n"target": 2}\n]', "not JSON Lines"),
    ],
    ids=range(12),
)
def test_unreadable_files_get_one_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SwaysimError, match=message):
        read_log(tmp_path / name)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.234,5", "1,250", "2"], [1.5, 1234.5, 1.25, 2]),
        (["1.5", "1,234.5", "1,250", "1 000"], [1.5, 1234.5, 1250, 1000]),
        (["0,5", "1.250"], [0.5, 1250]),
        (["1.234", "2.345", " 1E+2 ", "0.5"], [1.234, 2.345, 100, 0.5]),
        (["1,250", "2"], None),
        (["1.250", "2"], None),
    ],
)
def test_the_column_decides_its_decimal_mark(tmp_path, cells, expected):
    rows = "".join(f"a;b;{T};{cell}\n" for cell in cells)
    (file := tmp_path / "a.csv").write_text("source;target;time;weight\n" + rows)
    if expected:
        assert read_log(file).weight.tolist() == expected
    else:
        with pytest.raises(SwaysimError, match=r"line 2: .* thousands or decimals"):
            read_log(file)


IDS = st.text('ab0 ,;"#%é', min_size=1, max_size=20).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(IDS, IDS), min_size=1, max_size=40),
    st.sampled_from(",;\t"),
    st.integers(20, 400),
)
def test_reads_what_the_csv_module_writes(tmp_path_factory, pairs, delimiter, chunk):
    rows = [(*pair, T + at) for at, pair in enumerate(pairs)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("source", "target", "time"), *rows])
    (file := tmp_path_factory.mktemp("csv") / "a.csv").write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CHUNK_SIZE, chunk)
        patch.setattr(sources, "BLOCK_ROWS", 7)
        assert rows_of(read_log(file)) == rows
        assert rows_of(read_log(pd.DataFrame(rows))) == rows


def test_numbering_matches_pandas_on_ids_that_differ_in_little():
    numbers = np.random.default_rng(0).integers(0, 60_000, 100_000)
    texts = pd.Series([f"{number:0{number % 3 * 9}}" for number in numbers] + ["", "\0", "\0\0"])
    numbering, cells = Numbering(), to_arrow(texts)
    parts = [cells[start : start + 9_999] for start in range(0, len(cells), 9_999)]
    codes = np.concatenate([numbering.codes(part, fingerprints(part)) for part in parts])
    assert len(numbering.texts()) == len(set(texts))
    assert numbering.texts().take(codes).equals(cells)


def test_a_log_without_times_does_not_lose_a_column_of_weights(tmp_path):
    (file := tmp_path / "log.txt").write_text("1 2 3\n2 3 1\n")
    with pytest.raises(SwaysimError, match="--weight 3"):
        read_log(file, times="none")
    assert read_log(file, times="none", weight=3).weight.tolist() == [3, 1]
    file.write_text("1 2 1284436821\n2 3 1284436822\n")
    assert read_log(file, times="none").weight is None


@pytest.mark.parametrize("text", ["N,source,target,time\n5,a,b,7\n", "% asym\na b 5 7\n"])
def test_weights_can_be_turned_off(tmp_path, text):
    (file := tmp_path / "log").write_text(text)
    log = read_log(file, weight="none", times="numbers")
    assert (log.weight, log.time.tolist()) == (None, [7])
