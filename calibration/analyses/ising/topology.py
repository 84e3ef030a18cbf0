"""Mean clustering and mean betweenness of one undirected graph.

Most users of a retweet graph are leaves, which close no triangle and lie inside no path. So both
measures work on the core, the users with two or more ties.
"""

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.compiling import compiled
from swaysim.calibration.opinions.graph import anchored_part

BUCKETS = 1024


@compiled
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


@compiled(error_model="numpy")
def _nodes_inside(
    indptr: np.ndarray,
    indices: np.ndarray,
    lengths: np.ndarray,
    leaves: np.ndarray,
    width: float,
    source: int,
    head_start: float,
) -> float:
    """How many nodes lie inside the shortest paths from one pivot, summed over their other ends.

    The pivot is the core's node `source`, or with a `head_start` one of its `leaves`.

    This is Dijkstra's search with a ring of buckets of some `width` in place of a heap. A node
    passes on only the paths that it has not passed on yet, so the order within a bucket is free.
    """
    size = len(indptr) - 1
    distance = np.full(size, np.inf)
    paths, hops = np.zeros(size), np.zeros(size)  # shortest paths to each node, and all their ties
    new_paths, new_hops = np.zeros(size), np.zeros(size)
    # Each bucket is a circular list through a sentinel. A node in no list points to itself.
    after, before = (
        np.arange(size + BUCKETS, dtype=np.uint32),
        np.arange(size + BUCKETS, dtype=np.uint32),
    )
    distance[source], new_paths[source] = head_start, 1.0
    node, bucket, waiting = source, int(head_start / width) % BUCKETS, 0
    while True:
        count, total = new_paths[node], new_hops[node]
        paths[node] += count
        hops[node] += total
        new_paths[node] = new_hops[node] = 0.0
        here = distance[node]
        for tie in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            other, reach = np.uint32(indices[tie]), here + lengths[tie]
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
    # A path of h ties has h − 1 nodes inside it, and one more if it goes on to a leaf.
    # The pivot's path to itself counts as −1, or as +1 from a leaf: take that back.
    from_leaf = 1.0 if head_start else 0.0
    inside = 1 - 2 * from_leaf
    for node in range(size):
        if paths[node]:
            inside += (hops[node] / paths[node] + from_leaf) * (1 + leaves[node]) - 1
    return inside


class Topology:
    """A symmetric graph, whose nodes are the `users` with a tie."""

    def __init__(self, graph: csr_array) -> None:
        tied = anchored_part(graph, np.diff(graph.indptr) > 0)
        self.users, self.component, self.graph = tied.users, tied.component, tied.matrix()
        self.ties = np.diff(self.graph.indptr)
        inner = np.flatnonzero(self.ties > 1)
        self.inner = inner[np.argsort(-self.ties[inner], kind="stable")]
        # The transpose of a symmetric matrix is itself, with its rows sorted.
        self.core = self.graph[self.inner][:, self.inner].T.tocsr()

    def mean_clustering(self) -> float:
        """The unweighted clustering coefficient, averaged over nodes."""
        ties = self.ties[self.inner].astype(float)
        triangles = _triangles(self.core.indptr, self.core.indices)
        return float((2 * triangles / (ties * (ties - 1))).sum() / len(self.users))

    def mean_betweenness(self, pivots: np.ndarray) -> float:
        """Normalised betweenness with distance 1 / weight, averaged over nodes.

        Summed over nodes, betweenness counts the nodes inside the shortest paths between all
        pairs. So the mean needs only path lengths, here from the nodes in `pivots`.
        """
        if not len(self.inner):
            return 0.0
        graph, core, size = self.graph, self.core, len(self.users)
        lengths, leaves = 1 / core.data, self.ties[self.inner] - np.diff(core.indptr)
        width = max(lengths.min(), lengths.max() / (BUCKETS - 2)) if core.nnz else 1.0
        place = np.full(size, -1)
        place[self.inner] = np.arange(len(self.inner))
        is_leaf, tie = self.ties[pivots] == 1, graph.indptr[pivots]
        sources = place[np.where(is_leaf, graph.indices[tie], pivots)]
        head_starts = np.minimum(is_leaf / graph.data[tie], width * BUCKETS)
        inside = sum(
            _nodes_inside(core.indptr, core.indices, lengths, leaves, width, source, head_start)
            for source, head_start in zip(sources.tolist(), head_starts.tolist(), strict=True)
            if source >= 0
        )
        # Scale by pairs that are connected, which removes the luck of hitting a large component.
        others = np.bincount(self.component)[self.component] - 1.0
        total = inside * others.sum() / others[pivots].sum()
        return float(total / size / (size - 1) / (size - 2))
