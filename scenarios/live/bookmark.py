"""A copy of the arms at an earlier step, so that a change is not simulated from step 0."""

import weakref
from copy import deepcopy
from typing import Any

from swaysim.scenarios.files import as_table
from swaysim.scenarios.interventions.course import Course
from swaysim.scenarios.paired import Lockstep
from swaysim.scenarios.plan import Plan


def _has_begun(each: Any, plan: Plan, step: int) -> bool:
    """Whether an entry of `plan.acting` can have acted by a step. A group's rule always has."""
    start = getattr(getattr(each, "intervention", each), "start", 0)
    return plan.dataset.timeline.step_of(start) <= step


def _past(plan: Plan, step: int) -> tuple:
    """All that decides the steps up to this one."""
    settings = as_table(plan.scenario) | {"interventions": None, "arms": None}
    begun = [[e for e in arm if _has_begun(e, plan, step)] for arm in plan.arms.values()]
    return settings, plan.rule.values(step), list(plan.arms), as_table(begun)


class Arms(Lockstep):
    """Arms in lockstep that can be copied, and can go on under a plan with the same past."""

    def bookmark(self) -> Arms | None:
        """A copy, unless agents or a plugin's intervention hold state that a copy might miss."""
        worlds = self.worlds.values()
        kinds = {type(each) for arm in self.plan.arms for each in self.plan.interventions(arm)}
        built_in = all(kind.__module__.startswith("swaysim.") for kind in kinds)
        if not built_in or any(world.populations for world in worlds):
            return None
        shared: list[object] = [self.plan, self.plan.rule]
        for world in worlds:  # arrays that a step replaces, and never writes to
            shared += [world.active, world.first_x, world.free, world.mirrored]
            shared += [world.present_before, *world.earlier, *world.edits.ties]
        return deepcopy(self, {id(part): part for part in shared})

    def under(self, plan: Plan) -> Arms | None:
        """A copy that goes on under another plan, unless the two differ by this step."""
        if _past(plan, self.step) != _past(self.plan, self.step) or not (arms := self.bookmark()):
            return None
        arms.plan, arms._first_steps = plan, {arm: plan.first_step(arm) for arm in plan.arms}
        for arm, world in arms.worlds.items():
            if world is not arms.baseline:
                kept = (
                    a for a in world.actions if not isinstance(a, Course) or a.start <= self.step
                )
                world.actions = [
                    next(kept)
                    if _has_begun(each, plan, self.step)
                    else each.attach(weakref.proxy(world))
                    for each in plan.acting(arm)
                ]
        return arms
