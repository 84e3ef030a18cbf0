from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import coo_array


@pytest.fixture(scope="session")
def suite():
    """The planted graphs and reference methods of the accuracy benchmark."""
    script = Path(__file__).parents[3] / "benchmarks" / "readout_accuracy.py"
    return SimpleNamespace(**run_path(str(script)))


@pytest.fixture(scope="session")
def crowded(suite):
    """A planted graph, with many more accounts that retweet only its largest positive anchors."""

    def build(seed, fans, hubs):
        graph, anchors, camp = suite.planted(seed, users=1500)
        largest, size = np.argsort(-graph.sum(axis=1) * (anchors > 0))[:hubs], len(camp) + fans
        ends = np.tile(np.arange(len(camp), size), hubs), np.repeat(largest, fans)
        crowd = coo_array((np.ones(fans * hubs), ends), (size, size))
        graph.resize((size, size))
        anchors, camp = np.pad(anchors, (0, fans)), np.pad(camp, (0, fans), constant_values=1)
        return (graph + crowd + crowd.T).tocsr(), anchors, camp

    return build


@pytest.fixture(scope="session")
def weekly_conover(real_data):
    """Imports conover-2010 week by week, with every tie and account."""
    from swaysim import import_log

    folder = real_data / "conover-2010"
    flags = {"window": "7d", "min_weight": 1, "min_windows": 1, "labels": folder / "labels.csv"}
    return lambda **more: import_log(
        folder / "retweets.csv", folder / "anchors.csv", **flags | more
    )
