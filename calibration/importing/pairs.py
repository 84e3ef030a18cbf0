"""Weighted pairs of accounts as sorted keys, which add up several times faster than matrices.

A key holds the lower account, the higher account, and a last bit that is set if the higher one is
the source. Both directions of a pair therefore sort side by side.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.compiling import compiled
from swaysim.abm.data.network import csr_view

_HALF = (1 << 31) - 1


@compiled
def keys_by_slice(
    source: np.ndarray, target: np.ndarray, slices: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Each row's key, grouped so that slice i begins at `starts[i]`, in the order of the rows."""
    keys, free = np.empty(len(source), np.int64), starts.copy()
    for row in range(len(source)):
        one, other = np.int64(source[row]), np.int64(target[row])
        keys[free[slices[row]]] = min(one, other) << 32 | max(one, other) << 1 | (one > other)
        free[slices[row]] += 1
    return keys


@compiled
def _sum_runs(keys: np.ndarray, weights: np.ndarray, fold: bool) -> tuple[np.ndarray, np.ndarray]:
    """Sum equal neighbours. To fold is to forget the direction, and to drop self-loops."""
    distinct, sums = np.empty(len(keys), np.int64), np.zeros(len(keys))
    at, last = -1, -1
    for row in range(len(keys)):
        key = keys[row] & ~np.int64(fold)
        if fold and key >> 32 == key >> 1 & _HALF:
            continue
        at += key != last
        distinct[at] = last = key
        sums[at] += weights[row]
    return distinct[: at + 1].copy(), sums[: at + 1].copy()  # a view would keep the whole buffer


@compiled
def _merge(
    keys: np.ndarray, weights: np.ndarray, other_keys: np.ndarray, other_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    merged = np.empty(len(keys) + len(other_keys), np.int64)
    sums = np.empty(len(merged))
    one = other = at = np.uint64(0)
    while one < len(keys) and other < len(other_keys):  # no branch: it would be guessed wrong
        first, second = keys[one] <= other_keys[other], keys[one] >= other_keys[other]
        merged[at] = min(keys[one], other_keys[other])
        sums[at] = first * weights[one] + second * other_weights[other]
        one, other, at = one + np.uint64(first), other + np.uint64(second), at + np.uint64(1)
    for rest_keys, rest_weights, start in (
        (keys, weights, one),
        (other_keys, other_weights, other),
    ):
        for row in range(start, len(rest_keys)):
            merged[at], sums[at] = rest_keys[row], rest_weights[row]
            at += np.uint64(1)
    return merged[:at], sums[:at]


@compiled
def _at_least(keys: np.ndarray, weights: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    kept_keys, kept_weights, count = np.empty(len(keys), np.int64), np.empty(len(keys)), 0
    for at in range(len(keys)):
        kept_keys[count], kept_weights[count] = keys[at], weights[at]
        count += weights[at] >= least
    return kept_keys[:count], kept_weights[:count]


@compiled
def _both_ways(
    keys: np.ndarray, weights: np.ndarray, accounts: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr = np.zeros(accounts + 2, np.int32)
    for key in keys:
        indptr[(key >> 32) + 2] += 1
        indptr[(key >> 1 & _HALF) + 2] += 1
    for row in range(accounts):
        indptr[row + 2] += indptr[row + 1]
    indices, data = np.empty(2 * len(keys), np.int32), np.empty(2 * len(keys))
    for at in range(len(keys)):  # a row gets its lower neighbours first, so it ends up sorted
        low, high = keys[at] >> 32, keys[at] >> 1 & _HALF
        for row, column in ((low, high), (high, low)):
            indices[indptr[row + 1]], data[indptr[row + 1]] = column, weights[at]
            indptr[row + 1] += 1
    return indptr[:-1], indices, data


@dataclass(frozen=True, eq=False)
class Pairs:
    """Distinct keys in rising order, and the weight of each."""

    keys: np.ndarray
    weights: np.ndarray

    @classmethod
    def count(cls, keys: np.ndarray, weights: np.ndarray | None = None) -> Pairs:
        """Sum the weights of equal keys. Without weights, each counts once."""
        if weights is None:
            return cls(*_sum_runs(np.sort(keys), np.ones(len(keys)), False))
        order = np.argsort(keys)
        return cls(*_sum_runs(keys[order], weights[order], False))

    @classmethod
    def of(cls, counts: csr_array) -> Pairs:
        """The entries of a matrix of directed counts."""
        entries = counts.tocoo()
        source, target = (end.astype(np.int32, copy=False) for end in entries.coords)
        keys = keys_by_slice(
            source, target, np.zeros(entries.nnz, np.uint16), np.zeros(1, np.int64)
        )
        return cls.count(keys, entries.data.astype(float, copy=False))

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: Pairs) -> Pairs:
        return Pairs(*_merge(self.keys, self.weights, other.keys, other.weights))

    def where(self, kept: np.ndarray) -> Pairs:
        """The pairs where a mask is true."""
        rows = np.flatnonzero(kept)
        return Pairs(self.keys[rows], self.weights[rows])

    def at_least(self, weight: float) -> Pairs:
        """The pairs of this weight or more."""
        return Pairs(*_at_least(self.keys, self.weights, weight))

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's source and target."""
        low, high = (self.keys >> 32).astype(np.int32), (self.keys >> 1 & _HALF).astype(np.int32)
        swap = (low ^ high) * (self.keys & 1).astype(np.int32)
        return low ^ swap, high ^ swap

    def ties(self) -> Pairs:
        """J = W + Wᵀ without self-loops, each pair once."""
        return Pairs(*_sum_runs(self.keys, self.weights, True))

    def graph(self, accounts: int) -> csr_array:
        """The symmetric matrix of what `ties` returned."""
        return csr_view(*_both_ways(self.keys, self.weights, accounts))
