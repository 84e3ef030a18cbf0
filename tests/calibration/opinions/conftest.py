from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def suite():
    """The planted graphs and reference methods of the accuracy benchmark."""
    script = Path(__file__).parents[3] / "benchmarks" / "readout_accuracy.py"
    return SimpleNamespace(**run_path(str(script)))


@pytest.fixture(scope="session")
def weekly_conover(real_data):
    """Imports conover-2010 week by week, with every tie and account."""
    from swaysim import import_log

    folder = real_data / "conover-2010"
    flags = {"window": "7d", "min_weight": 1, "min_windows": 1, "labels": folder / "labels.csv"}
    return lambda **more: import_log(
        folder / "retweets.csv", folder / "anchors.csv", **flags | more
    )
