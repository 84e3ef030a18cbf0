"""Logs that hold mentions, replies and quotes beside their retweets."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from swaysim import SwaysimError
from swaysim.data import read_log

T = 1_600_000_000


def typed(types, name="type"):
    targets = [f"b{at}" for at in range(len(types))]
    return pd.DataFrame({"source": "a", "target": targets, "time": T, name: types})


def kept(log):
    return [int(user[1:]) for user in log.users[log.target]]


@pytest.mark.parametrize("name", ["type", "Interaction", "what happened"])
@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (["retweet", "mention", "Reply", "quote", " Retweet"], [0, 4]),
        (["RT", "MT", "RE"], [0]),
        (["replied_to", "retweeted", "quoted", "original", None], [1]),
        (["mention", "mention", "rebroadcast"], [2]),
        (["Directed", "Directed"], [0, 1]),
    ],
)
def test_only_retweets_count(tmp_path, name, types, expected):
    typed(types, name).to_csv(tmp_path / "a.csv", index=False)
    for table in (typed(types, name), tmp_path / "a.csv"):
        log = read_log(table)
        assert kept(log) == expected
        assert len(log.users) == len(expected) + 1
        assert log.dropped.get("not retweets", 0) == len(types) - len(expected)


@pytest.mark.parametrize("cells", [["RT", "RT", "BBC"], ["likely", "likely", "no"], [1, 2, 1]])
def test_a_column_about_something_else_drops_nothing(cells):
    assert kept(read_log(typed(cells, "note"))) == [0, 1, 2]


def test_a_post_without_a_target_is_no_fault():
    table = typed(["retweet", "tweet", "tweet"]).assign(target=["b0", None, None])
    assert read_log(table).dropped == {"not retweets": 2}


def test_each_file_marks_its_own_retweets(tmp_path):
    (file := tmp_path / "a").write_text(f"x b5 {T} MT\nx b6 {T} RT\n")
    assert kept(read_log([typed(["Directed"]), file], time=3)) == [0, 6]


def test_other_types_are_kept_on_request(tmp_path, cli):
    table = typed(["mention", "reply", "quote"])
    with pytest.raises(SwaysimError, match=r"no retweets.*--keep-types"):
        read_log(table)
    with pytest.raises(SwaysimError, match="Did you mean 'quote'"):
        read_log(table, keep_types="mention,qoute")
    assert kept(read_log(table, keep_types="Mention, quote")) == [0, 2]
    assert kept(read_log(typed([1, 2, 1], "code"), type="code", keep_types=[2])) == [1]
    table.drop(columns="type").to_csv(tmp_path / "a.csv", index=False)
    code, output = cli("anchors", tmp_path / "a.csv", "--keep-types", "reply")
    assert (code, "Name it with --type" in output) == (1, True)


@pytest.mark.parametrize(("keep", "kept"), [(1, [0, 2]), ("-1", [1]), (np.array([0, 10]), [3, 4])])
def test_codes_are_compared_as_numbers(keep, kept):
    codes = ["1", "-1", "1.0", "10", "0"]
    table = pd.DataFrame({"source": "a", "target": "b", "time": range(5), "action": codes})
    assert read_log(table, keep_types=keep, times="numbers").time.tolist() == kept


def test_types_under_any_name_are_found_in_every_format(tmp_path):
    kinds = ["retweet", "reply", "retweet", "mention"]
    table = pd.DataFrame({"source": "a", "target": "b", "time": range(4), "what": kinds})
    table.to_csv(tmp_path / "log.csv")
    table.to_parquet(tmp_path / "log.parquet")
    table.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    for file in tmp_path.iterdir():
        assert read_log(file, times="numbers").time.tolist() == [0, 2], file


def test_a_spare_column_of_bytes_does_not_hide_the_types(tmp_path):
    table = {"source": [*"ab"], "target": [*"cc"], "hash": pa.array([b"\xff"] * 2, pa.binary(1))}
    table["what"] = pa.array(["reply", "retweet"]).dictionary_encode()
    pyarrow.parquet.write_table(pa.table(table), file := tmp_path / "log.parquet")
    assert sorted(read_log(file, times="none").users) == ["b", "c"]
