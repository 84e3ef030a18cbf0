import numpy as np
import pandas as pd
import pytest

import swaysim
from swaysim.scenarios.files import as_table

M4 = {"model": "M4", "h": 0.0, "beta": 2.7, "lambda_k": 0.5}
BOTS = {"name": "bots", "kind": "bot_influx", "start": 3, "share": 0.05, "spin": -1}


@pytest.fixture(scope="session")
def small():
    return swaysim.synth("climate", users=300, steps=10, seed=1).dataset


@pytest.fixture(scope="session")
def make(small):
    """A scenario with bots on a small synthetic dataset, and this `[sweep]` table."""

    def build(sweep, **keys):
        base = {"dataset": small, "rule": M4, "replicates": 6, "seed": 4, "interventions": [BOTS]}
        return as_table(base | keys | {"sweep": sweep})

    return build


@pytest.fixture
def quick(tmp_path):
    """Sweep in this process, with no report."""

    def run(scenario, out="out", **options):
        return swaysim.sweep(scenario, tmp_path / out, **{"workers": 1, "report": False} | options)

    return run


@pytest.fixture(scope="session")
def same():
    """Assert that two sweeps have the very same results, also as other tools read the files."""

    def check(ours, theirs):
        pd.testing.assert_frame_equal(ours.cells, theirs.cells, check_exact=True)
        pd.testing.assert_frame_equal(ours.trajectories(), theirs.trajectories(), check_exact=True)
        assert len(pd.read_parquet(ours.folder / "results")) == len(theirs.trajectories())

    return check


@pytest.fixture(scope="session")
def equals_run():
    """Assert that each cell is `run` with its values, bit for bit."""

    def check(result, scenario, values=lambda key, label: label):
        assert result.failed.empty
        keys = [key for key in swaysim.load_scenario(scenario).sweep if key in result.cells]
        everything = result.trajectories()
        for cell in result.cells.to_dict("records"):
            alone = swaysim.run(scenario, changes={key: values(key, cell[key]) for key in keys})
            ours = everything[everything["cell"] == cell["cell"]].reset_index(drop=True)
            theirs = alone.trajectories
            pd.testing.assert_frame_equal(ours[theirs.columns], theirs, check_exact=True)
            last = alone.summary.query("metric == 'magnetization' and against == 'baseline'")
            for row in last.to_dict("records"):
                ending = f"_{row['arm']}" if f"effect_{row['arm']}" in cell else ""
                for name in ("effect", "low", "high", "mc_error"):
                    np.testing.assert_array_equal(cell[name + ending], row[name])
                final = alone.band(row["arm"], "magnetization")["effect"][-1]
                assert cell[f"magnetization_{row['arm']}"] == final

    return check
