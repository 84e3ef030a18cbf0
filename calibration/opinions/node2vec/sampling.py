"""Weighted draws in constant time, by the alias method."""

import numpy as np

from swaysim.abm.compiling import compiled
from swaysim.abm.engine.lanes import inlined

_WHOLE = 2**32 - 1


@compiled(error_model="numpy")
def alias_table(indptr: np.ndarray, items: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A table for each row of a CSR matrix. A slot is (threshold, item under it, item over it)."""
    table = np.empty((len(items), 3), np.uint32)
    share = np.empty(len(items))
    small, large = np.empty(len(items), np.int32), np.empty(len(items), np.int32)
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        total, smalls, larges = 0.0, 0, 0
        for slot in range(start, stop):
            total += weights[slot]
        for slot in range(start, stop):
            share[slot] = weights[slot] * (stop - start) / total
            table[slot, 0], table[slot, 1], table[slot, 2] = _WHOLE, items[slot], items[slot]
            if share[slot] < 1:
                small[smalls] = slot
                smalls += 1
            else:
                large[larges] = slot
                larges += 1
        # Fill up each small slot from a large one, which may become small in turn.
        while smalls and larges:
            smalls -= 1
            slot, donor = small[smalls], large[larges - 1]
            table[slot, 0], table[slot, 2] = share[slot] * _WHOLE, items[donor]
            share[donor] -= 1 - share[slot]
            if share[donor] < 1:
                larges -= 1
                small[smalls] = donor
                smalls += 1
    return table


@inlined
def below(bits: np.uint64, count: int) -> int:
    """A whole number under `count`, from the high half of 64 random bits."""
    return int(np.int64(((bits >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)))


@inlined
def fraction(bits: np.uint64) -> float:
    """A number in [0, 1), from the low half of 64 random bits."""
    return np.uint32(bits) * 2.0**-32


@inlined
def draw(table: np.ndarray, start: int, stop: int, bits: np.uint64) -> int:
    """An item of the row that fills these slots, from 64 random bits."""
    slot = np.uint64(start + below(bits, stop - start))
    return int(np.int64(table[slot, np.uint64(1 + (np.uint32(bits) >= table[slot, 0]))]))
