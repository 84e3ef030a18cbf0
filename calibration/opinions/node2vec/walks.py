"""node2vec's weighted second-order walks (Grover and Leskovec 2016)."""

import numpy as np

from swaysim.abm.engine.lanes import inlined, kernel
from swaysim.abm.engine.noise import mix
from swaysim.calibration.opinions.node2vec.sampling import draw, fraction


@inlined
def search_bias(
    indptr: np.ndarray, indices: np.ndarray, before: int, after: int, p: float, q: float
) -> float:
    """α: 1/p for a step back, 1 for a step to a neighbour of the user before, else 1/q."""
    if after == before:
        return 1 / p
    if q == 1:
        return 1.0
    if indptr[before + 1] - indptr[before] > indptr[after + 1] - indptr[after]:
        before, after = after, before  # search the shorter row
    low, high = indptr[before], indptr[before + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if indices[middle] < after else (low, middle)
    return 1.0 if indices[low] == after else 1 / q


@inlined
def _biased_step(ties: tuple, before: int, here: int, p: float, q: float, bits: np.uint64) -> int:
    """A neighbour of `here`, drawn in proportion to weight × α."""
    indptr, indices, weights, table = ties
    start, stop = indptr[here], indptr[here + 1]
    ceiling = max(1 / p, 1.0, 1 / q)
    for attempt in range(stop - start - 1):
        after = draw(table, start, stop, mix(bits, 2 * attempt + 1))
        height = fraction(mix(bits, 2 * attempt + 2)) * ceiling
        if height < search_bias(indptr, indices, before, after, p, q):
            return after
    # Rejection has now cost as much as weighing every tie, so do that.
    total, after = 0.0, 0
    for tie in range(start, stop):
        weight = weights[tie] * search_bias(indptr, indices, before, indices[tie], p, q)
        total += weight
        if fraction(mix(mix(bits, 0), tie)) * total < weight:
            after = indices[tie]
    return after


@kernel
def walk(ties: tuple, p: float, q: float, key: np.uint64, walks: np.ndarray) -> None:
    """Continue a walk down each column of `walks`, from the user in its first row.

    All walks advance together, so that their waits for memory overlap.

    Args:
        ties: A graph's `indptr`, `indices`, `weights` and alias table. Every user has a tie.
        p: The return parameter.
        q: The in-out parameter.
        key: Random bits, from which all draws follow.
        walks: Steps × walks.
    """
    indptr, table = ties[0], ties[3]
    for step in range(1, len(walks)):
        for column in range(walks.shape[1]):
            here, bits = walks[step - 1, column], mix(key, step * walks.shape[1] + column)
            if step == 1 or p == q == 1:
                walks[step, column] = draw(table, indptr[here], indptr[here + 1], bits)
            else:
                walks[step, column] = _biased_step(ties, walks[step - 2, column], here, p, q, bits)
