"""Mean clustering and mean betweenness of one undirected graph.

Most users of a retweet graph are leaves, which close no triangle and lie inside no path. So both
measures work on the core, the users with two or more ties.
"""

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

BUCKETS = 1024


@njit(cache=True, nogil=True)
def _triangles(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Triangles at each node. Nodes come by falling degree, and rows are sorted.

    Each is found once, from its last node, so a hub's many ties are never scanned in pairs.
    """
    size = len(indptr) - 1
    triangles, neighbour_of = np.zeros(size), np.full(size, -1)
    for last in range(size):
        for middle in indices[indptr[last] : indptr[last + 1]]:
            if middle >= last:
                break
            neighbour_of[middle] = last
            for first in indices[indptr[middle] : indptr[middle + 1]]:
                if first >= middle:
                    break
                if neighbour_of[first] == last:
                    triangles[first] += 1
                    triangles[middle] += 1
                    triangles[last] += 1
    return triangles


@njit(cache=True, nogil=True)
def _mean_hops(
    indptr: np.ndarray,
    indices: np.ndarray,
    lengths: np.ndarray,
    width: float,
    source: int,
    head_start: float,
) -> np.ndarray:
    """The mean number of ties on the shortest paths to each node, or -1 where there is none.

    This is Dijkstra's search with a ring of buckets of some `width` in place of a heap. A node
    passes on only the paths that it has not passed on yet, so the order within a bucket is free.
    """
    size = len(indptr) - 1
    distance = np.full(size, np.inf)
    paths, hops, new_paths, new_hops = (
        np.zeros(size),
        np.zeros(size),
        np.zeros(size),
        np.zeros(size),
    )
    # Each bucket is a circular list through a sentinel. A node in no list points to itself.
    after, before = np.arange(size + BUCKETS), np.arange(size + BUCKETS)
    distance[source], new_paths[source] = head_start, 1.0
    node, bucket, waiting = source, int(head_start / width) % BUCKETS, 0
    while True:
        count, total = new_paths[node], new_hops[node]
        paths[node] += count
        hops[node] += total
        new_paths[node] = new_hops[node] = 0.0
        here = distance[node]
        for tie in range(indptr[node], indptr[node + 1]):
            other, reach = indices[tie], here + lengths[tie]
            if reach > distance[other] or reach == here:
                continue
            if reach < distance[other]:
                distance[other] = reach
                paths[other] = hops[other] = new_paths[other] = new_hops[other] = 0.0
            new_paths[other] += count
            new_hops[other] += total + count
            waiting += after[other] == other
            after[before[other]], before[after[other]] = after[other], before[other]
            end = size + int(reach / width) % BUCKETS
            after[other], before[other] = end, before[end]
            after[before[end]] = before[end] = other
        if waiting == 0:
            break
        while after[size + bucket] == size + bucket:
            bucket = (bucket + 1) % BUCKETS
        node = after[size + bucket]
        after[size + bucket], before[after[node]] = after[node], size + bucket
        after[node] = before[node] = node
        waiting -= 1
    for node in range(size):
        hops[node] = hops[node] / paths[node] if paths[node] else -1.0
    return hops


class Topology:
    """A symmetric graph, whose nodes are the users with a tie."""

    def __init__(self, graph: csr_array) -> None:
        self.graph, self.ties = graph, np.diff(graph.indptr)
        self.size = int(np.count_nonzero(self.ties))
        inner = np.flatnonzero(self.ties > 1)
        self.inner = inner[np.argsort(-self.ties[inner], kind="stable")]
        self.place = np.full(len(self.ties), -1)
        self.place[self.inner] = np.arange(len(inner))
        # The transpose of a symmetric matrix is itself, with its rows sorted.
        self.core = graph[self.inner][:, self.inner].T.tocsr()

    def mean_clustering(self) -> float:
        """The unweighted clustering coefficient, averaged over nodes."""
        ties = self.ties[self.inner].astype(float)
        triangles = _triangles(self.core.indptr, self.core.indices)
        return float((2 * triangles / (ties * (ties - 1))).sum() / self.size)

    def mean_betweenness(self, pivots: np.ndarray) -> float:
        """Normalised betweenness with distance 1 / weight, averaged over nodes.

        Summed over nodes, betweenness counts the nodes inside the shortest paths between all
        pairs. So the mean needs only path lengths, here from the nodes in `pivots`.
        """
        if not len(self.inner):
            return 0.0
        core, inside = self.core, 0.0
        lengths, leaves = 1 / core.data, self.ties[self.inner] - np.diff(core.indptr)
        width = max(lengths.min(), lengths.max() / (BUCKETS - 2)) if core.nnz else 1.0
        for pivot in pivots:
            leaf, tie = int(self.ties[pivot] == 1), self.graph.indptr[pivot]
            source = self.place[self.graph.indices[tie] if leaf else pivot]
            if source >= 0:
                head_start = min(leaf / self.graph.data[tie], width * BUCKETS)
                hops = _mean_hops(core.indptr, core.indices, lengths, width, source, head_start)
                reached = hops >= 0
                # A path of h ties has h − 1 nodes inside it, and one more if it goes on to a leaf.
                # The pivot's path to itself counts as −1, or as +1 from a leaf: take that back.
                inside += (((hops + leaf) * (1 + leaves) - 1) * reached).sum() + 1 - 2 * leaf
        # Scale by pairs that are connected, which removes the luck of hitting a large component.
        component = connected_components(self.graph, connection="strong")[1]
        others = np.bincount(component)[component] - 1.0
        total = inside * others.sum() / others[pivots].sum()
        return float(total / self.size / (self.size - 1) / (self.size - 2))
