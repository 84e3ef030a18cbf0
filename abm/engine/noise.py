"""Keyed noise: every draw is a function of (seed, replicate, step, user, purpose).

Nothing depends on threads, batch size or the order of draws, and two arms share their noise.
"""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from swaysim.abm.engine.lanes import (
    Lanes,
    fill,
    inlined,
    kernel,
    load,
    pack,
    sqrt,
    store,
    to_float,
)
from swaysim.abm.engine.maths import log_ratio, sin
from swaysim.abm.threads import split

GRAIN = 8192  # the fewest users worth handing to a second thread


@inlined
def mix(state: np.uint64, value: int) -> np.uint64:
    """Fold a value into a 64-bit hash, with SplitMix64's finaliser."""
    z = np.uint64(state) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def uniform(keys: np.ndarray, stream: int, item: int, like: Lanes) -> Lanes:
    """A draw in (0, 1) for each lane, from one of the two streams of `Noise.keys`."""
    h = (load(keys, 2 * stream, like) ^ mix(np.uint64(0), item)) * 0x7FEB352D
    h = ((h ^ (h >> 15)) + load(keys, 2 * stream + 1, like)) * 0x846CA68B
    h = (h ^ (h >> 16)) * 0x9E3779B1
    return to_float((h >> 8) | 1) * 2.0**-24


@inlined
def normal(keys: np.ndarray, item: int, like: Lanes) -> Lanes:
    """A standard normal draw for each lane (Box–Muller)."""
    radius = sqrt(2 * log_ratio(fill(1, like), uniform(keys, 0, item, like)))
    return radius * sin((uniform(keys, 1, item, like) - 0.5) * math.pi)


@inlined
def draw(keys: np.ndarray, lane: int, item: int, below: int) -> np.uint64:
    """A keyed whole number from 0 to `below` − 1."""
    bits = mix(np.uint64(keys[0, lane]) << np.uint64(32) | np.uint64(keys[1, lane]), item)
    return (bits >> np.uint64(32)) * np.uint64(below) >> np.uint64(32)


@kernel
def _keys(seed: int, first: int, steps: np.ndarray, purpose: int, keys: np.ndarray) -> None:
    for lane, step in enumerate(steps):
        state = mix(mix(mix(mix(np.uint64(0), seed), first + lane), step), purpose)
        for row in range(len(keys)):
            keys[row, lane] = mix(state, row) >> np.uint64(32)


@kernel
def _table(like: tuple, keys: np.ndarray, gaussian: bool, out: np.ndarray) -> None:
    for item in range(len(out)):
        store(out, item, normal(keys, item, like) if gaussian else uniform(keys, 0, item, like))


@kernel
def _chance(
    start: int,
    stop: int,
    like: tuple,
    keys: np.ndarray,
    probability: np.ndarray,
    words: np.ndarray,
) -> None:
    for item in range(start, stop):
        if words[item]:
            words[item] &= pack(uniform(keys, 0, item, like) < load(probability, 0, like))


@dataclass(frozen=True)
class Noise:
    """The draws of `width` consecutive replicates, from number `first` on.

    A `step` is one number, or one for each lane. A `purpose` is any text.
    """

    seed: int
    first: int
    width: int

    @property
    def like(self) -> tuple[int, ...]:
        """Tells a kernel its width at compile time: a tuple's length is part of its type."""
        return (0,) * self.width

    def spread(self, value: float | np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """A number, or one for each replicate, as a value for every lane."""
        lanes: np.ndarray = np.zeros(self.width, dtype)
        lanes[: np.size(value) if np.ndim(value) else None] = value
        return lanes

    def keys(self, purpose: str, step: int | np.ndarray) -> np.ndarray:
        """What kernels draw from: two streams of two 32-bit keys, for each lane."""
        keys = np.empty((4, self.width), np.uint32)
        steps = self.spread(step, np.int64)
        _keys(self.seed, self.first, steps, zlib.crc32(purpose.encode()), keys)
        return keys

    def uniform(self, purpose: str, step: int | np.ndarray, count: int) -> np.ndarray:
        """Draws in (0, 1), count × lanes."""
        return self._draw(purpose, step, count, gaussian=False)

    def normal(self, purpose: str, step: int | np.ndarray, count: int) -> np.ndarray:
        """Standard normal draws, count × lanes."""
        return self._draw(purpose, step, count, gaussian=True)

    def _draw(self, purpose: str, step: int | np.ndarray, count: int, gaussian: bool) -> np.ndarray:
        out = np.empty((count, self.width), np.float32)
        _table(self.like, self.keys(purpose, step), gaussian, out)
        return out

    def chance(
        self,
        among: np.ndarray,
        probability: float | np.ndarray,
        purpose: str,
        step: int | np.ndarray,
    ) -> np.ndarray:
        """The members of a set that each come up with this probability."""
        words, keys = among.copy(), self.keys(purpose, step)
        split(_chance, len(words), GRAIN, self.like, keys, self.spread(probability), words)
        return words
