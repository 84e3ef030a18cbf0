"""What a user hears: k (KI Eq. 8) and u (Eq. 2) on the step's graph, with its edits."""

from functools import partial
from typing import NamedTuple

import numpy as np

from swaysim.abm.engine.edits import ADDED_TIE
from swaysim.abm.engine.lanes import Lanes, fill, inlined, kernel, load, pack, store, unpack, where
from swaysim.abm.engine.layout import lightest_tie
from swaysim.abm.engine.maths import magnitude
from swaysim.abm.engine.noise import GRAIN, uniform
from swaysim.abm.engine.words import ALL, NONE, checked
from swaysim.abm.metrics import mean_x
from swaysim.abm.threads import split
lazy from swaysim.abm.engine.world import World

_ONE = np.uint32(1)  # unsigned indices need no check for negative values
_SIGNS = {"all": 0, None: 0, "within": 1, "across": -1}
_GAIN, _NORM_GAIN, _SHARE, _ECHO_UP, _ECHO_DOWN, _NUMBERS = range(6)


class Feed(NamedTuple):
    """The step's graph, state and edits, in the form that kernels read."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    present: np.ndarray
    everyone: np.uint64  # `present` of a user who is there in every replicate
    up: np.ndarray
    mirrored: np.ndarray  # empty if ties stay as recorded
    added_start: np.ndarray  # empty if no tie is added
    added: np.ndarray
    least_k: float  # for the persistence of a user who hears only added ties
    listeners: np.ndarray  # filters × users
    sources: np.ndarray  # filters × (users + the bots)
    kinds: np.ndarray  # filters × (sign of the ties, sign of the echo, whether it samples)
    numbers: np.ndarray  # filters × _NUMBERS × lanes
    keys: np.ndarray  # filters × 4 × lanes
    bridges: bool  # whether any filter echoes, or takes only a share of ties


def build_feed(world: World, continuous: bool) -> Feed:
    """Gather the world's current state and edits, to hear spins or x."""
    filters, users, noise = world.edits.filters, world.n_users, world.noise
    listeners = np.empty((len(filters), users), np.uint64)
    sources = np.empty((len(filters), users + 1), np.uint64)
    kinds = np.empty((len(filters), 3), np.int8)
    numbers = np.zeros((len(filters), _NUMBERS, noise.width), np.float32)
    keys = np.empty((len(filters), 4, noise.width), np.uint32)
    for row, edit in enumerate(filters):
        listeners[row], sources[row, :-1], sources[row, -1] = (
            checked(edit.listeners, users),
            checked(edit.sources, users),
            edit.bots,
        )
        kinds[row] = _SIGNS[edit.ties], _SIGNS[edit.echo], np.min(edit.share) < 1
        keys[row] = noise.keys(edit.purpose, 0)
        values = [edit.gain, edit.gain if edit.renormalise else 1.0, edit.share]
        if edit.echo:
            for camp, sign in ((world.up, 1), (~world.up, -1)):
                mean = mean_x(world.view().within(camp))  # NaN where the camp is empty
                values.append(mean if continuous else mean * 0 + sign)
        numbers[row, : len(values)] = [noise.spread(value) for value in values]
    indptr, indices, weights = world.dataset.network.arrays(world.data_step)
    starts, added = world.remember("added ties", world.edits.ties, lambda: _by_listener(world))
    return Feed(
        indptr.view(np.uint32),
        indices.view(np.uint32),
        weights,
        world.present,
        world.everyone,
        world.up,
        world.mirrored[: users if world.follow_rate else 0],
        starts,
        added,
        lightest_tie(world.dataset) if len(added) else 0.0,
        listeners,
        sources,
        kinds,
        numbers,
        keys,
        bridges=bool(filters and kinds[:, 1:].any()),
    )


def _by_listener(world: World) -> tuple[np.ndarray, np.ndarray]:
    if not world.edits.ties:
        return np.empty(0, np.uint32), np.empty(0, ADDED_TIE)
    ties = np.concatenate(world.edits.ties, dtype=ADDED_TIE)
    counts = np.bincount(ties["listener"], minlength=world.n_users)
    if len(counts) > world.n_users or ties["source"].max(initial=0) > world.n_users:
        raise IndexError("An added tie names a user that the dataset does not have.")
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.uint32)
    return starts, ties.take(np.argsort(ties["listener"], kind="stable"))


