"""From a window's directed counts to its graph."""

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.importing.pairs import Pairs

MinWeight = float | str


def check_min_weight(value: MinWeight) -> MinWeight:
    """`median`, or a number that is not negative."""
    if str(value).strip().lower() == "median":
        return "median"
    try:
        if 0 <= (number := float(value)) < np.inf:
            return int(number) if number.is_integer() else number
    except (TypeError, ValueError):
        pass
    raise SwaysimError(f"--min-weight must be 'median' or a number from 0 up, not '{value}'.")


def median_weight(ties: Pairs) -> float:
    """The median tie weight, or 0 if there are no ties."""
    if not len(ties):
        return 0.0
    least = ties.weights.min()
    if np.count_nonzero(ties.weights == least) > len(ties) / 2:  # usual for retweets, and quick
        return float(least)
    return float(np.median(ties.weights))


def threshold(ties: Pairs, min_weight: MinWeight) -> Pairs:
    """The ties of at least `min_weight`, or with `median` those above the median weight."""
    if min_weight == "median":
        return ties.where(ties.weights > median_weight(ties))
    return ties.where(ties.weights >= float(min_weight))


def tie_graph(counts: csr_array, min_weight: MinWeight) -> csr_array:
    """A window's graph: J = W + Wᵀ without self-loops, then the threshold."""
    return threshold(Pairs.of(counts).ties(), min_weight).graph(counts.shape[0])


def one_way(counts: csr_array, graph: csr_array) -> csr_array:
    """Directed exposure: W along a graph's ties, so that only a retweeter listens."""
    return csr_array(counts.multiply(graph.astype(bool)))
