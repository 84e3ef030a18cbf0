"""The kernel for rules that move spins: heat-bath rules, the voter model and majority."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from swaysim.abm.engine.hearing import Feed, baseline_field, build_feed, listen, opinion
from swaysim.abm.engine.lanes import (
    SCRATCH,
    Lanes,
    aligned_zeros,
    bits_of,
    fill,
    first,
    inlined,
    kernel,
    load,
    lowest,
    pack,
    scratch,
    store,
    unpack,
    where,
)
from swaysim.abm.engine.maths import log_ratio
from swaysim.abm.engine.noise import GRAIN, Noise, uniform
from swaysim.abm.engine.pushes import Pushes, build_pushes, pushed
from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.rules.heat_bath import Feature, HeatBath
from swaysim.abm.threads import split
lazy from swaysim.abm.engine.world import World

# Features are tabulated at every float32 k whose low 16 bits are zero, and interpolated. That is
# exact for whole k up to 256, and leaves gaps under 0.8% of k. Any NumPy function then runs in the
# kernel with no compilation of its own.
_KNOTS = (np.arange(0x7F80, dtype=np.uint32) << 16).view(np.float32).astype(float)
# Most users have a small, whole k, for which each step's terms are summed beforehand.
_WHOLE = 48
_WHOLE_KNOTS = np.searchsorted(_KNOTS, np.arange(_WHOLE))
_WIDEST = (0,) * MAX_LANES


class Response(NamedTuple):
    """A rule at one step, in the form that the kernel reads."""

    table: np.ndarray  # features × spin (−1, +1) × knots
    times_u: np.ndarray
    coefficients: np.ndarray  # features × lanes
    at_whole_k: np.ndarray  # k × (own, coupling) × spin × lanes
    linear: bool  # P(+1) = (1 + H) / 2 in place of σ(H)
    needs_ties: bool


@lru_cache(maxsize=32)
def _tabulate(features: tuple[Feature, ...], shapes: tuple[tuple[str, float], ...]) -> np.ndarray:
    spins = np.array([[-1.0], [1.0]])
    with np.errstate(all="ignore"):  # most knots lie far outside any real k
        table = [feature(spins, _KNOTS, dict(shapes)) for feature in features]
    return np.nan_to_num(np.clip(table, -1e30, 1e30)).astype(np.float32)


@inlined
def _terms_at(rule: Response, up: np.uint64, k: np.float32, like: Lanes) -> tuple[Lanes, Lanes]:
    """H = own + coupling · u, at one k."""
    side, whole = unpack(up, like), np.uint32(k if k < _WHOLE else np.float32(0))
    if np.float32(whole) == k:
        row, terms = 4 * np.int64(whole), rule.at_whole_k
        own = where(side, load(terms, row + 1, like), load(terms, row, like))
        return own, where(side, load(terms, row + 3, like), load(terms, row + 2, like))
    own = coupling = fill(0, like)
    bits = first(bits_of(fill(k, like)))
    knot, within = bits >> 16, np.float32(bits & 0xFFFF) * np.float32(2.0**-16)
    for f in range(len(rule.times_u)):
        left = where(side, rule.table[f, 1, knot], rule.table[f, 0, knot])
        right = where(side, rule.table[f, 1, knot + 1], rule.table[f, 0, knot + 1])
        term = load(rule.coefficients, f, like) * (left + (right - left) * within)
        if rule.times_u[f]:
            coupling += term
        else:
            own += term
    return own, coupling


@inlined
def _terms(rule: Response, up: np.uint64, k: Lanes, lanes: np.uint64) -> tuple[Lanes, Lanes]:
    """The terms for each lane's own k. Nearly always, all lanes share one."""
    own, coupling = _terms_at(rule, up, first(k), k)
    others = lanes & pack(k != first(k))
    while others:
        value = lowest(k, others)
        terms, differs = _terms_at(rule, up, value, k), k != value
        own, coupling = where(differs, own, terms[0]), where(differs, coupling, terms[1])
        others &= pack(differs)
    return own, coupling


