from pathlib import Path

import pandas as pd
import pytest

import swaysim
from swaysim.scenarios.stored_run import RERUNS, TABLES

FIXTURE = Path(__file__).parents[1] / "fixtures" / "run-1"
SHOCK = {"kind": "shock", "start": 1, "share": 0.3}


@pytest.fixture(scope="module")
def saved(climate, tmp_path_factory):
    names = "=1+1", "NA", "007", "'=x", "<script>é"
    arms = [{"name": name, "interventions": [SHOCK | {"name": name}]} for name in names]
    table = {"dataset": climate, "replicates": 2, "steps": 4, "arms": arms, "user_trajectories": 1}
    folder = tmp_path_factory.mktemp("it's a rün")
    return swaysim.run(table, folder), folder


def test_every_table_comes_back_as_it_was(saved):
    result, stored = saved[0], swaysim.load_run(saved[1])
    for name in (*TABLES, *RERUNS, "trajectories", "reached"):
        pd.testing.assert_frame_equal(
            getattr(stored, name), getattr(result, name), check_exact=True, obj=name
        )
    assert (stored.notices, stored.findings) == (result.notices, result.findings)
    assert len(stored.users()) == sum(map(len, result.users(1)))


def test_a_damaged_table_is_refused_by_name(saved):
    for file in [*saved[1].glob("*.csv"), *saved[1].glob("*.parquet"), saved[1] / "run.json"]:
        whole = file.read_bytes()
        file.write_bytes(whole[:-9])
        with pytest.raises(swaysim.SwaysimError, match=file.name):
            swaysim.load_run(saved[1]).users()
        file.write_bytes(whole)


def test_a_run_of_format_1_opens_whole():
    stored = swaysim.load_run(FIXTURE)
    assert stored.about["dataset_hash"] == "936e5d4465f4c1492653797840c01c18"
    again = swaysim.run(stored.about["scenario"])
    for name in (*TABLES, *RERUNS, "trajectories", "reached"):
        assert getattr(stored, name).shape == getattr(again, name).shape, name
    baselines = (run.trajectories.query("arm == 'baseline'") for run in (stored, again))
    pd.testing.assert_frame_equal(*baselines, check_dtype=False)
    assert stored.effects.query("metric == 'magnetization'")["effect"][7] == -0.22629969418960247
    assert set(stored.users()["arm"]) == {"baseline", "treated", "random control"}
