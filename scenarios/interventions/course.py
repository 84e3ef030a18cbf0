"""One intervention's course through one world: when it is on, how strongly, and whom it has."""

import numpy as np

from swaysim.abm.engine.edits import Action
from swaysim.abm.engine.words import NONE, nobody, to_word
from swaysim.abm.engine.world import World
from swaysim.abm.metrics import METRICS
from swaysim.scenarios.interventions.choosing import amount, as_set, count_members, select, take
from swaysim.scenarios.interventions.matching import listed_but_absent, matches, ordered
lazy from swaysim.scenarios.interventions.base import Intervention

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
        anew: Whether the start or a repeat takes effect at this step.
        settled: Whether every replicate has had its whole dose, so that only `age` still changes.
        pool: The users from whom `recruit` last took.
        chosen: The users whom `recruit` has taken so far.
        reached: Everyone whom it has reached so far.
        bots_reached: How many bots it has brought in or acted on.
        at_random: Whether this is the random control.
    """

    def __init__(self, intervention: Intervention, world: World) -> None:
        self.intervention, self.world, self.selector = intervention, world, intervention.selector
        timeline = world.dataset.timeline
        self.start = timeline.step_of(intervention.start)
        self.end = NEVER if intervention.end is None else timeline.step_of(intervention.end)
        self.started = np.full(world.replicates, NEVER if intervention.when else self.start)
        self.chosen, self.reached = nobody(world.n_users), nobody(world.n_users)
        self.pool = self._cohort = self._logged = self._real = self._control = nobody(world.n_users)
        self.bots_reached, self._given = np.zeros((2, world.replicates), np.int64)
        self._doses = np.zeros((0, world.replicates), np.int64)  # of the start and each repeat
        self.wave = np.full(world.replicates, -1)
        self.at_random, self.settled, self.lanes = False, False, NONE

    def join(self) -> None:
        plan, step = self.intervention, self.world.step
        if self.settled and step < self.end and len(self.world.active):
            self.age = self._elapsed = step - self.started
            return
        self.settled = False
        # What falls on a step at which nobody is present waits for the next.
        self.on = (self.started <= step) & (step < self.end and len(self.world.active) > 0)
        self.lanes = to_word(self.on)
        if not self.lanes:
            return
        self._elapsed = np.where(self.on, step - self.started, 0)
        wave, self.age = np.divmod(self._elapsed, plan.repeat or NEVER)
        self.anew, self.wave = self.on & (wave != self.wave), np.where(self.on, wave, self.wave)
        self.ramp = np.minimum((self._elapsed + 1) / plan.ramp, 1) * self.on
        if not plan.repeat and self.ramp.min() == 1:
            self.settled = not (self.anew.any() or self._owed().any())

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

    @property
    def fired(self) -> np.ndarray:
        """Whether it has started by now, and before its end, in each replicate."""
        return self.started <= min(self.world.step, self.end - 1)

    def purpose(self, detail: str) -> str:
        """Keys a draw by the intervention's name, so that adding another changes nothing here."""
        return f"{self.intervention.name} {detail}"

    def _eligible(self, lanes: np.uint64, who: np.ndarray | None = None) -> np.ndarray:
        world = self.world
        eligible = (world.present if who is None else who) & lanes
        if not self.intervention.takes_anchors:
            eligible &= world.free
            for pinned in world.edits.pinned:
                eligible &= ~pinned
        return eligible

    def targets(self) -> np.ndarray:
        """The users whom the selector takes.

        A selector that takes only some users keeps them until the next repeat. Any other follows
        the population, and so takes in newcomers.
        """
        standing = not self.selector.sized and self.selector.by == "random"
        lanes = self.lanes if standing else to_word(self.anew)
        if lanes:
            world, among = self.world, self._eligible(lanes)
            picked = select(self.selector, world, among, self.purpose("targets"), world.step)
            if self.at_random:
                picked = self._shadow(picked, among) if standing else self._shuffled(picked, among)
            self._cohort = picked if standing else self._cohort & ~lanes | picked
        return self._cohort

    def audience(self, dose: float = 1.0) -> np.ndarray:
        """`targets`, logged as reached. A dose of 0 reaches nobody."""
        if not dose:
            return nobody(self.world.n_users)
        if (targets := self.targets()) is not self._logged:
            self.reached |= targets
            self._logged = targets
        return targets

    def _owed(self) -> np.ndarray:
        """How many accounts the doses so far still call for."""
        plan = self.intervention
        repeats = np.arange(len(self._doses))[:, None] * (plan.repeat or 0)
        steps_in = (self._elapsed + 1 - repeats).clip(0, plan.ramp) * self.on
        total = ((self._doses * steps_in).sum(axis=0) * 2 + plan.ramp) // (2 * plan.ramp)
        return np.maximum(total - self._given, 0)

    def due(self, count: int | None, share: float | None, among: np.ndarray) -> np.ndarray:
        """How many more accounts are due. A share is of `among` at the start, or at each repeat."""
        if len(lanes := np.flatnonzero(self.anew)):
            missing = max(self.wave.max() + 1 - len(self._doses), 0)
            self._doses = np.pad(self._doses, ((0, missing), (0, 0)))
            dose = amount(count, share, count_members(among, self.world))
            self._doses[self.wave[lanes], lanes] = dose[lanes]
        more = self._owed()
        self._given += more
        return more

    def recruit(self, count: int | None, share: float | None, again: bool = False) -> np.ndarray:
        """Take the users whom the dose calls for at this step, add them to `chosen`, return them.

        Args:
            count: The dose as a number.
            share: The dose as a share of the targets.
            again: Whether a repeat can take the same users again.
        """
        world, selector = self.world, self.selector
        if self.settled or not (self.anew.any() or self._owed().any()):
            return nobody(world.n_users)
        if again:
            self.chosen &= ~to_word(self.anew)
        eligible = self._eligible(self.lanes)
        if not selector.sized:
            self.pool = as_set(matches(selector, world.dataset, world.data_step))
        elif anew := to_word(self.anew):
            picked = select(selector, world, eligible, self.purpose("targets"), world.step)
            self.pool = self.pool & ~anew | picked & anew
        among = eligible & ~self.chosen
        pool, rows = self.pool & among, ordered(world.dataset, world.data_step, selector)
        awaited = listed_but_absent(selector, world.dataset, world.data_step)
        if waits := self.intervention.waits and awaited.any():
            absent = self._eligible(self.lanes, as_set(world.dataset.spins[world.data_step] == 0))
            absent &= ~self.chosen
            pool, rows = pool | absent & as_set(awaited), np.append(rows, np.flatnonzero(awaited))
        keys = world.noise.keys(self.purpose("dose"), world.step)
        new = take(rows, pool, self.due(count, share, pool), keys, selector.by == "random")
        if self.at_random:
            real, new = new, self._shuffled(new & among, among)
            if waits:
                new |= self._shuffled(real & absent, absent)
        self.chosen |= new
        self.reached |= new
        return new

    def _some(self, among: np.ndarray, counts: np.ndarray, detail: str) -> np.ndarray:
        keys = self.world.noise.keys(self.purpose(detail), self.world.step)
        return take(np.arange(self.world.n_users), among, counts, keys, at_random=True)

    def _shuffled(self, picked: np.ndarray, among: np.ndarray) -> np.ndarray:
        """As many users at random: of the same matches, if they were ranked."""
        world = self.world
        if self.selector.by != "random" and not self.selector.ids:
            among = among & as_set(matches(self.selector, world.dataset, world.data_step))
        return self._some(among, count_members(picked, world), "control")

    def _shadow(self, picked: np.ndarray, among: np.ndarray) -> np.ndarray:
        """A random set that gains and loses as many users as the real targets do."""
        world, kept = self.world, self._control & among
        surplus = count_members(kept, world) - count_members(picked & self._real, world)
        kept ^= self._some(kept, np.maximum(surplus, 0), "control exits")
        lacking = count_members(picked, world) - count_members(kept, world)
        self._real, self._control = picked, kept | self._some(among & ~kept, lacking, "control")
        return self._control

    def reach_all_bots(self) -> None:
        """Log every bot that is there now as reached."""
        bots = sum(getattr(action, "born", 0) for action in self.world.actions)
        self.bots_reached = np.where(self.on, bots, self.bots_reached)
