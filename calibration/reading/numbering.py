"""Numbers the distinct ids of a stream of blocks, without keeping the blocks' text.

Ids are told apart by a 96-bit fingerprint. Among 20 million ids, two share one with a chance
near 1e-15. Threads take the fingerprints, and only the table look-up runs in turn.
"""

import numpy as np
import pyarrow as pa

from swaysim.abm.compiling import compiled

_LOW = np.uint64(0xFFFFFFFF)


@compiled(inline="always")
def _mix(value: np.uint64, factor: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(29))) * factor
    return value ^ (value >> np.uint64(32))


@compiled
def _fingerprints(words: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    one = np.uint64(1)
    for row in range(len(out)):
        start, stop = offsets[row], offsets[row + 1]
        first = second = np.uint64(stop - start) * np.uint64(0x9E3779B97F4A7C15)
        shift, at, left = np.uint64((start & 7) << 3), np.uint64(start >> 3), stop - start
        while left > 0:  # eight bytes at a time, across two aligned words
            word = words[at] >> shift | words[at + one] << one << (np.uint64(63) - shift)
            at, left = at + one, left - 8
            word <<= np.uint64(8 * max(0, -left))
            first = _mix(first ^ word, np.uint64(0xBF58476D1CE4E5B9))
            second = _mix(second + first, np.uint64(0x94D049BB133111EB))
        out[row, 0], out[row, 1] = second, first & ~_LOW


def fingerprints(texts: pa.Array) -> np.ndarray:
    """Two words for each text. Empty text gives zeros."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    words = np.empty((bounds[-1] - bounds[0]) // 8 + 2, np.uint64)
    words.view(np.uint8)[: bounds[-1] - bounds[0]] = np.frombuffer(data, np.uint8)[
        bounds[0] : bounds[-1]
    ]
    out = np.empty((len(texts), 2), np.uint64)
    _fingerprints(words, bounds - bounds[0], out)
    return out


@compiled
def _look_up(
    table: np.ndarray, prints: np.ndarray, known: int, codes: np.ndarray, new: np.ndarray
) -> int:
    """Open addressing. The low half of a slot's second word is its code + 1, or 0 if it is free."""
    mask, added = np.uint64(len(table) - 1), 0
    for row in range(len(prints)):  # with no branch, many reads of the table are under way at once
        slot = prints[row, 0] & mask
        found = (table[slot, 0] == prints[row, 0]) & (table[slot, 1] & ~_LOW == prints[row, 1])
        codes[row] = np.int32(table[slot, 1] & _LOW) * found - 1
    for row in range(len(prints)):
        if codes[row] >= 0:
            continue
        first, second = prints[row, 0], prints[row, 1]
        slot = first & mask
        while table[slot, 1] and (table[slot, 0] != first or table[slot, 1] & ~_LOW != second):
            slot = (slot + np.uint64(1)) & mask
        if not table[slot, 1]:
            new[added] = row
            added += 1
            table[slot, 0], table[slot, 1] = first, second | np.uint64(known + added)
        codes[row] = (table[slot, 1] & _LOW) - np.uint64(1)
    return added


class Numbering:
    """Gives each distinct text a code, in order of first appearance."""

    def __init__(self) -> None:
        self._table = np.zeros((1, 2), np.uint64)
        self._texts = [pa.array([], pa.string())]
        self._prints = [np.empty((0, 2), np.uint64)]
        self._known = 0

    def codes(self, texts: pa.Array, prints: np.ndarray) -> np.ndarray:
        """The codes of texts whose fingerprints are `prints`."""
        if (needed := 2 * (self._known + len(texts))) > len(self._table):
            self._table = np.zeros((1 << needed.bit_length(), 2), np.uint64)
            self._insert(np.concatenate(self._prints), 0)
        codes, new = self._insert(prints, self._known)
        self._texts.append(texts.take(new))
        self._prints.append(prints[new])
        self._known += len(new)
        return codes

    def texts(self) -> pa.Array:
        """The text of each code."""
        return pa.concat_arrays(self._texts)

    def _insert(self, prints: np.ndarray, known: int) -> tuple[np.ndarray, np.ndarray]:
        codes, new = np.empty(len(prints), np.int32), np.empty(len(prints), np.int32)
        return codes, new[: _look_up(self._table, prints, known, codes, new)]
