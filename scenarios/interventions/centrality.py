"""The scores by which selectors rank users."""

import threading

import numpy as np
lazy import networkit
lazy from scipy.sparse import csr_array, triu

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import recent_per_dataset

DAMPING = 0.85
PIVOTS = 64  # betweenness is exact up to EXACT_USERS, and estimated from this many sources beyond
EXACT_USERS = 1000
_networkit = threading.Lock()  # its seed and thread count are global


@recent_per_dataset
def score(dataset: Dataset, step: int, by: str) -> np.ndarray:
    """Each user's score, on the step's graph among users who have an opinion.

    Degree is the weight of those who listen to the user, so on directed data a hub is an author.
    """
    if by in ("degree", "cross_ties"):
        (indptr, heard, weights), spins = dataset.network.arrays(step), dataset.spins[step]
        listener = np.repeat(spins, np.diff(indptr))
        counted = listener != 0 if by == "degree" else listener * spins[heard] < 0
        return np.bincount(heard, weights * counted, dataset.n_users).astype(float, copy=False)
    rows, scores = dataset.active(step), np.zeros(dataset.n_users)
    graph = dataset.network[step][rows][:, rows]
    scores[rows] = (_pagerank if by == "pagerank" else _betweenness)(graph)
    return scores


def _pagerank(graph: csr_array) -> np.ndarray:
    """By power iteration, which is far quicker than converting the graph for a library."""
    strength, size = graph.sum(axis=1), graph.shape[0]
    spread = np.divide(DAMPING, strength, out=np.zeros(size), where=strength > 0)
    rank = np.full(size, 1 / size)
    for _ in range(120):  # the error shrinks by DAMPING each time, to under 1e-8
        rank = (rank * spread) @ graph
        rank += (1 - rank.sum()) / size
    return rank


def _betweenness(graph: csr_array) -> np.ndarray:
    """With distance 1 / weight, on the undirected graph."""
    ties, size = triu(graph.maximum(graph.T)).tocoo(), graph.shape[0]
    network = networkit.Graph(size, weighted=True)
    network.addEdges((1 / ties.data, (ties.row.astype(np.uint64), ties.col.astype(np.uint64))))
    with _networkit:
        threads = networkit.getMaxNumberOfThreads()
        networkit.setNumberOfThreads(1)  # in parallel, sums come in any order and ties may swap
        networkit.setSeed(0, False)
        try:
            if size <= EXACT_USERS:
                return np.array(networkit.centrality.Betweenness(network).run().scores())
            return np.array(
                networkit.centrality.EstimateBetweenness(network, PIVOTS).run().scores()
            )
        finally:
            networkit.setNumberOfThreads(threads)
