"""The kernel for rules that move spins: heat-bath rules, the voter model and majority."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swaysim.abm.engine.hearing import Feed, build_feed, exposure, listen
from swaysim.abm.engine.lanes import (
    Lanes,
    bits_of,
    fill,
    first,
    gather,
    inlined,
    kernel,
    load,
    pack,
    to_float,
    unpack,
    where,
)
from swaysim.abm.engine.maths import clip, exp
from swaysim.abm.engine.noise import GRAIN, uniform
from swaysim.abm.engine.pushes import Pushes, build_pushes, pushed
from swaysim.abm.rules.heat_bath import Feature, HeatBath
from swaysim.abm.threads import split

if TYPE_CHECKING:
    from swaysim.abm.engine.world import World

# Features are tabulated at every float32 k whose low 16 bits are zero, and interpolated. That is
# exact for whole k up to 256, and leaves gaps under 0.8% of k. Any NumPy function then runs in the
# kernel with no compilation of its own.
_KNOTS = (np.arange(0x7F80, dtype=np.uint32) << 16).view(np.float32).astype(float)
_TABLE = len(_KNOTS)


class Response(NamedTuple):
    """A rule at one step, in the form that the kernel reads."""

    table: np.ndarray  # features × spin (−1, +1) × knots
    times_u: np.ndarray
    coefficients: np.ndarray  # features × lanes
    linear: bool  # P(+1) = (1 + H) / 2 in place of σ(H)
    needs_ties: bool


@lru_cache(maxsize=32)
def _tabulate(features: tuple[Feature, ...], shapes: tuple[tuple[str, float], ...]) -> np.ndarray:
    spins = np.array([[-1.0], [1.0]])
    with np.errstate(all="ignore"):  # most knots lie far outside any real k
        table = [feature(spins, _KNOTS, dict(shapes)) for feature in features]
    return np.nan_to_num(np.clip(table, -1e30, 1e30)).astype(np.float32)


@inlined
def _feature(table: np.ndarray, row: int, k: Lanes) -> Lanes:
    knot = (bits_of(k) >> 16) + row * _TABLE
    left = gather(table, knot)
    return left + (gather(table, knot + 1) - left) * (to_float(bits_of(k) & 0xFFFF) * 2.0**-16)


@inlined
def _terms(rule: Response, up: np.uint64, k: Lanes, lanes: np.uint64) -> tuple[Lanes, Lanes]:
    """H = own + coupling · u."""
    own = coupling = fill(0, k)
    same_k = not pack(k != first(k)) & lanes  # nearly always, and then one lookup serves all
    single = fill(first(k), (0,))
    for f in range(len(rule.times_u)):
        if same_k:
            below = fill(first(_feature(rule.table, 2 * f, single)), k)
            above = fill(first(_feature(rule.table, 2 * f + 1, single)), k)
            value = where(unpack(up, k), above, below)
        else:
            value = _feature(rule.table, (bits_of(where(unpack(up, k), 1, 0)) >> 29) + 2 * f, k)
        term = load(rule.coefficients, f, k) * value
        if rule.times_u[f]:
            coupling += term
        else:
            own += term
    return own, coupling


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
    baseline_u: np.ndarray,
    flips: np.ndarray,
) -> None:
    zero = fill(0, like)
    for position in range(start, stop):
        i = users[position]
        lanes = who[i]
        if not lanes:
            continue
        k, norm, u = listen(feed, None, np.inf, i, zero)
        if rule.needs_ties:
            lanes &= pack(norm > 0)
        if causal_share < 1:
            u = load(baseline_u, i, zero) + (u - load(baseline_u, i, zero)) * causal_share
            # A user who hears only added ties would keep their opinion in the baseline.
            lanes &= pack(k > 0) | pack(uniform(keys, 1, i, zero) < causal_share)
        own, coupling = _terms(rule, feed.up[i], k, lanes)
        field = pushed(pushes, i, own, coupling * u)
        draw = uniform(keys, 0, i, zero)
        if rule.linear:
            up = pack(draw * 2 < field + 1)
        else:  # Eq. 3: P(s' = +1) = 1 / (1 + exp(−H))
            up = pack(draw * (1 + exp(clip(field * -1, -60, 60))) < 1)
        flips[i] = (up ^ feed.up[i]) & lanes


def _coefficients(rule: HeatBath, world: "World") -> np.ndarray:
    """The step's coefficients for each lane, drawn from their errors if the rule has any."""
    row = rule.row(world.step)
    values = np.repeat(rule.coefficients[row][:, None], world.noise.width, axis=1)
    if rule.covariance is not None:
        variances, axes = np.linalg.eigh(rule.covariance[row])
        draws = world.noise.normal("coefficients", row, len(variances))
        # Summed term by term, since a matrix product may round differently at another width.
        for axis, draw in zip((axes * np.sqrt(variances.clip(0))).T, draws, strict=True):
            values += axis[:, None] * draw
    return values.astype(np.float32)


def prepare_heat_bath(
    rule: HeatBath, world: "World", who: np.ndarray, linear: bool = False
) -> Callable[[], None]:
    """Draw the next spins of `who`. A flip mirrors x."""
    times_u = np.array([feature.times_u for feature in rule.features.values()])
    table = _tabulate(tuple(rule.features.values()), tuple(rule.shapes.items()))
    response = Response(table, times_u, _coefficients(rule, world), linear, bool(times_u.any()))
    share, baseline = world.causal
    baseline_u = exposure(baseline).u if baseline else np.empty((0, 0), np.float32)
    flips = np.zeros_like(who)
    split(
        _update,
        len(world.active),
        GRAIN,
        world.noise.like,
        world.active,
        who,
        build_feed(world, continuous=False),
        response,
        build_pushes(world),
        world.noise.keys("update", world.step),
        float(share),
        baseline_u,
        flips,
    )
    return lambda: world.flip(flips)
