"""One window's graph, as the readout's kernels take it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.compiling import compiled
from swaysim.abm.errors import SwaysimError


class Window(NamedTuple):
    """The users whom a path joins to an anchor, numbered afresh, and their ties in CSR form.

    Attributes:
        users: Each user's row in the whole graph, ascending.
        component: Each user's connected component.
        indptr: Where each user's ties start.
        indices: The other end of each tie, ascending within a user.
        weights: Each tie's weight.
        reverse: Where each tie stands in the other end's row.
    """

    users: np.ndarray
    component: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    reverse: np.ndarray

    def matrix(self, weights: np.ndarray | None = None) -> csr_array:
        """The ties as a SciPy matrix, with their own weights or with others."""
        ties = self.weights if weights is None else weights, self.indices, self.indptr
        return csr_array(ties, shape=(len(self.users),) * 2)

    def sum_around(self, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`matrix(weights) @ values`. On a small graph, making the matrix would take longer."""
        return _sum_around(self.indptr, self.indices, weights, values)

    def only_stance(self, stances: np.ndarray) -> np.ndarray:
        """For each user, the stance that all anchors of its component share, or else 0."""
        only = np.zeros(self.component.max() + 1, np.int8)
        only[self.component[stances > 0]] += 1
        only[self.component[stances < 0]] -= 1
        return only[self.component]


def as_graph(graph: csr_array, users: int) -> csr_array:
    """Any kind of matrix as a checked CSR array, with sorted rows and no stored zeros."""
    if not isinstance(graph, csr_array):
        graph = csr_array(graph)
    if graph.shape != (users, users):
        raise SwaysimError(f"A graph of shape {graph.shape} does not fit {users:,} users.")
    if not (graph.has_canonical_format and graph.data.all()):
        graph = graph.copy()
        graph.sum_duplicates()
        graph.eliminate_zeros()
    if graph.nnz and not 0 < graph.data.min() <= graph.data.max() < np.inf:
        raise SwaysimError("Tie weights must be finite, and not negative.")
    return graph


def anchored_part(graph: csr_array, anchors: np.ndarray) -> Window:
    """Cut a symmetric graph down to the components that hold an anchor."""
    graph = as_graph(graph, len(anchors))
    *arrays, symmetric = _cut(
        _frozen(graph.indptr, np.int32),
        _frozen(graph.indices, np.int32),
        _frozen(graph.data, np.float64),
        np.flatnonzero(anchors),
    )
    if not symmetric:
        raise SwaysimError("Opinions are read from a symmetric graph. Pass W + W.T.")
    return Window(*arrays)


def _frozen(array: np.ndarray, dtype: type) -> np.ndarray:
    """A read-only view of one type, since Numba compiles afresh for each kind of array."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@compiled
def _sum_around(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, values: np.ndarray
) -> np.ndarray:
    sums = np.empty(len(values))
    for user in range(len(values)):
        total = 0.0
        for tie in range(np.uint32(indptr[user]), np.uint32(indptr[user + 1])):
            total += weights[tie] * values[np.uint32(indices[tie])]
        sums[user] = total
    return sums


@compiled
def _cut(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, seeds: np.ndarray) -> tuple:
    """The fields of a `Window`, and whether every tie has a reverse."""
    label = np.zeros(len(indptr) - 1, np.int32)  # a component from 1, later the new number
    queue = np.empty(len(label), np.int32)
    head = count = ties = components = 0
    for seed in seeds:
        if label[seed] or indptr[seed] == indptr[seed + 1]:
            continue
        components += 1
        label[seed], queue[count] = components, seed
        count += 1
        while head < count:
            user = queue[head]
            head += 1
            ties += indptr[user + 1] - indptr[user]
            for tie in range(indptr[user], indptr[user + 1]):
                if not label[indices[tie]]:
                    label[indices[tie]], queue[count] = components, indices[tie]
                    count += 1

    users, component = np.empty(count, np.int32), np.empty(count, np.int32)
    starts, cursor = np.zeros(count + 1, np.int32), np.empty(count, np.int32)
    row = 0
    for user in range(len(label)):
        if label[user]:
            users[row], component[row], cursor[row] = user, label[user] - 1, starts[row]
            starts[row + 1] = starts[row] + indptr[user + 1] - indptr[user]
            label[user] = row
            row += 1

    ends, reverse, kept = np.empty(ties, np.int32), np.empty(ties, np.int32), np.empty(ties)
    symmetric = True
    for row in range(count):
        shift = indptr[users[row]] - starts[row]
        for tie in range(starts[row], starts[row + 1]):
            other = label[indices[tie + shift]]
            # Rows are sorted, so the reverse is the first tie of `other` not yet matched.
            ends[tie], reverse[tie], kept[tie] = other, cursor[other], weights[tie + shift]
            cursor[other] += 1
    for row in range(count):
        symmetric &= cursor[row] == starts[row + 1]
    if symmetric:
        for tie in range(ties):
            symmetric &= reverse[reverse[tie]] == tie
    return users, component, starts, ends, kept, reverse, symmetric
