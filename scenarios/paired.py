"""Arms in lockstep on shared noise, a batch of replicates at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from swaysim.abm.engine.view import View
from swaysim.abm.engine.world import World
from swaysim.abm.metrics import TURNOVER, measure, turnover
from swaysim.scenarios.groups import members
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.scenario import BASELINE

Key = TypeVar("Key")
Row = dict[str, np.ndarray]  # a value for each replicate, by metric


class Lockstep:
    """The worlds of all arms. An arm is the baseline's own world until its first step.

    Args:
        plan: What to run.
        first: The number of the batch's first replicate.
        replicates: The batch's size, 64 at most.
        baseline: A baseline world to go on from, at a step no later than any arm's first.
    """

    def __init__(
        self, plan: Plan, first: int = 0, replicates: int = 1, baseline: World | None = None
    ) -> None:
        self.plan = plan
        self.baseline = baseline or plan.world(BASELINE, first, replicates)
        self.worlds = dict.fromkeys([BASELINE, *plan.arms], self.baseline)
        self._first_steps = {arm: plan.first_step(arm) for arm in plan.arms}
        self._part()

    @property
    def step(self) -> int:
        """The step at which all arms stand."""
        return self.baseline.step

    def _part(self) -> None:
        for arm, first_step in self._first_steps.items():
            if self.worlds[arm] is self.baseline and self.step >= first_step:
                self.worlds[arm] = world = self.baseline.fork(self.plan.acting(arm))
                share = self.plan.causal_shares.get(arm, self.plan.scenario.causal_share)
                if share < 1:
                    world.causal = share, self.baseline

    def advance(self) -> None:
        """Go one step on. The baseline goes last, since the arms may read its u."""
        for world in self.worlds.values():
            if world is not self.baseline:
                world.advance()
        self.baseline.advance()
        self._part()

    def _row(self, view: View) -> Row:
        names = self.plan.scenario.all_metrics
        row = measure(view, names)
        for group in self.plan.groups:
            values = measure(view.within(members(group, view.world)), names)
            row |= {f"{name}[{group.name}]": value for name, value in values.items()}
        return row

    def measure(self) -> tuple[dict[str, Row], dict[tuple[str, str], Row]]:
        """This step's metrics for each arm, and the paired differences for each pair of arms.

        A difference is over the humans present in both arms: removal is not persuasion. Only
        `active` counts each arm's own, and `composition` is what that adds to the magnetization.
        """
        views = {world: world.view() for world in self.worlds.values()}
        rows = {world: self._row(view) | turnover(view) for world, view in views.items()}

        def shared(world: World, other: World) -> Row:
            view = views[world]
            both = view.within(other.present, other.present_before) if other.removes else view
            return rows[world] if both is view else self._row(both)

        differences = {}
        for arm, against in self.plan.pairs:
            a, b = self.worlds[arm], self.worlds[against]
            in_a, in_b = shared(a, b), shared(b, a)
            change = {name: in_a[name] - in_b[name] for name in in_a if name not in TURNOVER}
            own = {name: rows[a][name] - rows[b][name] for name in change}
            change |= {name: own[name] for name in own if name.partition("[")[0] == "active"}
            change["composition"] = own["magnetization"] - change["magnetization"]
            differences[arm, against] = change
        return {arm: rows[world] for arm, world in self.worlds.items()}, differences


@dataclass
class Series:
    """What was measured, as arrays of steps × replicates by metric.

    Attributes:
        arms: Each arm's metrics over its own humans.
        differences: Paired differences, by (arm, the arm that it is compared against).
    """

    arms: dict[str, Row] = field(default_factory=dict)
    differences: dict[tuple[str, str], Row] = field(default_factory=dict)

    @classmethod
    def join(cls, parts: "list[Series]", axis: int) -> "Series":
        """Join along the steps (axis 0) or the replicates (axis 1)."""
        join = partial(np.concatenate, axis=axis)
        arms, differences = [p.arms for p in parts], [p.differences for p in parts]
        return cls(_combine(arms, join), _combine(differences, join))


def _combine(tables: Sequence[dict[Key, Row]], join: Callable[..., np.ndarray]) -> dict[Key, Row]:
    return {
        key: {name: join([table[key][name] for table in tables]) for name in row}
        for key, row in tables[0].items()
    }


def record(arms: Lockstep, each_step: Callable[[], object] = lambda: None) -> Series:
    """Measure and advance the arms from where they stand to the plan's last step."""
    steps = []
    while True:
        steps.append(arms.measure())
        each_step()
        if arms.step >= arms.plan.steps - 1:
            break
        arms.advance()
    by_arm, differences = zip(*steps, strict=True)
    return Series(_combine(by_arm, np.array), _combine(differences, np.array))
