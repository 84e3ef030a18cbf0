"""The state of up to 64 replicates, and the order in which a step changes it."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.engine.edits import Action, Edits
from swaysim.abm.engine.following import mirrored_users
from swaysim.abm.engine.layout import by_degree, spread_over, take_out
from swaysim.abm.engine.noise import Noise
from swaysim.abm.engine.view import View
from swaysim.abm.engine.words import ALL, MAX_LANES, checked, to_words
from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import MAX_OPINION
from swaysim.abm.rules.base import Rule

# Kernels compile once for each width in use. The state takes the narrowest word that holds it.
WORDS: dict[int, Any] = {4: np.uint8, 16: np.uint16, 32: np.uint32, 64: np.uint64}
LASTING = 4  # steps for which a conversion must have held to count as lasting


class Intervening(Protocol):
    """Anything that can act on a world."""

    def attach(self, world: World) -> Action: ...


def batches(replicates: int, first: int = 0) -> Iterator[tuple[int, int]]:
    """The first replicate and the size of each batch of an ensemble."""
    for start in range(first, replicates, MAX_LANES):
        yield start, min(MAX_LANES, replicates - start)


class World:
    """A replay of a dataset under a rule. Between calls it rests where a step is measured.

    A step is: arrivals and exits, network edits, measurement, opinion and field edits, then one
    synchronous update. Past the data's end, the last network and population stay.

    Args:
        dataset: The network, who is present when, and each user's first opinion.
        rule: What users follow, unless an intervention gives them another.
        seed: With the replicate's number, it fixes every draw.
        replicates: How many to simulate, 64 at most.
        first: The number of the first of them.
        interventions: Applied in this order.
        follow_rate: The chance a step that a converted user's ties follow. 0 keeps recorded ties.
        start: The step to start from. Users then hold their latest observed opinion.

    Attributes:
        up: The set of users whose spin is +1 (see `words.py`). Absent users keep their bits.
        size: |x|, users × 1 while all replicates agree on it, and else users × lanes.
        present: The set of humans who take part in this step.
        active: The rows of the users whom the data has at this step, removed or not.
        everyone: The word with a bit for each replicate.
        removes: Whether anybody has ever been removed.
        free: The set of users who are not anchors.
        causal: The causal share c of influence, and the baseline world that supplies the rest.
    """

    def __init__(
        self,
        dataset: Dataset,
        rule: Rule,
        seed: int = 0,
        replicates: int = 1,
        *,
        first: int = 0,
        interventions: Sequence[Intervening] = (),
        follow_rate: float = 0.0,
        start: int = 0,
    ) -> None:
        if not 1 <= replicates <= MAX_LANES:
            raise SwaysimError(f"A world holds 1 to {MAX_LANES} replicates, not {replicates}.")
        if not 0 <= seed < 2**63:
            raise SwaysimError(f"The seed must lie between 0 and 2^63, not {seed}.")
        if not 0 <= first < 2**62 or not 0 <= follow_rate <= 1:
            raise SwaysimError("Replicates count from 0, and follow_rate lies between 0 and 1.")
        self.dataset, self.rule, self.replicates = dataset, rule, replicates
        self.follow_rate, self.n_users = follow_rate, dataset.n_users
        self.noise = Noise(int(seed), first, min(w for w in WORDS if w >= replicates))
        self.everyone = ALL >> np.uint64(MAX_LANES - replicates)
        self.start = start
        self.first_x = dataset.starting_x(start).astype(np.float32)
        self.free = self._narrow((dataset.anchors == 0) * self.everyone)
        self._begin()
        self._attach(interventions)

    def _narrow(self, words: np.ndarray) -> np.ndarray:
        return words.astype(WORDS[self.noise.width], copy=False)

    def _begin(self) -> None:
        self.step, self.removes = self.start, False
        self.up = self._narrow((self.first_x > 0) * ALL)
        self.size = np.maximum(np.abs(self.first_x), 1e-30)[:, None]
        self.mirrored = self.present_before = np.zeros_like(self.up)
        self.earlier = [self.up.copy()]  # the spins of the last few steps, latest first
        self.populations: dict[int, Any] = {}  # Mesa models that hold agents, by lane
        self._expelled: dict[int, np.uint64] = {}
        self._kept: dict[str, tuple[Sequence[object], Any]] = {}

    def _attach(self, interventions: Sequence[Intervening]) -> None:
        self.causal: tuple[float, World | None] = (1.0, None)
        self.actions: list[Action] = []
        for intervention in interventions:  # held weakly, so a batch's memory is freed at once
            self.actions.append(intervention.attach(weakref.proxy(self)))
        self._arrive()
        self._edit_network()

    def fork(self, interventions: Sequence[Intervening] = ()) -> World:
        """A copy of this step's state that goes on under other interventions.

        If none has acted yet, the copy is the world that had the new ones from the start.
        """
        twin = object.__new__(World)
        vars(twin).update(vars(self))
        if self.populations:  # agents may hold state of their own, which only a rerun copies
            twin._begin()
            twin._attach(interventions)
            while twin.step < self.step:
                twin.advance()
            return twin
        twin.up, twin.size, twin._kept = self.up.copy(), self.size.copy(), dict(self._kept)
        twin.populations, twin._expelled = {}, dict(self._expelled)
        twin._attach(interventions)
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for action in self.actions:
            action.world = weakref.proxy(self)

    @property
    def data_step(self) -> int:
        """The step of the data that supplies the network and the population."""
        return self.dataset.data_step(self.step)

    @property
    def by_degree(self) -> np.ndarray:
        """`active`, in the order that suits kernels which walk the ties."""
        return by_degree(self.dataset, self.data_step)

    @property
    def up_before(self) -> np.ndarray:
        """`up` as it was measured at the step before."""
        return self.earlier[0]

    def _arrive(self) -> None:
        self.active = self.dataset.active(self.data_step)
        self.present = np.empty_like(self.up)
        spread_over(self.dataset.spins[self.data_step], self.everyone, self.present)

    def _edit_network(self) -> None:
        for row, lanes in self._expelled.items():
            self.present[row : row + 1] &= ~np.array([lanes])
        self.edits = Edits()
        for phase in ("join", "remove", "wire"):
            for action in self.actions:
                getattr(action, phase)()

    def advance(self) -> None:
        """Finish this step, and go on to where the next is measured."""
        for action in self.actions:
            action.watch()
        measured = self.up.copy()
        for action in self.actions:
            action.act()
        moving = self.present & self.free
        for pinned in self.edits.pinned:
            moving &= ~checked(pinned, self.n_users)
        writes = [rule.prepare(self, who) for who, rule in self.followers(moving)]
        for write in writes:
            write()
        self.earlier = [measured, *self.earlier[: LASTING - 2]]
        self.present_before = self.present
        self.step += 1
        self._arrive()
        if self.follow_rate:  # before any edit, so that a fork at this step has the same ties
            self.mirrored = self._narrow(mirrored_users(self))
        self._edit_network()

    def followers(self, among: np.ndarray) -> list[tuple[np.ndarray, Rule]]:
        """Split a set by the rule that its users follow at this step."""
        if not self.edits.rules:
            return [(among, self.rule)]
        parts = []
        for who, rule in [*reversed(self.edits.rules), (among, self.rule)]:
            parts.append((self._narrow(among & who), rule))
            among = among & ~who
        return [(who, rule) for who, rule in parts if who.any()]

    def view(self) -> View:
        """The humans who are present."""
        return View(self, self.present, self.present_before)

    def remove(self, who: np.ndarray) -> None:
        """Take these users out for this step."""
        take_out(self.present, checked(who, self.n_users))
        self.removes = True

    def flip(self, who: np.ndarray) -> None:
        """Mirror these users' opinions."""
        self.up ^= checked(who, self.n_users)

    def expel(self, row: int, lanes: np.uint64) -> None:
        """Take one user out of these replicates for good."""
        self._expelled[row] = self._expelled.get(row, lanes) | lanes
        self.present[row : row + 1] &= ~np.array([lanes])
        self.removes = True

    def own_opinions(self) -> None:
        """Give each replicate its own |x|, before anything writes to `size`."""
        if self.size.shape[1] < self.noise.width:
            self.size = np.repeat(self.size, self.noise.width, axis=1)

    def set_x(self, x: np.ndarray, where: np.ndarray, rows: Any = slice(None)) -> None:
        """Write opinions. `x` and the booleans `where` are `rows` × replicates.

        At exactly 0 a user keeps their side, so that the spin is always the sign of x.
        """
        x = np.where(where, x, 1.0)
        if not (np.abs(x) <= MAX_OPINION).all():
            raise SwaysimError(f"An opinion became NaN or infinite at step {self.step}.")
        self.own_opinions()
        kept = self.size[rows, : self.replicates]
        self.size[rows, : self.replicates] = np.where(where, np.maximum(np.abs(x), 1e-30), kept)
        self.up[rows] = self.up[rows] & ~to_words(where & (x < 0)) | to_words(where & (x > 0))

    def remember[Kept](
        self, name: str, sources: Sequence[object], make: Callable[[], Kept]
    ) -> Kept:
        """`make()`, or its last result if that was made from the very same objects."""
        known = self._kept.get(name)
        if known is None or list(map(id, known[0])) != list(map(id, sources)):
            known = self._kept[name] = list(sources), make()
        return known[1]
