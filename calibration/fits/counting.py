"""Compiled loops over single transitions. Everything after them works on counts."""

import numpy as np

from swaysim.abm.compiling import compiled

_MIX = np.uint64(0x9E3779B97F4A7C15)


@compiled
def distinct_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    now: np.ndarray,
    after: np.ndarray,
    users: np.ndarray,
    row_of: np.ndarray,
) -> np.ndarray:
    """The distinct (spin, k, u, up, count) of some users at one step. Fills in each user's row.

    k and u are those of `Dataset.field`, summed here for these users only.
    """
    bits = int(np.log2(len(users) + 1)) + 2
    slots = np.full(1 << bits, -1, np.int32)  # a hash table of rows, with linear probing
    rows, size = np.empty((len(users), 5)), 0
    for position, user in enumerate(users):
        k = total = 0.0
        for tie in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            heard = weights[tie] * now[np.uint32(indices[tie])]
            k += abs(heard)
            total += heard
        spin, u, up = now[user], total / k if k else 0.0, after[user] > 0
        key = np.float64(k).view(np.uint64) >> np.uint64(9) ^ np.float64(u).view(np.uint64)
        key = (key ^ key >> np.uint64(32)) + np.uint64(spin + 1 + up)
        slot = np.int64(key * _MIX >> np.uint64(64 - bits))
        while True:
            row = int(slots[slot])
            if row < 0:
                slots[slot] = row = size
                size += 1
                rows[row, 0], rows[row, 1], rows[row, 2] = spin, k, u
                rows[row, 3], rows[row, 4] = up, 0
            if (rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]) == (spin, k, u, up):
                break
            slot = (slot + 1) & (len(slots) - 1)
        rows[row, 4] += 1
        row_of[position] = row
    return rows[:size].copy()


@compiled
def add_rows(
    targets: np.ndarray, sources: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """sums[targets] += values[sources], counting repeats."""
    for i in range(len(targets)):
        target, source = targets[i], sources[i]
        for column in range(values.shape[1]):
            sums[target, column] += values[source, column]
