"""A set of users in a world, as metrics and NumPy rules read it."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swaysim.abm.engine.hearing import Exposure, exposure, opinion
from swaysim.abm.engine.lanes import fill, kernel, store, unpack, where
from swaysim.abm.engine.words import to_mask
from swaysim.abm.metrics import ratio
from swaysim.abm.threads import split

if TYPE_CHECKING:
    from swaysim.abm.engine.world import World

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
    for chunk in range(start, stop):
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


class View:
    """Some of the humans who are present. Arrays are users × replicates, and made on first use.

    A view holds for the current step only.
    """

    def __init__(self, world: "World", who: np.ndarray, who_before: np.ndarray) -> None:
        self.world, self.who, self.who_before = world, who, who_before

    @cached_property
    def sums(self) -> Sums:
        """The totals behind the built-in metrics, from one pass."""
        world = self.world
        out = np.empty((-(-len(world.active) // _CHUNK), 9, world.noise.width), np.float32)
        sets = self.who, self.who_before, world.up, world.up_before
        arguments = world.noise.like, world.active, *sets, world.dataset.anchors, world.size, out
        split(_sum, len(out), 64, *arguments)
        return Sums(*out.sum(axis=0, dtype=float)[:, : world.replicates])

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
        return self._heard.norm > 0

    @cached_property
    def neighbour_x(self) -> np.ndarray:
        """The weighted mean x that a user hears, and their own if they hear nobody."""
        return self.x + exposure(self.world, continuous=True).u[:, : self.world.replicates]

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
