"""The data as it was known at a forecast's origin."""

from collections.abc import Sequence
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

Reading = tuple[np.ndarray, csr_array]  # one step's x and graph


def is_filtered(dataset: Dataset) -> bool:
    """Whether the import kept users by how many windows they are in, later ones included."""
    return dataset.retweets is not None and dataset.provenance["settings"]["min_windows"] > 1


class History:
    """A dataset's steps, each without knowledge of later ones.

    A filtered log is read again with every account, by `propagation`. Only the steps that were
    last asked for are kept, which bounds memory.

    Attributes:
        users: The ids of all accounts.
        anchors: Their stances.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._retweets = dataset, dataset.retweets if is_filtered(dataset) else None
        self._kept: dict[int, Reading] = {}
        self.users, self.anchors = dataset.users, dataset.anchors
        if self._retweets:
            self.users = np.concatenate([self.users, self._retweets.others])
            self.anchors = np.pad(self.anchors, (0, len(self._retweets.others)))
        # Rounding and draws depend on the users' order, and later arrivals cannot change this one.
        self._by_id = pd.array(self.users, "string[pyarrow]").argsort()
        if self._retweets:
            rank = np.argsort(self._by_id).astype(np.int32)
            source, target = rank[self._retweets.source], rank[self._retweets.target]
            self._retweets = replace(self._retweets, source=source, target=target)
            self.users, self.anchors = self.users[self._by_id], self.anchors[self._by_id]
            self._by_id = np.arange(len(rank))

    def _read(self, step: int) -> Reading:
        if self._retweets is None:
            return self._dataset.x[step], self._dataset.network[step]
        counts = self._retweets.window(step)
        graph = tie_graph(counts, self._dataset.provenance["settings"]["min_weight"])
        x = propagate(graph, self.anchors)
        return x, one_way(counts, graph) if self._dataset.directed else graph

    def load(self, steps: Sequence[int]) -> None:
        """Make these steps ready for `spins` and `recent`, and forget the others."""
        self._kept = {step: self._kept[step] for step in steps if step in self._kept}
        missing = [step for step in steps if step not in self._kept]
        self._kept.update(zip(missing, thread_map(self._read, missing), strict=True))

    def spins(self, step: int) -> np.ndarray:
        """Every account's spin, and 0 for no opinion."""
        return np.sign(np.nan_to_num(self._kept[step][0])).astype(np.int8)

    def recent(self, steps: range) -> tuple[Dataset, np.ndarray]:
        """These steps alone, and the rows of the accounts that are in them."""
        opinions, graphs = zip(*(self._kept[step] for step in steps), strict=True)
        absent = np.all([np.isnan(x) for x in opinions], axis=0)
        rows, times = self._by_id[~absent[self._by_id]], self._dataset.timeline
        past = Dataset(
            self.users[rows],
            np.array([x[rows] for x in opinions]),
            Network.of(thread_map(lambda graph: graph[rows][:, rows], graphs)),
            Timeline(times.starts[steps], times.ends[steps]),
            self.anchors[rows],
        )
        return past, rows
