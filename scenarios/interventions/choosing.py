"""Taking an exact number of users in each replicate."""

import numpy as np

from swaysim.abm.engine.lanes import fill, kernel, store, unpack, where
from swaysim.abm.engine.noise import draw
from swaysim.abm.engine.words import ALL, to_word
from swaysim.abm.engine.world import World
from swaysim.scenarios.interventions.matching import matches, ordered
from swaysim.scenarios.interventions.selector import DEFAULT_TOP, Selector

_CHUNK = 2**20  # float32 counts exactly this far


@kernel
def _count(like: tuple, words: np.ndarray, out: np.ndarray) -> None:
    for chunk in range(len(out)):
        total = fill(0, like)
        for user in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(words))):
            total = where(unpack(words[np.uint64(user)], total), total + 1, total)
        store(out, chunk, total)


@kernel
def _take(
    rows: np.ndarray,
    among: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
    at_random: bool,
    out: np.ndarray,
) -> None:
    for lane, wanted in enumerate(counts):
        bit, tries = np.uint64(1) << np.uint64(lane), 0
        while wanted:
            row = rows[draw(keys, lane, tries, len(rows)) if at_random else np.uint64(tries)]
            new = among[row] & ~out[row] & bit
            out[row] |= new
            wanted, tries = wanted - (new != 0), tries + 1


def _members(words: np.ndarray, width: int) -> np.ndarray:
    out = np.empty((len(words) // _CHUNK + 1, width), np.float32)
    _count((0,) * width, words, out)
    return out.sum(axis=0, dtype=np.int64)


def count_members(words: np.ndarray, world: World) -> np.ndarray:
    """The size of a set in each replicate."""
    return _members(words, world.noise.width)[: world.replicates]


def as_set(mask: np.ndarray) -> np.ndarray:
    """The same users in every replicate."""
    return mask * ALL


def amount(count: int | None, share: float | None, available: np.ndarray) -> np.ndarray:
    """A count as it is, or a share of those available, rounded half up."""
    wanted = np.floor(available * (share or 0) + 0.5 + 1e-9) if count is None else count
    return np.broadcast_to(wanted, available.shape).astype(np.int64)


def take(
    rows: np.ndarray, among: np.ndarray, counts: np.ndarray, keys: np.ndarray, at_random: bool
) -> np.ndarray:
    """Up to `counts` of the `rows` that are in a set: the first ones, or some at random.

    A larger count takes the same users and more, so effects are smooth in the dose.
    """
    out, members = np.zeros_like(among), among[rows]
    whole = counts >= _members(members, keys.shape[1])[: len(counts)]
    out[rows] = members & to_word(whole)
    _take(rows, among, counts * ~whole, keys, at_random, out)
    return out


def select(
    selector: Selector, world: World, among: np.ndarray, purpose: str, step: int
) -> np.ndarray:
    """The users of a set whom a selector takes at a step."""
    observed = world.dataset.data_step(step)
    pool = among & as_set(matches(selector, world.dataset, observed))
    if not selector.sized and selector.by == "random":
        return pool
    available = count_members(pool, world)
    counts = amount(selector.count, selector.share, available)
    if not selector.sized:
        counts = np.ceil(available * DEFAULT_TOP).astype(np.int64)
    rows = ordered(world.dataset, observed, selector)
    keys = world.noise.keys(purpose, step)
    return take(rows, pool, counts, keys, selector.by == "random")
