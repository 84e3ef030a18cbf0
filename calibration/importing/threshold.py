"""From a window's directed counts to its graph."""

from math import inf
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.compiling import compiled
from swaysim.abm.data.network import csr_view
from swaysim.abm.errors import SwaysimError
from swaysim.abm.progress import progress
from swaysim.calibration.importing.pairs import Pairs
from swaysim.calibration.importing.windows import Windows, spread, total

MinWeight = float | str
_ROUNDING = 1e-13  # in floats, 0.7 + 0.2 + 0.1 is under 1, and 0.1 + 0.2 is over 0.3


def check_min_weight(value: MinWeight) -> MinWeight:
    """`median`, or a number that is not negative."""
    if str(value).strip().lower() == "median":
        return "median"
    try:
        if 0 <= (number := float(value)) < inf:
            return int(number) if number.is_integer() else number
    except TypeError, ValueError:
        pass
    raise SwaysimError(f"--min-weight must be 'median' or a number from 0 up, not '{value}'.")


def _median_weight(ties: Pairs) -> float:
    """The median tie weight, or 0 if there are no ties."""
    if not len(ties):
        return 0.0
    least = ties.weights.min()
    if np.count_nonzero(ties.weights == least) > len(ties) / 2:  # usual for retweets, and quick
        return float(least)
    return float(np.median(ties.weights))


def _threshold(ties: Pairs, min_weight: MinWeight, median: float) -> Pairs:
    """The ties of at least `min_weight`, or with `median` those above the median weight."""
    if min_weight == "median":
        return ties.at_least(median * (1 + _ROUNDING))
    return ties.at_least(float(min_weight) * (1 - _ROUNDING))


def tie_graph(counts: csr_array, min_weight: MinWeight) -> csr_array:
    """A window's graph: J = W + Wᵀ without self-loops, then the threshold."""
    ties = Pairs.of(counts).ties()
    return _threshold(ties, min_weight, _median_weight(ties)).graph(counts.shape[0])


def window_graphs(
    windows: Windows, min_weight: MinWeight
) -> tuple[list[csr_array], list[dict[str, Any]]]:
    """Each window's `tie_graph`, and its size."""
    rows = windows.events.sum()
    slices = list(spread(lambda at: windows.slices[at].ties(), len(windows.slices), rows))

    def graph_of(step: int) -> tuple[csr_array, dict[str, Any]]:
        first, last = windows.spans[step]
        ties = total(slices[first:last])
        kept = _threshold(ties, min_weight, median := _median_weight(ties))
        graph = kept.graph(windows.accounts)
        return graph, {
            "events": int(windows.events[step]),
            "median_weight": median,
            "ties_before": len(ties),
            "ties": len(kept),
            "weight": float(kept.weights.sum()),
            "users": int(np.count_nonzero(has_tie(graph))),
        }

    graphs, sizes = [], []
    with progress("Windows", len(windows), "window") as bar:
        for graph, size in spread(graph_of, len(windows), rows):
            graphs.append(graph)
            sizes.append(size)
            bar.update()
    return graphs, sizes


def has_tie(graph: csr_array) -> np.ndarray:
    """Which accounts have a tie."""
    return graph.indptr[1:] != graph.indptr[:-1]


def among(graph: csr_array, kept: np.ndarray) -> csr_array:
    """The graph among the accounts where a mask is true."""
    return csr_view(*_among(graph.indptr, graph.indices, graph.data, kept))


@compiled
def _among(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    renumbered, users = np.empty(len(kept), np.int32), 0
    for account in range(len(kept)):
        renumbered[account] = users if kept[account] else -1
        users += kept[account]
    starts, count = np.zeros(users + 1, np.int32), 0
    ends, kept_weights = np.empty(len(indices), np.int32), np.empty(len(indices))
    for account in range(len(kept)):
        if kept[account]:
            for tie in range(indptr[account], indptr[account + 1]):
                ends[count], kept_weights[count] = renumbered[indices[tie]], weights[tie]
                count += ends[count] >= 0
            starts[renumbered[account] + 1] = count
    return starts, ends[:count], kept_weights[:count]


def one_way(counts: csr_array, graph: csr_array) -> csr_array:
    """Directed exposure: W along a graph's ties, so that only a retweeter listens."""
    return csr_array(counts.multiply(graph.astype(bool)))
