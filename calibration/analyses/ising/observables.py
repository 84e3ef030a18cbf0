"""KI Fig. 1: the network, the flip rate and the magnetization over time."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.metrics import mean_spin
from swaysim.abm.threads import thread_map
from swaysim.calibration.analyses.frames import by_step
from swaysim.calibration.analyses.intervals import wilson
from swaysim.calibration.analyses.ising.topology import Topology
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.transitions import transitions

OBSERVABLES = ("mean_degree", "degree_variance", "betweenness", "clustering")
MIN_PIVOTS = 32
PIVOT_WORK = 100_000  # pivots × nodes that a small graph gets, so it is exact up to 316 nodes


def undirected(dataset: Dataset, step: int) -> csr_array:
    """J = W + Wᵀ at a step."""
    graph = dataset.network[step]
    return csr_array(graph + graph.T) if dataset.directed else graph


def network_observables(dataset: Dataset, pivots: int | None = None, seed: int = 0) -> pd.DataFrame:
    """Mean and variance of weighted degree, mean betweenness and mean clustering at each step.

    All are over the users who have a tie at that step. A step with no ties has no row.

    Args:
        dataset: The data.
        pivots: How many nodes the betweenness is estimated from. It is exact on a graph with no
            more nodes than that. By default 32, and more on a small graph.
        seed: Chooses the pivots. They stay the same from step to step while they have a tie.
    """
    if pivots is not None:
        check_whole("number of pivots", pivots, 1)
    steps = np.flatnonzero(np.diff(dataset.network.offsets))
    if not len(steps):
        raise Unsupported("The dataset has no ties.")
    turn = np.argsort(np.random.default_rng(seed).permutation(dataset.n_users))  # to be a pivot

    def measure(step: int) -> tuple[float, ...]:
        topology = Topology(undirected(dataset, step))
        size, degree = len(topology.users), topology.graph.sum(axis=1)
        chosen = np.argsort(turn[topology.users])[: pivots or max(MIN_PIVOTS, PIVOT_WORK // size)]
        shape = topology.mean_betweenness(chosen), topology.mean_clustering()
        return size, topology.graph.nnz // 2, degree.mean(), degree.var(), *shape, len(chosen)

    columns = ["nodes", "ties", *OBSERVABLES, "pivots"]
    measured = pd.DataFrame(thread_map(measure, steps.tolist()), columns=columns)
    return by_step(dataset, steps).join(measured)


def opinion_observables(dataset: Dataset) -> pd.DataFrame:
    """The magnetization at each step, and the flip rate (Eq. 1) from that step to the next.

    The magnetization's change to the next step is split into three parts that add up to it:
    `by_exits`, `by_flips` and `by_entries`.
    """
    rows, spins = transitions(dataset), dataset.spins
    n, flips = (np.append(rows.per_step(value), 0).astype(int) for value in (1.0, rows.flipped))
    rate, magnetization = np.append(rows.flip_rates, np.nan), dataset.magnetization
    low, high = wilson(rate, n)
    staying = np.abs(spins[:-1] * spins[1:])
    before, after = (
        np.append(mean_spin(part * staying), np.nan) for part in (spins[:-1], spins[1:])
    )
    return by_step(
        dataset,
        np.arange(dataset.n_steps),
        users=np.count_nonzero(spins, axis=1),
        magnetization=magnetization,
        transitions=n,
        flips=flips,
        flip_rate=rate,
        low=low,
        high=high,
        by_exits=before - magnetization,
        by_flips=after - before,
        by_entries=np.append(magnetization[1:], np.nan) - after,
    )