@inlined
def _draw_thresholds(
    keys: np.ndarray, users: np.ndarray, linear: bool, like: Lanes, out: np.ndarray
) -> None:
    """The H above which each user takes +1. Eq. 3: a draw is under σ(H) if its logit is under H.

    Several users share a vector here, so that a single run also fills the processor's lanes.
    """
    for place, user in enumerate(users):
        store(out, place, uniform(keys, 0, user, like))
    for row in range(SCRATCH // len(_WIDEST)):
        draw = load(out, row, _WIDEST)
        store(out, row, draw * 2 - 1 if linear else log_ratio(draw, 1 - draw))


@inlined
def _causal(
    share: float, draw: Lanes, k: Lanes, norm: Lanes, u: Lanes, usual_u: Lanes, usual_k: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """k, u's denominator and u, if only a share of the change from the baseline is causal.

    Nobody moves without ties. So a user who has ties in one arm alone does as in the baseline,
    unless the draw is under the share.
    """
    as_usual = unpack((pack(norm > 0) ^ pack(usual_k > 0)) & ~pack(draw < share), u)
    u = usual_u + (u - usual_u) * share
    return where(as_usual, usual_k, k), where(as_usual, usual_k, norm), where(as_usual, usual_u, u)


@kernel
def _update(
    start: int,
    stop: int,
    like: tuple,
    users: np.ndarray,
    who: np.ndarray,
    feed: Feed,
    rule: Response,
    pushes: Pushes,
    keys: np.ndarray,
    causal_share: float,
    baseline: np.ndarray,
    flips: np.ndarray,
) -> None:
    zero, thresholds, tile = fill(0, like), scratch(), SCRATCH // len(like)
    for at in range(start, stop, tile):
        some = users[at : min(at + tile, stop)]
        _draw_thresholds(keys, some, rule.linear, zero, thresholds)
        for place, i in enumerate(some):
            lanes = who[i]
            if not lanes:
                continue
            k, norm, _, u = listen(feed, None, np.inf, i, zero)
            if rule.linear and len(feed.kinds):
                # Whoever would copy a silenced voice keeps their own spin. A second pass finds
                # those, so that all other rules have one sum fewer to hold in registers.
                silenced = listen(feed, None, np.inf, i, zero)[2]
                u += opinion(None, i, feed.up[i], zero) * (silenced / norm)
            if causal_share < 1:
                usual_u, usual_k = load(baseline, i, zero), load(baseline, len(who) + i, zero)
                draw = uniform(keys, 1, i, zero)
                k, norm, u = _causal(causal_share, draw, k, norm, u, usual_u, usual_k)
            if rule.needs_ties:
                lanes &= pack(norm > 0)
            if rule.needs_ties and feed.least_k:
                # No fit sees k = 0, where M4 has no persistence: one bot would convert anybody.
                k = where(k > 0, k, feed.least_k)
            own, coupling = _terms(rule, feed.up[i], k, lanes)
            up = pack(load(thresholds, place, zero) < pushed(pushes, i, own, coupling * u))
            flips[i] = (up ^ feed.up[i]) & lanes


@lru_cache(maxsize=16)
def _response(rule: HeatBath, noise: Noise, row: int, linear: bool) -> Response:
    """One serves all arms, and every step of a rule that does not change."""
    coefficients = rule.drawn(noise, row)
    times_u = np.array([feature.times_u for feature in rule.features.values()])
    table = _tabulate(tuple(rule.features.values()), tuple(rule.shapes.items()))
    at_whole_k = aligned_zeros(_WHOLE, 2, 2, noise.width)
    for social, values, lanes in zip(times_u, table[..., _WHOLE_KNOTS], coefficients, strict=True):
        at_whole_k[:, int(social)] += values.T[..., None] * lanes
    return Response(table, times_u, coefficients, at_whole_k, linear, bool(times_u.any()))


def prepare_heat_bath(
    rule: HeatBath, world: World, who: np.ndarray, linear: bool = False
) -> Callable[[], None]:
    """Draw the next spins of `who`. A flip mirrors x."""
    share, baseline = world.causal
    flips = np.zeros(who.shape, who.dtype)
    split(
        _update,
        len(world.active),
        GRAIN,
        world.noise.like,
        world.by_degree,
        who,
        build_feed(world, continuous=False),
        _response(rule, world.noise, rule.row(world.step), linear),
        build_pushes(world, () if linear else world.edits.pushes),  # copying has no h and no β
        world.noise.keys("update", world.step),
        float(share),
        baseline_field(baseline) if baseline else np.empty((0, 0), np.float32),
        flips,
    )
    return lambda: world.flip(flips)
