"""Who matches a selector at a step, and in what order. Both read only the observed data."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array, triu

from swaysim.abm.data.dataset import Dataset
from swaysim.scenarios.interventions.selector import Selector

DAMPING = 0.85
PIVOTS = 64  # betweenness is exact up to EXACT_USERS, and estimated from this many sources beyond
EXACT_USERS = 1000
_KEPT = 32
_networkit = threading.Lock()  # its seed and thread count are global


def _cached(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Keep the last few results for each dataset, for as long as that dataset lives."""
    results: WeakKeyDictionary[Dataset, dict[Any, np.ndarray]] = WeakKeyDictionary()

    @wraps(function)
    def lookup(key: Any, dataset: Dataset, step: int) -> np.ndarray:
        known = results.setdefault(dataset, {})
        if (result := known.get((key, step))) is None:
            if len(known) >= _KEPT:
                known.clear()
            result = known[key, step] = function(key, dataset, step)
            result.flags.writeable = False
        return result

    return lookup


def with_ids(selector: Selector) -> Selector:
    """A selector whose file has been read."""
    if not selector.file:
        return selector
    from swaysim.calibration.reading.stances import read_accounts

    ids = (*(selector.ids or ()), *read_accounts(selector.file)[0].to_pylist())
    return selector.model_copy(update={"ids": ids, "file": None})


def rows_of(ids: tuple[str, ...], dataset: Dataset) -> np.ndarray:
    """The row of each id, or of each `@handle` in any letter case. −1 where there is none."""
    rows = {user: row for row, user in enumerate(dataset.users)}
    handles = () if dataset.handles is None else dataset.handles
    by_handle = {f"@{name.lower().lstrip('@')}": row for row, name in enumerate(handles) if name}
    return np.array([rows.get(user, by_handle.get(user.lower(), -1)) for user in ids], int)


@_cached
def _listed(selector: Selector, dataset: Dataset, _: int) -> np.ndarray:
    listed = np.zeros(dataset.n_users + 1, bool)
    listed[rows_of(with_ids(selector).ids or (), dataset)] = True
    return listed[:-1]


def matches(selector: Selector, dataset: Dataset, step: int) -> np.ndarray:
    """Whether each user is present at a step and passes the selector's filters."""
    spins = dataset.spins[step]
    passes = spins == selector.camp if selector.camp else spins != 0
    if selector.opinion:
        passes &= (selector.opinion[0] <= dataset.x[step]) & (
            dataset.x[step] <= selector.opinion[1]
        )
    if selector.newcomers:
        passes &= dataset.first_seen > max(step - selector.newcomers, -1)
    if selector.ids is not None or selector.file:
        passes &= _listed(selector, dataset, 0)
    return passes


def first_matches(selector: Selector, dataset: Dataset) -> np.ndarray:
    """The rows that match at the step at which they are first seen. Step 0 has no newcomers."""
    steps = range(bool(selector.newcomers), dataset.n_steps)
    found = np.zeros(dataset.n_users, bool)
    for step in steps:
        found |= (dataset.first_seen == step) & matches(selector, dataset, step)
    return np.flatnonzero(found)


@_cached
def ordered(selector: Selector, dataset: Dataset, step: int) -> np.ndarray:
    """The rows that match, highest score first. Equal scores keep the dataset's order."""
    rows = np.flatnonzero(matches(selector, dataset, step))
    if selector.by == "random":
        return rows
    return rows[np.argsort(-score(selector.by, dataset, step)[rows], kind="stable")]


@_cached
def score(by: str, dataset: Dataset, step: int) -> np.ndarray:
    """Each user's score, on the step's graph among users who have an opinion.

    Degree is the weight of those who listen to the user, so on directed data a hub is an author.
    """
    graph, spins = dataset.network[step], dataset.spins[step]
    if by == "degree":
        return (spins != 0) @ graph
    if by == "cross_ties":
        return np.where(spins > 0, (spins < 0) @ graph, (spins > 0) @ graph)
    rows, scores = dataset.active(step), np.zeros(dataset.n_users)
    scores[rows] = (_pagerank if by == "pagerank" else _betweenness)(graph[rows][:, rows])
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
    import networkit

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
