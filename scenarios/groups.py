"""Groups of users in a world."""

from dataclasses import dataclass

import numpy as np

from swaysim.abm.engine.edits import Action
from swaysim.abm.engine.words import nobody
from swaysim.abm.engine.world import World
from swaysim.abm.rules.base import Rule
from swaysim.scenarios.interventions.choosing import amount, count_members, select, take
from swaysim.scenarios.interventions.matching import first_matches
from swaysim.scenarios.scenario import Group


def members(group: Group, world: World) -> np.ndarray:
    """The set of a group's users. It is the same in every arm."""
    return world.remember(f"group {group.name}", [group], lambda: _members(group, world))


def _members(group: Group, world: World) -> np.ndarray:
    """Judge each user at the step at which they are first seen."""
    selector, dataset, purpose = group.targets, world.dataset, f"group {group.name}"
    rows, found = first_matches(selector, dataset), nobody(world.n_users)
    found[rows] = world.everyone
    if selector.by == "random":
        if selector.sized:
            counts = amount(selector.count, selector.share, count_members(found, world))
            return take(rows, found, counts, world.noise.keys(purpose, 0), at_random=True)
        return found
    # Scores differ from step to step, so a count is of the first step's ranking alone.
    everyone, ranked = np.full(world.n_users, world.everyone), nobody(world.n_users)
    steps = np.unique(dataset.first_seen[rows]).tolist()
    for step in steps if selector.count is None else steps[:1]:
        new = dataset.first_seen == step
        ranked[new] = select(selector, world, everyone, purpose, step)[new]
    return found & ranked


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