@inlined
def opinion(size: np.ndarray | None, user: int, up: np.uint64, like: Lanes) -> Lanes:
    """A user's x, or their spin if `size` is None."""
    if size is None:
        return where(unpack(up, like), 1.0, -1.0)
    value = fill(size[user, 0], like) if size.shape[1] == 1 else load(size, user, like)
    return where(unpack(up, like), value, value * -1)


@inlined
def _filtered(
    feed: Feed,
    i: int,
    j: int,
    up: np.uint64,
    lanes: np.uint64,
    weight: Lanes,
    heard: Lanes,
    bridges: bool,
) -> tuple[Lanes, Lanes, Lanes]:
    """What a tie adds to u's numerator, to its denominator, and to the weight that is heard."""
    loud = counted = weight
    total = norm = volume = fill(0, weight)
    for f in range(len(feed.kinds)):
        hit = lanes & feed.sources[f, j] & feed.listeners[f, i]
        row, across = f * _NUMBERS, feed.up[i] ^ up
        if feed.kinds[f, 0]:
            hit &= across if feed.kinds[f, 0] < 0 else ~across
        if bridges and feed.kinds[f, 2] and hit:
            pair = np.int64(min(i, j)) << 32 | np.int64(max(i, j))
            draw = uniform(feed.keys, 2 * f, pair, loud)
            hit &= pack(draw < load(feed.numbers, row + _SHARE, loud))
        if bridges and feed.kinds[f, 1]:
            echo = where(
                unpack(feed.up[i] ^ (ALL if feed.kinds[f, 1] < 0 else NONE), loud),
                load(feed.numbers, row + _ECHO_UP, loud),
                load(feed.numbers, row + _ECHO_DOWN, loud),
            )
            hit &= pack(echo <= echo)  # an empty camp's mean is NaN, and nobody can be swapped in
            total += where(unpack(hit, loud), loud * echo, 0)
            norm += where(unpack(hit, loud), counted, 0)
            volume += where(unpack(hit, loud), loud, 0)
        if hit:
            mask = unpack(hit, loud)
            loud = where(mask, loud * load(feed.numbers, row + _GAIN, loud), loud)
            counted = where(mask, counted * load(feed.numbers, row + _NORM_GAIN, loud), counted)
    if not bridges:
        return loud * heard, counted, loud
    return total + loud * heard, norm + counted, volume + loud


