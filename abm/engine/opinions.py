"""The kernel for rules that move x: D-MODD, resampling, and the averaging classics."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swaysim.abm.engine.hearing import Feed, baseline_field, build_feed, listen, opinion
from swaysim.abm.engine.lanes import (
    Lanes,
    fill,
    gather,
    gather_four,
    inlined,
    kernel,
    load,
    pack,
    store,
    to_float,
    to_integer,
    unpack,
    where,
)
from swaysim.abm.engine.maths import clip, magnitude
from swaysim.abm.engine.noise import GRAIN, normal, uniform
from swaysim.abm.engine.pushes import Pushes, build_pushes, pushed
from swaysim.abm.limits import MAX_OPINION
from swaysim.abm.rules.classics import Averaging
from swaysim.abm.rules.langevin import Langevin, Resampling
from swaysim.abm.threads import split
lazy from swaysim.abm.engine.world import World

_CELLS = 512
_STILL, _LANGEVIN, _RESAMPLING = range(3)


class Motion(NamedTuple):
    """How x moves by itself, as a table over equal cells of x.

    A Langevin cell holds the drift, its rise over the cell, √(2D) and its rise. A resampling cell
    holds equally likely values of x'.
    """

    kind: int
    table: np.ndarray  # curves × cells × values
    offsets: np.ndarray  # where each lane's curve starts
    low: float
    per_cell: float


class Coupling(NamedTuple):
    """x moves by γ · n / (n + inertia) · (neighbours' mean − x) + κ (x₀ − x), for weight n."""

    gamma: np.ndarray
    inertia: float
    kappa: float
    bound: float


@inlined
def _move(motion: Motion, keys: np.ndarray, user: int, x: Lanes) -> Lanes:
    """A user's own change in x."""
    _, cells, values = motion.table.shape
    position = (x - motion.low) * motion.per_cell
    cell = to_integer(clip(position, 0, cells - 1))
    index = cell * values + load(motion.offsets, 0, x)
    if motion.kind == _RESAMPLING:
        pick = to_integer(clip(uniform(keys, 0, user, x) * values, 0, values - 1))
        return gather(motion.table, index + pick) - x
    # Past the table, the outer cells carry on: the drift's tails, and a level diffusion.
    within = position - to_float(cell)
    drift, drift_rise, spread, spread_rise = gather_four(motion.table, index)
    drift, spread = drift + drift_rise * within, spread + spread_rise * within
    return drift + spread * normal(keys, user, x)  # DM Eq. 3, by Euler–Maruyama


@kernel
def _pull(
    start: int,
    stop: int,
    like: tuple,
    users: np.ndarray,
    feed: Feed,
    size: np.ndarray,
    coupling: Coupling,
    causal_share: float,
    baseline: np.ndarray,
    pulls: np.ndarray,
) -> None:
    zero = fill(0, like)
    for position in range(start, stop):
        i = users[position]
        _, norm, _, pull = listen(feed, size, coupling.bound, i, zero)
        if causal_share < 1:
            pull = load(baseline, i, zero) + (pull - load(baseline, i, zero)) * causal_share
        if coupling.inertia:
            pull *= norm / (norm + coupling.inertia)
        store(pulls, position, pull * load(coupling.gamma, 0, zero))


@kernel
def _update(
    start: int,
    stop: int,
    like: tuple,
    users: np.ndarray,
    who: np.ndarray,
    motion: Motion,
    pulls: np.ndarray,
    kappa: float,
    first_x: np.ndarray,
    pushes: Pushes,
    keys: np.ndarray,
    size: np.ndarray,
    up: np.ndarray,
) -> None:
    zero = fill(0, like)
    for position in range(start, stop):
        i = users[position]
        if not who[i]:
            continue
        x = opinion(size, i, up[i], zero)
        own = (first_x[i] - x) * kappa
        if motion.kind != _STILL:
            own += _move(motion, keys, i, x)
        change = pushed(pushes, i, own, load(pulls, position, x) if len(pulls) else zero)
        x = where(unpack(who[i], x), clip(x + change, -MAX_OPINION, MAX_OPINION), x)
        up[i] = pack(x > 0) | (up[i] & ~pack(x < 0))  # at exactly 0 the side is kept
        store(size, i, clip(magnitude(x), 1e-30, MAX_OPINION))


def _prepare(
    world: World, who: np.ndarray, motion: Motion, coupling: Coupling | None = None
) -> Callable[[], None]:
    world.own_opinions()
    like, pulls = world.noise.like, np.empty((0, 0), np.float32)
    users = world.active if coupling is None else world.by_degree
    if coupling is not None:
        share, other = world.causal
        baseline = baseline_field(other, True, coupling.bound) if other else pulls
        pulls = np.empty((len(users), world.noise.width), np.float32)
        heard = build_feed(world, continuous=True), world.size, coupling, float(share), baseline
        split(_pull, len(users), GRAIN, like, users, *heard, pulls)
    pushes = build_pushes(world, world.edits.pushes)
    terms = motion, pulls, coupling.kappa if coupling else 0.0, world.first_x, pushes
    keys = world.noise.keys("update", world.step)
    return lambda: split(
        _update, len(users), GRAIN, like, users, who, *terms, keys, world.size, world.up
    )


def _motion(kind: int, table: np.ndarray, low: float, width: float, lanes: int) -> Motion:
    offsets = np.arange(lanes, dtype=np.uint32) % len(table) * table[0].size
    return Motion(kind, np.array(table, np.float32, order="C"), offsets, float(low), 1 / width)


def _langevin_motion(rule: Langevin, world: World) -> Motion:
    """Tabulate the rule, or each lane's own draw of it."""
    curves = [rule]
    if rule.drift_error is not None or rule.diffusion_error is not None:
        drift, diffusion = (
            world.noise.normal(purpose, 0, len(rule.x)).T * (0 if error is None else error)
            for purpose, error in (("drift", rule.drift_error), ("diffusion", rule.diffusion_error))
        )
        curves = [
            replace(rule, drift=rule.drift + a, diffusion=np.maximum(rule.diffusion + d, 0))
            for a, d in zip(drift[: world.replicates], diffusion, strict=False)
        ]
    margin = np.ptp(rule.x) / 8
    x, width = np.linspace(rule.x[0] - margin, rule.x[-1] + margin, _CELLS + 1, retstep=True)
    values = np.array([[c.drift_at(x), np.sqrt(2 * c.diffusion_at(x))] for c in curves])
    table = np.stack([values[..., :-1], np.diff(values)], axis=-1).transpose(0, 2, 1, 3)
    return _motion(_LANGEVIN, table.reshape(-1, _CELLS, 4), x[0], float(width), world.noise.width)


def prepare_langevin(rule: Langevin, world: World, who: np.ndarray) -> Callable[[], None]:
    """D-MODD, with a pull toward the neighbours if the rule is coupled."""
    motion = world.remember(f"motion {id(rule)}", [rule], lambda: _langevin_motion(rule, world))
    if "network" not in rule.levers:
        return _prepare(world, who, motion)
    gamma = rule.gamma + rule.gamma_error * world.noise.normal("gamma", 0, 1)[0]
    return _prepare(world, who, motion, Coupling(world.noise.spread(gamma), 0.0, 0.0, np.inf))


def prepare_resampling(rule: Resampling, world: World, who: np.ndarray) -> Callable[[], None]:
    """A draw from the empirical kernel."""
    motion = _motion(_RESAMPLING, rule.destinations[None], rule.low, rule.width, world.noise.width)
    return _prepare(world, who, motion)


def prepare_averaging(rule: Averaging, world: World, who: np.ndarray) -> Callable[[], None]:
    """DeGroot, Friedkin–Johnsen or Hegselmann–Krause."""
    gamma, *others = rule.terms()
    coupling = Coupling(world.noise.spread(gamma), *map(float, others))
    still = _motion(_STILL, np.zeros((1, 1, 1)), 0.0, 1.0, world.noise.width)
    return _prepare(world, who, still, coupling)
