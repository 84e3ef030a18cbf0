"""The data as it was known at a forecast's origin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Network
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import Unsupported
from swaysim.abm.threads import thread_map
from swaysim.calibration.importing.threshold import one_way, tie_graph
from swaysim.calibration.opinions.propagation import propagate

MEMORY = 13  # steps that a forecast is fitted to: enough to have seen a lag of 12

Reading = tuple[np.ndarray, csr_array]  # one step's x and graph


def is_filtered(dataset: Dataset) -> bool:
    """Whether the import kept users by how many windows they are in, later ones included."""
    return dataset.retweets is not None and dataset.provenance["settings"]["min_windows"] > 1


def _id_order(ids: np.ndarray) -> np.ndarray:
    """An order of users that later arrivals cannot change. Rounding and draws depend on it."""
    return pd.array(ids, "string[pyarrow]").argsort()


class History:
    """A dataset's steps, each without knowledge of later ones.

    A filtered log is read again with every account, by `propagation`.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._retweets = dataset, None
        self._kept: dict[int, Reading] = {}
        self.users, self.anchors = dataset.users, dataset.anchors
        if (log := dataset.retweets) and is_filtered(dataset):
            ids = np.concatenate([dataset.users, log.others])
            order = _id_order(ids)
            rank = np.argsort(order).astype(np.int32)
            self._retweets = replace(log, source=rank[log.source], target=rank[log.target])
            self.users, self.anchors = ids[order], np.pad(self.anchors, (0, len(log.others)))[order]

    def _read(self, step: int) -> Reading:
        if self._retweets is None:
            return self._dataset.x[step], self._dataset.network[step]
        counts = self._retweets.window(step)
        graph = tie_graph(counts, self._dataset.provenance["settings"]["min_weight"])
        x = propagate(graph, self.anchors)
        return x, one_way(counts, graph) if self._dataset.directed else graph

    def _readings(self, steps: Sequence[int]) -> list[Reading]:
        missing = [step for step in steps if step not in self._kept]
        self._kept.update(zip(missing, thread_map(self._read, missing), strict=True))
        return [self._kept[step] for step in steps]

    def forget(self, before: int) -> None:
        """Free the memory of earlier steps."""
        self._kept = {step: kept for step, kept in self._kept.items() if step >= before}

    def spins(self, steps: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Steps × these accounts, with 0 for no opinion."""
        return np.sign(np.nan_to_num([x[rows] for x, _ in self._readings(steps)])).astype(np.int8)

    def known_at(self, origin: int) -> tuple[Dataset, np.ndarray]:
        """The `MEMORY` steps up to an origin alone, and the rows of the accounts in them."""
        steps, times = range(max(origin + 1 - MEMORY, 0), origin + 1), self._dataset.timeline
        opinions, graphs = zip(*self._readings(steps), strict=True)
        if not np.nan_to_num(opinions[-1]).any():
            raise Unsupported(f"Nobody has an opinion at step {origin}.")
        rows = np.flatnonzero(np.any([np.isfinite(x) for x in opinions], axis=0))
        rows = rows[_id_order(self.users[rows])]
        past = Dataset(
            self.users[rows],
            np.array([x[rows] for x in opinions]),
            Network.of(thread_map(lambda graph: graph[rows][:, rows], graphs)),
            Timeline(times.starts[steps], times.ends[steps]),
            self.anchors[rows],
        )
        return past, rows
