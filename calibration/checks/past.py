"""The data as it was known at a forecast's origin."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Network
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.threads import thread_map
from swaysim.calibration.importing.threshold import one_way, tie_graph
from swaysim.calibration.opinions.propagation import propagate


def _by_id(ids: np.ndarray) -> np.ndarray:
    """An order of users that later arrivals cannot change. Rounding and draws depend on it."""
    return pd.array(ids, "string[pyarrow]").argsort()


def is_filtered(dataset: Dataset) -> bool:
    """Whether the import kept users by how many windows they are in, later ones included."""
    return dataset.retweets is not None and dataset.provenance["settings"]["min_windows"] > 1


def unfiltered(dataset: Dataset, steps: Collection[int]) -> Dataset:
    """A log's dataset with every account, read again by `propagation`. Other steps are empty."""
    assert dataset.retweets
    ids = np.concatenate([dataset.users, dataset.retweets.others])
    order = _by_id(ids)
    rank = np.argsort(order).astype(np.int32)
    anchors = np.pad(dataset.anchors, (0, len(ids) - dataset.n_users))[order]
    ends = {name: rank[getattr(dataset.retweets, name)] for name in ("source", "target")}
    retweets, x = replace(dataset.retweets, **ends), np.full((max(steps) + 1, len(ids)), np.nan)

    def read(step: int) -> csr_array:
        if step not in steps:
            return csr_array((len(ids),) * 2)
        counts = retweets.window(step)
        graph = tie_graph(counts, dataset.provenance["settings"]["min_weight"])
        x[step] = propagate(graph, anchors)
        return one_way(counts, graph) if dataset.directed else graph

    network = Network.of(thread_map(read, range(len(x))))
    return Dataset(ids[order], x, network, dataset.timeline.resized(len(x)), anchors)


def recent(dataset: Dataset, steps: range) -> tuple[Dataset, np.ndarray]:
    """These steps alone, and the rows of the users who are in them."""
    span = slice(steps.start, steps.stop)
    rows = np.flatnonzero(~np.isnan(dataset.x[span]).all(axis=0))
    rows = rows[_by_id(dataset.users[rows])]
    graphs = thread_map(lambda step: dataset.network[step][rows][:, rows], steps)
    timeline = Timeline(dataset.timeline.starts[span], dataset.timeline.ends[span])
    x = dataset.x[span].take(rows, axis=1)
    return Dataset(
        dataset.users[rows], x, Network.of(graphs), timeline, dataset.anchors[rows]
    ), rows
