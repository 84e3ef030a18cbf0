"""Arms in lockstep on shared noise, a batch of replicates at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from swaysim.abm.engine.view import Sums, View
from swaysim.abm.engine.world import World
from swaysim.abm.metrics import CORE, METRICS, measure, turnover
from swaysim.scenarios.groups import members
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.scenario import BASELINE

Row = dict[str, np.ndarray]  # a value for each replicate, by metric
_SUMS = "*"  # the name under which a view's sums wait. No metric can have it.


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

    def _take(self, view: View) -> Row:
        """A view's sums, from which the core metrics follow later, and its other metrics."""
        others, taken = self.plan.scenario.all_metrics[len(CORE) :], {}
        parts = {f"[{g.name}]": view.within(members(g, view.world)) for g in self.plan.groups}
        for suffix, part in {"": view, **parts}.items():
            taken[_SUMS + suffix] = part.totals
            taken |= {name + suffix: value for name, value in measure(part, others).items()}
        return taken

    def observe(self) -> dict[tuple[str, str], Row]:
        """What `metrics_of` needs of this step: each arm's humans who are in another arm too."""
        views = {world: world.view() for world in self.worlds.values()}
        whole = {world: self._take(view) for world, view in views.items()}
        seen = {(arm, arm): whole[world] for arm, world in self.worlds.items()}
        for pair in self.plan.pairs:
            for arm, against in (pair, pair[::-1]):
                view, other = views[self.worlds[arm]], self.worlds[against]
                both = view.within(other.present, other.present_before) if other.removes else view
                seen[arm, against] = seen[arm, arm] if both is view else self._take(both)
        return seen

    def measure(self) -> tuple[dict[str, Row], dict[tuple[str, str], Row]]:
        """This step's metrics for each arm, and the paired differences for each pair of arms."""
        return metrics_of(self.observe(), self.plan.pairs)


def _row(taken: Row) -> Row:
    row: Row = {}
    for name, value in taken.items():
        if name.startswith(_SUMS):
            view = _summed(value)
            row |= {core + name.removeprefix(_SUMS): METRICS[core].of(view) for core in CORE}
        else:
            row[name] = value
    return row


def _summed(totals: np.ndarray) -> Any:
    """Stands for a view, of which the core metrics read only the sums."""
    return SimpleNamespace(sums=Sums(*np.moveaxis(totals, -2, 0)))


def metrics_of(
    seen: dict[tuple[str, str], Row], pairs: Sequence[tuple[str, str]]
) -> tuple[dict[str, Row], dict[tuple[str, str], Row]]:
    """Each arm's metrics and the paired differences, for one step or for all steps at once.

    A difference is over the humans present in both arms: removal is not persuasion. Only `active`
    counts each arm's own, and `composition` is what that adds to the magnetization.
    """
    rows, differences = {key: _row(taken) for key, taken in seen.items()}, {}
    for a, b in pairs:
        change = {name: rows[a, b][name] - rows[b, a][name] for name in rows[a, b]}
        own = {name: rows[a, a][name] - rows[b, b][name] for name in change}
        change |= {name: own[name] for name in own if name.partition("[")[0] == "active"}
        differences[a, b] = change | {"composition": own["magnetization"] - change["magnetization"]}
    arms = {a: rows[a, a] | turnover(_summed(seen[a, a][_SUMS])) for a, b in seen if a == b}
    return arms, differences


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
    def join(cls, parts: list[Series], axis: int) -> Series:
        """Join along the steps (axis 0) or the replicates (axis 1)."""
        join = partial(np.concatenate, axis=axis)
        arms, differences = [p.arms for p in parts], [p.differences for p in parts]
        return cls(_combine(arms, join), _combine(differences, join))


def _combine[Key](
    tables: Sequence[dict[Key, Row]], join: Callable[..., np.ndarray]
) -> dict[Key, Row]:
    return {
        key: {name: join([table[key][name] for table in tables]) for name in row}
        for key, row in tables[0].items()
    }


def record(arms: Lockstep, each_step: Callable[[], object] = lambda: None) -> Series:
    """Measure and advance the arms from where they stand to the plan's last step."""
    steps = []
    while True:
        steps.append(arms.observe())
        each_step()
        if arms.step >= arms.plan.steps - 1:
            break
        arms.advance()
    return Series(*metrics_of(_combine(steps, np.array), arms.plan.pairs))