@inlined
def _tie(
    feed: Feed,
    size: np.ndarray | None,
    bound: float,
    i: int,
    j: int,
    w: np.float32,
    accounts: np.float32,
    lanes: np.uint64,
    up: np.uint64,
    heard: Lanes,
    own: Lanes,
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """What one tie adds to k, to u's denominator, to the weight heard and to u's numerator."""
    if size is not None and bound < np.inf:
        lanes, w = lanes & pack(magnitude(heard - own) <= bound), accounts
    weight = where(unpack(lanes, own), w, 0)
    signal, counted, loud = weight * heard, weight, weight
    if feed.bridges:  # compiled apart, since these take more registers than there are
        signal, counted, loud = _filtered(feed, i, j, up, lanes, weight, heard, True)
    elif len(feed.kinds):
        signal, counted, loud = _filtered(feed, i, j, up, lanes, weight, heard, False)
    return weight, counted, loud, signal if size is None else signal - loud * own


@inlined
def _side(feed: Feed, mirrored: np.uint64, j: int) -> np.uint64:
    """Where a listener hears +1 from j. A tie between two converted users stays as it is."""
    return feed.up[j] ^ (mirrored & ~feed.mirrored[j]) if mirrored else feed.up[j]


@inlined
def listen(
    feed: Feed, size: np.ndarray | None, bound: float, i: int, zero: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """A user's k for persistence, u's denominator, the part of that which is silenced, and u.

    With `size`, the last is instead the pull on x: the neighbours' mean x less the user's own. A
    finite `bound` then counts each neighbour within that distance once, and no other.
    """
    k = norm = silenced = total = zero
    own, one = opinion(size, i, feed.up[i], zero), np.float32(1)
    mirrored = feed.mirrored[i] if len(feed.mirrored) else NONE
    tie, end = feed.indptr[i], feed.indptr[i + _ONE]
    if size is None and not len(feed.kinds):
        # While each neighbour is present in all lanes or in none, one k serves them all.
        shared = np.float32(0)
        while tie < end:
            j, w = feed.indices[tie], np.float32(feed.weights[tie])
            if feed.present[j] == feed.everyone:
                shared += w
                total += where(unpack(_side(feed, mirrored, j), zero), w, -w)
            elif feed.present[j]:
                break
            tie += _ONE
        k = norm = fill(shared, zero)
    while tie < end:
        j, w = feed.indices[tie], np.float32(feed.weights[tie])
        up = _side(feed, mirrored, j)
        heard, lanes = opinion(size, j, up, zero), feed.present[j]
        weight, counted, loud, signal = _tie(feed, size, bound, i, j, w, one, lanes, up, heard, own)
        k, norm, total, tie = k + weight, norm + counted, total + signal, tie + _ONE
        if len(feed.kinds):
            silenced += counted - loud
    if len(feed.added_start):
        for added in feed.added[feed.added_start[i] : feed.added_start[i + _ONE]]:
            j, w, n = added.source, added.weight, added.accounts
            if j < len(feed.up):
                lanes, up = added.lanes & feed.present[j], feed.up[j]
                heard = opinion(size, j, up, zero)
            else:
                lanes, up = added.lanes, ALL if added.opinion > 0 else NONE
                heard = opinion(None, j, up, zero) if size is None else fill(added.opinion, zero)
            weight, counted, loud, signal = _tie(
                feed, size, bound, i, j, w, n, lanes, up, heard, own
            )
            k, norm, total = k + weight if added.in_k else k, norm + counted, total + signal
            silenced += counted - loud
    return k, norm, silenced, where(norm > 0, total / norm, 0)


@kernel
def _exposure(
    start: int,
    stop: int,
    like: tuple,
    users: np.ndarray,
    feed: Feed,
    size: np.ndarray | None,
    bound: float,
    out: np.ndarray,
) -> None:
    zero = fill(0, like)
    for i in users[start:stop]:
        k, norm, silenced, u = listen(feed, size, bound, i, zero)
        store(out, i, u)
        if len(out) > 1:
            store(out, len(feed.up) + i, k)
        if len(out) > 2:
            store(out, 2 * len(feed.up) + i, where(norm > 0, (norm - silenced) / norm, 0))


class Exposure(NamedTuple):
    """What `listen` gives, for all users × lanes. Zero for users who are absent from the data."""

    u: np.ndarray
    k: np.ndarray
    audible: np.ndarray  # the share of u's denominator that is heard


def _listen_to_all(world: World, parts: int, continuous: bool, bound: float) -> np.ndarray:
    out = np.zeros((parts, world.n_users, world.noise.width), np.float32)
    size = world.size if continuous else None
    arguments = world.noise.like, world.by_degree, build_feed(world, continuous), size, bound, out
    split(_exposure, len(world.active), GRAIN, *arguments)
    return out


def exposure(world: World) -> Exposure:
    """Everyone's exposure to spins."""
    return Exposure(*_listen_to_all(world, len(Exposure._fields), False, np.inf))


def pull_on_x(world: World) -> np.ndarray:
    """The pull on everyone's x."""
    return _listen_to_all(world, 1, True, np.inf)[0]


def baseline_field(world: World, continuous: bool = False, bound: float = np.inf) -> np.ndarray:
    """Rows of everyone's u and then k, or of the pull on x. All arms share them within a step."""
    make = partial(_listen_to_all, world, 1 if continuous else 2, continuous, bound)
    parts = world.remember(f"field {continuous} {bound}", [world.present], make)
    return parts.reshape(-1, world.noise.width)
