"""Sparse matrices, one a step, in a few flat arrays that map straight from disk."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
lazy from scipy.sparse import coo_array, csr_array

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import MAX_WEIGHT, MIN_WEIGHT


@lru_cache(maxsize=1)
def _blank(users: int) -> csr_array:
    return csr_array((users, users))


def csr_view(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> csr_array:
    """A square matrix on these very arrays, which hold each row sorted and each tie once."""
    matrix = copy(_blank(len(indptr) - 1))  # the constructor would copy a view of a larger array
    matrix.indptr, matrix.indices, matrix.data = indptr, indices, weights
    matrix.has_canonical_format = True
    return matrix


@dataclass(frozen=True, eq=False)
class Network:
    """A weighted graph for each step. Row i holds the users whom i listens to.

    Attributes:
        indptr: CSR row pointers, steps × (users + 1), each step counting from 0.
        offsets: Where each step starts in `indices` and `weights`.
        indices: Neighbours, sorted within a row.
        weights: Tie weights, all positive.
    """

    indptr: np.ndarray
    offsets: np.ndarray
    indices: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrices: Iterable[csr_array]) -> Network:
        """Stack square sparse matrices, one a step."""
        steps = [csr_array(matrix) for matrix in matrices]
        for matrix in steps:
            matrix.sum_duplicates()
        weights = np.concatenate([matrix.data for matrix in steps], dtype=np.float64)
        if weights.size and not MIN_WEIGHT <= weights.min() <= weights.max() <= MAX_WEIGHT:
            raise SwaysimError(
                f"The summed weight of a tie must lie between {MIN_WEIGHT:g} and {MAX_WEIGHT:g}, "
                f"but weights run from {weights.min():.15g} to {weights.max():.15g}."
            )
        return cls(
            np.array([matrix.indptr for matrix in steps], dtype=np.int32),
            np.cumsum([0, *(matrix.nnz for matrix in steps)], dtype=np.int64),
            np.concatenate([matrix.indices for matrix in steps], dtype=np.int32),
            weights,
        )

    def __len__(self) -> int:
        return len(self.indptr)

    def arrays(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A step's `indptr`, `indices` and `weights`, as views."""
        span = slice(self.offsets[step], self.offsets[step + 1])
        return self.indptr[step], self.indices[span], self.weights[span]

    def __getitem__(self, step: int) -> csr_array:
        """A step's matrix. It shares read-only memory, so copy it before you change it."""
        return csr_view(*self.arrays(range(len(self))[step]))


@dataclass(frozen=True, eq=False)
class Retweets:
    """A log's directed counts, from before the threshold and the filter on users.

    Time is cut into slices at every window's start and end, so overlapping windows share storage.
    Accounts are numbered as the dataset's users, followed by `others`.

    Attributes:
        accounts: How many accounts there are in all.
        others: Ids of the accounts that are not among the dataset's users.
        spans: For each window, its first slice and the one after its last.
        offsets: Where each slice starts in the three arrays below.
        source: Who retweeted (int32).
        target: Whom they retweeted (int32).
        weight: How often (float64).
    """

    accounts: int
    others: np.ndarray
    spans: np.ndarray
    offsets: np.ndarray
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    def window(self, step: int) -> csr_array:
        """W for a window: how often each row's account retweeted each column's."""
        rows = slice(*self.offsets[self.spans[step]])
        pairs = self.source[rows], self.target[rows]
        return coo_array((self.weight[rows], pairs), shape=(self.accounts,) * 2).tocsr()
