"""Interventions on opinions, and on how they are updated."""

from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from swaysim.abm.engine.edits import Push
from swaysim.abm.engine.words import to_mask
from swaysim.abm.errors import SwaysimError
from swaysim.abm.rules.base import Lever, Rule, make_rule
from swaysim.scenarios.interventions.base import Intervention, Sized
from swaysim.scenarios.interventions.selector import Selector
from swaysim.scenarios.rule_choice import AnyRule
from swaysim.scenarios.values import NUMERIC, Share, Spin
lazy from swaysim.abm.engine.world import World
lazy from swaysim.scenarios.interventions.course import Course

Bounded = Annotated[float, Field(ge=-1e6, le=1e6), NUMERIC]


def _convert(world: World, who: np.ndarray, spin: int) -> None:
    world.flip(who & (~world.up if spin > 0 else world.up))


class Campaign(Intervention):
    """Shifts h, or the drift, for the targets."""

    lever: ClassVar[Lever | None] = "field"

    kind: Literal["campaign"] = "campaign"
    field: Bounded
    """The dose: added to H under a heat-bath rule, or to the drift a step."""
    reach: Share | None = None
    """Short for `targets.share`. By default it reaches all of the targets."""
    decay: Share = 0.0
    """The share of the field that is lost each step. A repeat restores it."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.reach is not None and self.targets.sized:
            raise ValueError("give reach, or a count or share of targets, but not both")
        return self

    @property
    def selector(self) -> Selector:
        reach = {} if self.reach is None else {"share": self.reach}
        return super().selector.model_copy(update=reach)

    def act(self, course: Course) -> None:
        shift = self.field * course.ramp * (1 - self.decay) ** course.age
        course.world.edits.pushes.append(Push(course.audience(self.field), shift=shift))


class Inoculate(Intervention):
    """Lowers how much the targets heed their neighbours: β, or the coupling of x."""

    lever: ClassVar[Lever | None] = "coupling"

    kind: Literal["inoculate"] = "inoculate"
    strength: Share
    """The dose: 0 changes nothing, and 1 makes them deaf to their neighbours."""
    decay: Share = 0.0
    """The share of the protection that is lost each step. A repeat restores it."""

    def act(self, course: Course) -> None:
        protection = self.strength * course.ramp * (1 - self.decay) ** course.age
        course.world.edits.pushes.append(Push(course.audience(self.strength), scale=1 - protection))


class Zealots(Sized):
    """Pins the opinions of some of the targets."""

    waits: ClassVar[bool] = True

    kind: Literal["zealots"] = "zealots"
    spin: Spin | None = None
    """Move them to this side first. By default they keep the opinion that they hold."""

    def wire(self, course: Course) -> None:
        course.world.edits.pinned.append(course.chosen.copy())  # in time for any shock to see it

    def act(self, course: Course) -> None:
        new = course.recruit(self.count, self.share)
        if self.spin:
            _convert(course.world, new, self.spin)
        course.world.edits.pinned.append(new)


class Shock(Sized):
    """Flips or moves opinions once. The rule takes over at the same step."""

    kind: Literal["shock"] = "shock"
    spin: Spin | None = None
    """Move them to this side. By default each one flips."""
    shift: Bounded | None = None
    """Add this to x instead."""

    @model_validator(mode="after")
    def _one_move(self) -> Self:
        if self.spin and self.shift is not None:
            raise ValueError("give spin or shift, not both")
        return self

    def act(self, course: Course) -> None:
        world = course.world
        new = course.recruit(self.count, self.share, again=True)
        if self.spin:
            _convert(world, new, self.spin)
        elif self.shift is None:
            world.flip(new)
        elif new.any():
            world.set_x(world.view().x + np.float32(self.shift), to_mask(new, world.replicates))


class RuleChange(Intervention):
    """Gives the targets another rule, or other values for the rule that they follow."""

    kind: Literal["rule_change"] = "rule_change"
    ramp: Literal[1] = 1
    """A change of rule is not gradual."""
    rule: AnyRule
    """A table like `[rule]`. Without `model`, only its values change."""

    def act(self, course: Course) -> None:
        world, who = course.world, course.audience()
        for followers, old in world.followers(who):
            new = world.remember(f"{self.name} {id(old)}", [self, old], partial(self.changed, old))
            world.edits.rules.append((followers, new))

    def changed(self, old: Rule) -> Rule:
        """What followers of `old` go on with. Values that it does not have leave it as it is."""
        if isinstance(self.rule, Rule):
            return self.rule
        if self.rule.fit is not None:
            raise SwaysimError("Outside a scenario, give rule_change the rule: fit.rule(name).")
        if self.rule.model:
            return make_rule(self.rule.model, **self.rule.values)
        return old.with_values(**{k: v for k, v in self.rule.values.items() if k in old.values()})
