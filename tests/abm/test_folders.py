import json

import numpy as np
import pandas as pd
import pytest

from swaysim import SwaysimError, load_dataset
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.files.folders import output_folder, write_manifest
from swaysim.abm.files.tables import write_csv


def write(out, text, kind="run"):
    with output_folder(out, kind) as folder:
        (folder / "table.csv").write_text(text)


def test_an_earlier_output_is_replaced_only_by_a_whole_one(tmp_path):
    out = tmp_path / "it's ünï [1]"
    write(out, "old")
    with pytest.raises(KeyboardInterrupt), output_folder(out, "run") as folder:
        (folder / "table.csv").write_text("half")
        raise KeyboardInterrupt
    assert (out / "table.csv").read_text() == "old"
    write(out, "new")
    assert (out / "table.csv").read_text() == "new" and list(tmp_path.iterdir()) == [out]


def test_a_kill_between_the_renames_loses_nothing(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / ".out.swaysim-work").mkdir()
    (tmp_path / "out").rename(tmp_path / ".out.swaysim-work" / "old")
    with pytest.raises(ZeroDivisionError), output_folder(tmp_path / "out", "run"):
        _ = 1 / 0
    assert (tmp_path / "out" / "table.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda out: (out / "swaysim.json").unlink(), "did not write"),
        (lambda out: (out / "notes.txt").write_text("mine"), "notes.txt"),
        (lambda out: (out / "table.csv").write_text("mine"), "was edited"),
        (lambda out: write_manifest(out, "dataset"), "another kind, 'dataset'"),
    ],
)
def test_what_a_user_put_there_is_never_overwritten(tmp_path, change, message):
    out = tmp_path / "out"
    write(out, "old")
    change(out)
    before = {file: file.read_bytes() for file in out.iterdir()}
    with pytest.raises(SwaysimError, match=message):
        write(out, "new")
    assert {file: file.read_bytes() for file in out.iterdir()} == before


def test_a_folder_below_a_file_is_refused_by_name(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(SwaysimError, match="notes' is a file"):
        write(tmp_path / "notes" / "deeper" / "out", "new")


def test_two_commands_cannot_write_one_folder(tmp_path):
    with output_folder(tmp_path / "out", "run"), pytest.raises(SwaysimError, match="Another"):
        write(tmp_path / "out", "second")


def test_a_dataset_opens_whole_and_read_only(climate, tmp_path):
    climate.save(tmp_path / "data")
    opened = load_dataset(tmp_path / "data")
    del vars(opened)["hash"]
    assert opened.hash == climate.hash and opened.synthetic
    assert np.array_equal(opened.x, climate.x, equal_nan=True)
    with pytest.raises(ValueError, match="read-only"):
        opened.network[0].data[0] = 9


def test_every_damaged_file_of_a_dataset_is_noticed(climate, tmp_path):
    climate.save(tmp_path / "data")
    for file in (tmp_path / "data").iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(SwaysimError, match=file.name):
            load_dataset(tmp_path / "data")
        file.write_bytes(whole)


def test_a_later_format_asks_for_an_upgrade(climate, tmp_path):
    climate.save(tmp_path)
    header = tmp_path / "dataset.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"format": 99}))
    write_manifest(tmp_path, "dataset")
    with pytest.raises(SwaysimError, match="Upgrade"):
        load_dataset(tmp_path)


def test_formulas_stay_text_in_csv(tmp_path):
    write_csv(pd.DataFrame({"=id": ["=1+1", "@SUM(A1)", "-2+3", "-5", "'=x", "a"]}), tmp_path / "t")
    lines = (tmp_path / "t").read_text().split()
    assert lines == ["'=id", "'=1+1", "'@SUM(A1)", "'-2+3", "-5", "''=x", "a"]


def test_a_date_means_the_first_step_from_then_on():
    starts = np.array(["2022-01-01", "2022-01-08", "2022-01-15"], "M8[s]")
    timeline = Timeline(starts, starts + np.timedelta64(21, "D"))
    dates = ["2022-01-01", "2022-01-02", "2022-01-08T01:00+01:00", "2022-01-23"]
    assert [timeline.step_of(date) for date in dates] == [0, 1, 1, 4]
    assert timeline.resized(5).label(4) == "2022-01-29"
    for bad, message in (("2021-12-31", "before the data"), ("01/02/2022", "such as")):
        with pytest.raises(SwaysimError, match=message):
            timeline.step_of(bad)
