"""Cells that differ only in a heat-bath rule's coefficients, in the lanes of one world.

One world of 64 lanes costs far less than two of 32. So two such cells share one, each with its own
coefficients and a copy of the same noise, and get the very bits that they would alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from swaysim.abm.engine.noise import Noise
from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.engine.world import World
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.scenarios.interventions.opinions import RuleChange
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.sweeps.design.spec import baseline_of
from swaysim.scenarios.sweeps.inputs import Inputs


def room(inputs: Inputs, plan: Plan, replicates: int) -> int:
    """How many cells like this one fit in a world. 1 if anything could read or change the rule."""
    changes = (isinstance(e, RuleChange) for arm in plan.arms for e in plan.interventions(arm))
    if type(plan.rule) is not HeatBath or inputs.code or any(changes):
        return 1
    return 1 if any(group.rule for group in plan.groups) else max(MAX_LANES // replicates, 1)


def common_part(plan: Plan) -> tuple[Any, ...]:
    """What the baselines of cells must agree on, to run side by side."""
    rule: Any = plan.rule
    others = baseline_of(plan.scenario) | {"rule": None}
    return others, plan.follow_rate, list(rule.features.items()), rule.shapes


@dataclass(frozen=True)
class _RepeatedNoise(Noise):
    """The draws of `period` replicates, over and over."""

    period: int

    def keys(self, purpose: str, step: int | np.ndarray) -> np.ndarray:
        if not isinstance(step, np.ndarray):
            return _repeated_keys(self, purpose, step)
        lanes = np.arange(self.width)
        steps, blocks = self.spread(step, np.int64), []  # a trigger gave each lane its own step
        for start in lanes[:: self.period]:
            keys = super().keys(purpose, steps[start : start + self.period])
            blocks.append(keys[:, : self.period])
        return np.hstack(blocks).take(lanes, axis=1)


@lru_cache(maxsize=1024)
def _repeated_keys(noise: _RepeatedNoise, purpose: str, step: int) -> np.ndarray:
    """Kept, since every world of a sweep asks for the same."""
    return Noise.keys(noise, purpose, step).take(np.arange(noise.width) % noise.period, axis=1)


@dataclass(frozen=True, eq=False)
class _Rules(HeatBath):
    """Several rules with the same features, each in `period` lanes."""

    rules: Sequence[HeatBath] = ()
    period: int = 1

    def row(self, step: int) -> int:
        return max(rule.row(step) for rule in self.rules)

    def drawn(self, noise: Noise, row: int) -> np.ndarray:
        own = np.hstack([rule.drawn(noise, rule.row(row))[:, : self.period] for rule in self.rules])
        return np.pad(own, ((0, 0), (0, noise.width - own.shape[1])))


def baseline_world(plans: Sequence[Plan], first: int, replicates: int) -> World:
    """The baselines of these plans at step 0, each in `replicates` lanes."""
    plan = plans[0]
    if len(plans) == 1:
        return plan.world(BASELINE, first, replicates)
    world = plan.world(BASELINE, first, replicates * len(plans))
    rules: list[Any] = [each.rule for each in plans]
    world.rule = _Rules(**vars(rules[0]), rules=rules, period=replicates)
    world.noise = _RepeatedNoise(world.noise.seed, first, world.noise.width, replicates)
    return world
