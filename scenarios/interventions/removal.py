"""Removals at work: followers who rewire, and deplatforming."""

import numpy as np

from swaysim.abm.engine.edits import added_ties
from swaysim.abm.engine.words import nobody
from swaysim.abm.engine.world import World
from swaysim.scenarios.interventions.bots import Bots
from swaysim.scenarios.interventions.choosing import as_set, count_members, select
from swaysim.scenarios.interventions.course import Course
from swaysim.scenarios.interventions.matching import matches
from swaysim.scenarios.interventions.selector import Selector
lazy from swaysim.scenarios.interventions.network import Deplatform


def rewired_ties(course: Course, share: float) -> np.ndarray:
    """Ties to removed hubs, moved to the top remaining account of each hub's camp."""
    world = course.world
    indptr, indices, weights = world.dataset.network.arrays(world.data_step)
    ties = np.flatnonzero(course.chosen[indices])
    listeners, hubs = np.searchsorted(indptr, ties, side="right") - 1, indices[ties]
    followers = nobody(world.n_users)
    followers[listeners] = course.lanes
    movers = world.noise.chance(followers, share, course.purpose("rewire"), 0)
    moved = movers[listeners] & course.chosen[hubs]
    by = "degree" if course.selector.by == "random" else course.selector.by
    parts = [added_ties(0)]
    for camp in (1, -1):
        of_camp = world.dataset.spins[world.data_step, hubs] == camp
        if not of_camp.any():
            continue
        heirs = select(Selector(by=by, camp=camp, count=1), world, world.present, "", world.step)
        for heir in np.flatnonzero(heirs):
            mine = of_camp & (listeners != heir)
            columns = {"listener": listeners[mine], "weight": weights[ties[mine]]}
            lanes = moved[mine] & heirs[heir]
            parts.append(added_ties(mine.sum(), source=heir, lanes=lanes, in_k=True, **columns))
    return np.concatenate(parts, dtype=parts[0].dtype)


class _Bans:
    """Who among some accounts is banned at each step."""

    def __init__(self, course: Deplatforming, purpose: str) -> None:
        self.plan, self.noise, self.purpose = course.intervention, course.world.noise, purpose
        self.detected = self.out = nobody(0)
        self._changes: dict[int, np.ndarray] = {}

    def _toggle(self, step: int, who: np.ndarray) -> None:
        self._changes[step] = _padded(self._changes.get(step, who[:0]), len(who)) ^ who

    def update(self, found: np.ndarray, step: int) -> np.ndarray:
        """Note the accounts found at this step, and return all that are banned now."""
        self.detected = _padded(self.detected, len(found))
        if (new := found & ~self.detected).any():
            self.detected = self.detected | new
            self._toggle(step + self.plan.delay, new)
            if self.plan.return_after:
                back = self.noise.chance(new, self.plan.return_share, self.purpose, 0)
                self._toggle(step + self.plan.delay + self.plan.return_after, back)
        self.out = _padded(self.out, len(found))
        for due in [due for due in self._changes if due <= step]:
            self.out = self.out ^ _padded(self._changes.pop(due), len(found))
        return self.out


def _padded(words: np.ndarray, length: int) -> np.ndarray:
    return words if len(words) == length else np.pad(words, (0, length - len(words)))


class Deplatforming(Course):
    """Detects accounts, bans them after the delay, and lets some return. Each is banned once."""

    intervention: Deplatform

    def __init__(self, intervention: Deplatform, world: World) -> None:
        super().__init__(intervention, world)
        self._humans = _Bans(self, self.purpose("return"))
        self._bots: dict[str, _Bans] = {}

    def remove(self) -> None:
        if not self.lanes:
            return
        plan, world = self.intervention, self.world
        if plan.accounts == "bots":
            found, innocent = nobody(world.n_users), world.present
            self._ban_bots(plan.share or 0.0)
        else:
            found = self.recruit(plan.count, plan.share)
            passing = as_set(matches(self.selector, world.dataset, world.data_step))
            targets = self.pool | self.chosen if self.selector.sized else passing
            everyone = self.selector.model_copy(update={"by": "random"}) == Selector()
            innocent = world.present & ~(self.chosen if everyone else targets)
        if plan.false_positives:
            found |= self._screen(innocent, plan.false_positives, "mistakes")
            self.reached |= found
        world.remove(self._humans.update(found, world.step))

    def _screen(self, accounts: np.ndarray, share: float, detail: str) -> np.ndarray:
        """One draw for each account and repeat, so that later arrivals are screened as well."""
        among, purpose = accounts & self.lanes, self.purpose(detail)
        return self.world.noise.chance(among, share * self.ramp, purpose, self.wave)

    def _ban_bots(self, share: float) -> None:
        self.bots_reached = np.zeros_like(self.bots_reached)
        for bots in self.world.actions:
            if isinstance(bots, Bots):
                name = bots.intervention.name
                bans = self._bots.setdefault(name, _Bans(self, self.purpose(f"{name} return")))
                found = self._screen(bots.alive, share, name)
                bots.alive = bots.alive & ~bans.update(found, self.world.step)
                self.bots_reached += count_members(bans.detected, self.world)
