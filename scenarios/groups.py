"""Groups of users in a world."""

from dataclasses import dataclass

import numpy as np

from swaysim.abm.engine.edits import Action
from swaysim.abm.engine.words import nobody
from swaysim.abm.engine.world import World
from swaysim.abm.rules.base import Rule
from swaysim.scenarios.interventions.choosing import as_set, select
from swaysim.scenarios.interventions.matching import matches
from swaysim.scenarios.scenario import Group


def members(group: Group, world: World) -> np.ndarray:
    """The set of a group's users. It is the same in every arm."""
    return world.remember(f"group {group.name}", [group], lambda: _members(group, world))


def _members(group: Group, world: World) -> np.ndarray:
    """Judge each user at the step at which they are first seen."""
    selector, dataset, purpose = group.targets, world.dataset, f"group {group.name}"
    found, everyone = nobody(world.n_users), np.full(world.n_users, world.everyone)
    later = selector.by == "random" and selector.sized
    for step in range(dataset.n_steps):
        new = dataset.first_seen == step
        if (not selector.sized and selector.by == "random") or (later and step):
            picked = new & matches(selector, dataset, step)
            found[picked] = world.everyone
        else:
            found[new] = select(selector, world, everyone, purpose, step)[new]
    if later:  # too few arrive at a step for an exact share of them, so each is drawn alone
        arrivals = found & as_set(dataset.first_seen > 0)
        found ^= arrivals ^ world.noise.chance(arrivals, selector.share or 0.0, purpose, 0)
    return found


@dataclass(frozen=True, eq=False)
class GroupRule:
    """Makes a group follow its own rule."""

    group: Group
    rule: Rule

    def attach(self, world: World) -> Action:
        return _Following(world, (members(self.group, world), self.rule))


@dataclass
class _Following(Action):
    world: World
    edit: tuple[np.ndarray, Rule]

    def act(self) -> None:
        self.world.edits.rules.append(self.edit)
