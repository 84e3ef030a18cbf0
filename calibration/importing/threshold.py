"""From a window's directed counts to its graph."""

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.errors import SwaysimError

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


def symmetric(counts: csr_array) -> csr_array:
    """J = W + Wᵀ, without self-loops."""
    if counts.diagonal().any():
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        counts = _where(counts, rows != counts.indices)
    return counts + counts.T


def threshold(ties: csr_array, min_weight: MinWeight) -> csr_array:
    """The ties of at least `min_weight`, or with `median` those above the median weight."""
    if min_weight == "median":
        return _where(ties, ties.data > median_weight(ties))
    return _where(ties, ties.data >= float(min_weight))


def tie_graph(counts: csr_array, min_weight: MinWeight) -> csr_array:
    """A window's graph: J = W + Wᵀ without self-loops, then the threshold."""
    return threshold(symmetric(counts), min_weight)


def median_weight(ties: csr_array) -> float:
    """The median tie weight, or 0 if there are no ties."""
    if not ties.nnz:
        return 0.0
    least = ties.data.min()
    if np.count_nonzero(ties.data == least) > ties.nnz / 2:  # usual for retweets, and quick
        return float(least)
    return float(np.median(ties.data))


def one_way(counts: csr_array, ties: csr_array) -> csr_array:
    """Directed exposure: W along the ties, so that only a retweeter listens."""
    return csr_array(counts.multiply(ties.astype(bool)))


def _where(matrix: csr_array, kept: np.ndarray) -> csr_array:
    if kept.all():
        return matrix
    at = np.flatnonzero(kept)
    before = np.zeros(len(kept) + 1, matrix.indptr.dtype)
    np.cumsum(kept, out=before[1:])
    return csr_array((matrix.data[at], matrix.indices[at], before[matrix.indptr]), matrix.shape)
