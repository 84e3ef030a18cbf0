"""Ids that a spreadsheet formatted as numbers, and lists of ids."""

import pandas as pd
import pytest

from swaysim import SwaysimError
from swaysim.calibration.reading.stances import read_id_list
from swaysim.data import import_log, read_log

T = 1_600_000_000
IDS = ["12", "1234", "1234567", "98765432"]


def log_of(ids):
    return pd.DataFrame({"source": ids, "target": ids[::-1], "time": T})


@pytest.mark.parametrize(
    "written",
    [
        ["12", "1,234", "1,234,567", "98,765,432"],
        ["12.00", "1,234.00", "1,234,567.00", "98,765,432.00"],
        ["12,0", "1.234", "1.234.567", "98.765.432,00"],
        ["12", "1 234", "1\u00a0234\u202f567", "98’765’432"],
        ["1.2E+01", "1.234E+03", "1,234567E+06", "9.8765432E7"],
        ["１２", "1234.0", "1234567", "98765432"],
    ],
)
def test_formatted_ids_are_the_plain_ones(written):
    assert list(read_log(log_of(written)).users) == IDS
    assert read_id_list(written).to_pylist() == IDS


def test_formatted_ids_match_from_a_list_that_also_has_handles():
    anchors = {"1,234,567": "left", "@Ann": "right"}
    log = log_of(["1234567", "ann", "x", "y"])
    dataset = import_log(log, anchors, window="all", min_weight=1)
    assert dataset.users[dataset.anchors != 0].tolist() == ["ann", "1234567"]


def test_ids_that_only_resemble_numbers_stay():
    for ids in (
        ["1.5", "1.234", "10.0.0.1", "1e5"],
        ["1,234", "1234", "7.0", "ann"],
        ["12.001", "12.002", "12001", "7"],
    ):
        assert sorted(read_log(log_of(ids)).users) == sorted(ids)


@pytest.mark.parametrize(
    "rounded",
    [
        ["1.23E+06"],
        ["1,23457E+17"],
        ["1.2345678901234567E18"],
        ["1234567890123450000", "1,234,567,890,123,460,000", "98765432109876500"],
    ],
)
def test_one_rounded_id_stops_a_list(rounded):
    with pytest.raises(SwaysimError, match=r"row 5: the user .* was rounded as a number"):
        read_log(log_of(IDS), exclude=[*IDS, *rounded])


def test_a_placeholder_among_numbers_is_no_hub():
    log = log_of([*map(str, range(20))])
    log.loc[:4, "target"] = "NULL"
    with pytest.raises(SwaysimError, match="'NULL' stands for a missing number"):
        read_log(log)
    assert "'NA' counts as a user" in read_log(log.replace("NULL", "NA")).warnings[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bots that we found\n12\n34\n", ["12", "34"]),
        ('Bots\n""\n12\n34\n', ["12", "34"]),
        ("Bots, as of May\nChecked by hand\n\nuser\n@a\n@b\n", ["@a", "@b"]),
        ("Our bots\nuser\nann\nbob\n", ["ann", "bob"]),
        ("Our bots;\n;\nann;\nbob;\n", ["ann", "bob"]),
        ("Our bots\n\nann\n", ["ann"]),
        ("ann\n12\n34\n", ["12", "34", "ann"]),
        ("ann\n\nbob\n", ["ann", "bob"]),
        ("United States\nChad\nPeru\n", ["Chad", "Peru", "United States"]),
        ("user,note\n12,a bot\n,ask Ann\n", ["12"]),
        ("user,note\n12,\n34,\n56,a bot\n", ["12", "34", "56"]),
    ],
)
def test_a_title_above_a_list_is_no_id(tmp_path, text, expected):
    (file := tmp_path / "bots.csv").write_text(text)
    assert read_id_list(file).to_pylist() == expected


def test_a_mark_in_free_text_is_no_delimiter(tmp_path):
    notes = ["plain", "yes;no;maybe", "a,b,c", "x|y|z"] * 3
    for shift in range(4):
        rows = [f"u{n} v{n} {1600000000 + n} {notes[n - shift]}" for n in range(12)]
        (file := tmp_path / "log.txt").write_text("\n".join(rows))
        log = read_log(file, source=1, target=2, time=3)
        assert {"u0", "v11"} <= set(log.users) and len(log.users) == 24


def test_a_float_among_names_is_the_same_id_as_its_digits():
    parts = [pd.DataFrame({"source": ids, "target": "b"}) for ids in ([17.0], ["17", "a"])]
    assert read_log(pd.concat(parts), times="none").users.tolist() == ["a", "b", "17"]


@pytest.mark.parametrize("text", ["#NAME?\n@ann\n@bob\n", "# bots\n@ann\n#N/A\n"])
def test_a_spreadsheets_error_in_a_list_is_no_comment(tmp_path, text):
    (file := tmp_path / "bots.csv").write_text(text)
    with pytest.raises(SwaysimError, match=r"(?s)1 of .*a spreadsheet's error"):
        read_id_list(file)


def test_one_number_is_a_list_of_one_id():
    assert read_id_list(17).to_pylist() == ["17"]
