"""One intervention's course through one world: when it is on, how strongly, and whom it has."""

from typing import TYPE_CHECKING

import numpy as np

from swaysim.abm.engine.edits import Action
from swaysim.abm.engine.words import NONE, nobody, to_word
from swaysim.abm.engine.world import World
from swaysim.abm.metrics import METRICS
from swaysim.scenarios.interventions.choosing import amount, as_set, count_members, select, take
from swaysim.scenarios.interventions.matching import matches, ordered

if TYPE_CHECKING:
    from swaysim.scenarios.interventions.base import Intervention

NEVER = np.iinfo(np.int32).max


class Course(Action):
    """Calls an intervention's hooks at each step at which it is on in any replicate.

    Sets of users are words. Other arrays hold a value for each replicate, since a trigger starts
    each at its own step.

    Attributes:
        world: The world that it acts on.
        lanes: The word of the replicates in which it is on.
        wave: How many repeats have begun.
        age: Steps since the start, or since the latest repeat.
        ramp: How far the ramp has come, from 0 to 1.
        chosen: The users whom `recruit` has taken so far.
        reached: Everyone whom it has reached so far.
        bots_reached: How many bots it has brought in or acted on.
        at_random: Whether this is the random control.
    """

    def __init__(self, intervention: "Intervention", world: World) -> None:
        self.intervention, self.world, self.selector = intervention, world, intervention.selector
        timeline = world.dataset.timeline
        self.start = timeline.step_of(intervention.start)
        self.end = NEVER if intervention.end is None else timeline.step_of(intervention.end)
        self.started = np.full(world.replicates, NEVER if intervention.when else self.start)
        self.chosen, self.reached = nobody(world.n_users), nobody(world.n_users)
        self.bots_reached, self._due = np.zeros((2, world.replicates), np.int64)
        self._doses = np.zeros((0, world.replicates), np.int64)  # of the start and each repeat
        self._cohort = nobody(world.n_users)
        self.at_random, self.lanes = False, NONE

    def join(self) -> None:
        plan, step = self.intervention, self.world.step
        self.on = (self.started <= step) & (step < self.end)
        self.lanes = to_word(self.on)
        if not self.lanes:
            return
        elapsed = np.where(self.on, step - self.started, 0)
        self.wave, self.age = np.divmod(elapsed, plan.repeat or NEVER)
        self.ramp = np.minimum((elapsed + 1) / plan.ramp, 1) * self.on
        self._elapsed = elapsed

    def remove(self) -> None:
        if self.lanes:
            self.intervention.remove(self)

    def wire(self) -> None:
        if self.lanes:
            self.intervention.wire(self)

    def act(self) -> None:
        if self.lanes:
            self.intervention.act(self)

    def watch(self) -> None:
        trigger, waiting = self.intervention.when, self.started == NEVER
        if trigger and self.world.step >= self.start and waiting.any():
            value = METRICS[trigger.metric].of(self.world.view())
            above = value > (np.inf if trigger.above is None else trigger.above)
            below = value < (-np.inf if trigger.below is None else trigger.below)
            self.started[waiting & (above | below)] = self.world.step + 1

    def purpose(self, detail: str) -> str:
        """Keys a draw by the intervention's name, so that adding another changes nothing here."""
        return f"{self.intervention.name} {detail}"

    def _eligible(self, lanes: np.uint64) -> np.ndarray:
        present = self.world.present & lanes
        return present if self.intervention.takes_anchors else present & self.world.free

    def targets(self, lanes: np.uint64) -> np.ndarray:
        """The users whom the selector takes now, in these replicates."""
        world = self.world
        among = self._eligible(lanes)
        picked = select(self.selector, world, among, self.purpose("targets"), world.step)
        return self._shuffled(picked, among)

    def audience(self, dose: float = 1.0) -> np.ndarray:
        """The targets of an intervention that acts at every step. A dose of 0 reaches nobody.

        A selector that takes only some users keeps them until the next repeat. Any other follows
        the population, and so takes in newcomers.
        """
        if not dose:
            return nobody(self.world.n_users)
        if not self.selector.sized and self.selector.by == "random":
            self._cohort = self.targets(self.lanes)
        elif anew := to_word(self.on & (self.age == 0)):
            self._cohort = self._cohort & ~anew | self.targets(anew)
        else:
            return self._cohort
        self.reached |= self._cohort
        return self._cohort

    def due(self, count: int | None, share: float | None, among: np.ndarray) -> np.ndarray:
        """How many more accounts are due. A share is of `among` at the start, or at each repeat."""
        plan, waves = self.intervention, self.wave.max() + 1
        if len(lanes := np.flatnonzero(self.on & (self.age == 0))):
            self._doses = np.pad(self._doses, ((0, max(waves - len(self._doses), 0)), (0, 0)))
            dose = amount(count, share, count_members(among, self.world))
            self._doses[self.wave[lanes], lanes] = dose[lanes]
        repeats = np.arange(len(self._doses))[:, None] * (plan.repeat or 0)
        steps_in = (self._elapsed + 1 - repeats).clip(0, plan.ramp) * self.on
        total = ((self._doses * steps_in).sum(axis=0) * 2 + plan.ramp) // (2 * plan.ramp)
        more = np.maximum(total - self._due, 0)
        self._due += more
        return more

    def recruit(self, count: int | None, share: float | None, again: bool = False) -> np.ndarray:
        """Take the users whom the dose calls for at this step, add them to `chosen`, return them.

        Args:
            count: The dose as a number.
            share: The dose as a share of the targets.
            again: Whether a repeat can take the same users again.
        """
        world = self.world
        if not (self.on & (self.age < self.intervention.ramp)).any():
            return nobody(world.n_users)
        if again:
            self.chosen &= ~to_word(self.on & (self.age == 0))
        eligible = self._eligible(self.lanes)
        among = eligible & ~self.chosen
        if self.selector.sized:
            pool = select(self.selector, world, eligible, self.purpose("targets"), world.step)
        else:
            pool = as_set(matches(self.selector, world.dataset, world.data_step))
        pool &= among
        rows = ordered(self.selector, world.dataset, world.data_step)
        keys = world.noise.keys(self.purpose("dose"), world.step)
        more = self.due(count, share, pool)
        new = self._shuffled(take(rows, pool, more, keys, self.selector.by == "random"), among)
        self.chosen |= new
        self.reached |= new
        return new

    def _shuffled(self, picked: np.ndarray, among: np.ndarray) -> np.ndarray:
        """In the control, as many users at random: of the same matches, if they were ranked."""
        if not self.at_random:
            return picked
        world = self.world
        if self.selector.by != "random" and not self.selector.ids:
            among = among & as_set(matches(self.selector, world.dataset, world.data_step))
        keys = world.noise.keys(self.purpose("control"), self.wave)
        return take(np.arange(world.n_users), among, count_members(picked, world), keys, True)

    def reach_all_bots(self) -> None:
        """Log every bot that is there now as reached."""
        bots = sum(getattr(action, "born", 0) for action in self.world.actions)
        self.bots_reached = np.where(self.on, bots, self.bots_reached)
