"""A set of users in a world, as metrics and NumPy rules read it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from swaysim.abm.engine.hearing import Exposure, exposure, opinion, pull_on_x
from swaysim.abm.engine.lanes import fill, kernel, store, unpack, where
from swaysim.abm.engine.words import to_mask
from swaysim.abm.metrics import ratio
from swaysim.abm.threads import split
lazy from swaysim.abm.engine.world import World

# Sums run over chunks of a fixed size, then over the chunks, whatever the number of threads.
_CHUNK = 512


class Sums(NamedTuple):
    """Totals for each replicate. Stayers were counted at the step before too."""

    users: np.ndarray
    spin: np.ndarray
    x: np.ndarray
    x_squared: np.ndarray
    stayers: np.ndarray
    stayer_spin: np.ndarray
    free_stayers: np.ndarray  # not anchors
    flips: np.ndarray
    flipped_spin: np.ndarray


@kernel
def _sum(
    start: int,
    stop: int,
    like: tuple,
    chunks: np.ndarray,
    users: np.ndarray,
    who: np.ndarray,
    who_before: np.ndarray,
    up: np.ndarray,
    up_before: np.ndarray,
    anchors: np.ndarray,
    size: np.ndarray,
    out: np.ndarray,
) -> None:
    zero = fill(0, like)
    for chunk in chunks[start:stop]:
        n = spins = xs = squares = joined = joined_spin = held = flips = flipped_spin = zero
        for position in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(users))):
            i = users[position]
            here, spin = unpack(who[i], zero), opinion(None, i, up[i], zero)
            x = where(here, opinion(size, i, up[i], zero), 0)
            n, spins = where(here, n + 1, n), where(here, spins + spin, spins)
            xs, squares = xs + x, squares + x * x
            stayed = who[i] & who_before[i]
            if stayed != who[i]:
                new = unpack(who[i] ^ stayed, zero)
                joined, joined_spin = joined + where(new, 1, 0), joined_spin + where(new, spin, 0)
            if anchors[i]:
                held += where(unpack(stayed, zero), 1, 0)
                continue
            flipped = unpack(stayed & (up[i] ^ up_before[i]), zero)
            flips = where(flipped, flips + 1, flips)
            flipped_spin = where(flipped, flipped_spin + spin, flipped_spin)
        stayers = n - joined
        totals = n, spins, xs, squares, stayers, spins - joined_spin, stayers - held, flips
        for row in range(8):
            store(out, 9 * chunk + row, totals[row])
        store(out, 9 * chunk + 8, flipped_spin)


@kernel
def _narrow(
    users: np.ndarray,
    who: np.ndarray,
    who_before: np.ndarray,
    limit: np.ndarray,
    limit_before: np.ndarray,
    out: np.ndarray,
    out_before: np.ndarray,
    changed: np.ndarray,
) -> None:
    """Intersect two pairs of sets, and mark the chunks whose rows lose anybody."""
    for chunk in range(len(changed)):
        start = users[chunk * _CHUNK] if chunk else 0
        stop = users[(chunk + 1) * _CHUNK] if chunk + 1 < len(changed) else len(who)
        lost = np.uint64(0)
        for i in range(np.uint64(start), np.uint64(stop)):
            out[i], out_before[i] = who[i] & limit[i], who_before[i] & limit_before[i]
            lost |= (out[i] ^ who[i]) | (out_before[i] ^ who_before[i])
        changed[chunk] = lost != 0


class View:
    """Some of the humans who are present. Arrays are users × replicates, and made on first use.

    A view holds for the current step only.
    """

    def __init__(self, world: World, who: np.ndarray, who_before: np.ndarray) -> None:
        self.world, self.who, self.who_before = world, who, who_before

    def _add_up(self, chunks: np.ndarray, out: np.ndarray) -> np.ndarray:
        world = self.world
        sets = self.who, self.who_before, world.up, world.up_before
        arguments = chunks, world.active, *sets, world.dataset.anchors, world.size, out
        split(_sum, len(chunks), 48, world.noise.like, *arguments)
        return out

    @cached_property
    def _chunk_sums(self) -> np.ndarray:
        chunks = -(-len(self.world.active) // _CHUNK)
        out = np.empty((chunks, len(Sums._fields), self.world.noise.width), np.float32)
        return self._add_up(np.arange(chunks), out)

    @cached_property
    def totals(self) -> np.ndarray:
        """`sums` as one array, fields × replicates."""
        return self._chunk_sums.sum(axis=0, dtype=float)[:, : self.world.replicates]

    @cached_property
    def sums(self) -> Sums:
        """The totals behind the built-in metrics, from one pass."""
        return Sums(*self.totals)

    def within(self, who: np.ndarray, before: np.ndarray | None = None) -> View:
        """Those of this view's users who are in a set (`before`, at the step before).

        Only chunks that lose somebody are summed again. If none does, this is the same view.
        """
        part = View(self.world, np.empty_like(self.who), np.empty_like(self.who))
        sets = self.who, self.who_before, who, who if before is None else before
        changed = np.zeros(len(self._chunk_sums), bool)
        _narrow(self.world.active, *sets, part.who, part.who_before, changed)
        if not changed.any():
            return self
        part._chunk_sums = part._add_up(np.flatnonzero(changed), self._chunk_sums.copy())
        return part

    @cached_property
    def counted(self) -> np.ndarray:
        """Whether each user belongs to the view."""
        return to_mask(self.who, self.world.replicates)

    @cached_property
    def spin(self) -> np.ndarray:
        """±1, also for users outside the view."""
        return to_mask(self.world.up, self.world.replicates).view(np.int8) * np.int8(2) - np.int8(1)

    @cached_property
    def x(self) -> np.ndarray:
        """The continuous opinion."""
        return self.spin * self.world.size[:, : self.world.replicates]

    @cached_property
    def _heard(self) -> Exposure:
        return Exposure(*(part[:, : self.world.replicates] for part in exposure(self.world)))

    @property
    def k(self) -> np.ndarray:
        """The weight of ties to neighbours who are present."""
        return self._heard.k

    @property
    def u(self) -> np.ndarray:
        """The weighted mean spin that a user hears, and 0 for one who hears nobody."""
        return self._heard.u

    @property
    def connected(self) -> np.ndarray:
        """Whether a user hears anybody, bots included."""
        return self._heard.audible > 0

    @property
    def across(self) -> np.ndarray:
        """The other camp's share of the weight that a user hears, and 0 if they hear nobody."""
        audible = self._heard.audible
        other = (audible - self.spin * self.u) / 2
        return np.divide(other, audible, out=np.zeros_like(other), where=audible > 0)

    @cached_property
    def neighbour_x(self) -> np.ndarray:
        """The weighted mean x that a user hears, and their own if they hear nobody."""
        return self.x + pull_on_x(self.world)[:, : self.world.replicates]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of a users × replicates array over the view's users, in each replicate."""
        # Each replicate is summed as a row of its own, so its total is the same in any batch.
        rows = np.where(self.counted, values, 0).T.astype(float, order="C")
        return ratio(rows.sum(axis=1), self.sums.users)

    def uniform(self, purpose: str = "update") -> np.ndarray:
        """A keyed draw in (0, 1) for each user. Another purpose gives other draws."""
        world = self.world
        return world.noise.uniform(purpose, world.step, world.n_users)[:, : world.replicates]

    def normal(self, purpose: str = "normal") -> np.ndarray:
        """A keyed standard normal draw for each user."""
        world = self.world
        return world.noise.normal(purpose, world.step, world.n_users)[:, : world.replicates]
