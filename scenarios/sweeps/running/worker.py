"""Running a task. Cells with the same baseline become arms of one paired run."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.engine.world import World
from swaysim.abm.errors import SwaysimError
from swaysim.abm.metrics import measure
from swaysim.abm.threads import at_most
from swaysim.scenarios.paired import Lockstep, Series, record
from swaysim.scenarios.plan import Plan, make_plan
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.sweeps.design.spec import Cell
from swaysim.scenarios.sweeps.inputs import Inputs
from swaysim.scenarios.sweeps.running.sharing import Family, Member, deal_out, gather, runs
from swaysim.scenarios.sweeps.running.side_by_side import baseline_world
from swaysim.scenarios.sweeps.running.tasks import Outcome, Stopped, Task
from swaysim.scenarios.sweeps.storage.records import Record, encode

_UNTOUCHED = "untouched"  # an arm that is still the baseline


class _Opening(NamedTuple):
    """Baselines at the step where their first arm parts, and what was measured before."""

    baselines: list[Any]
    world: World
    series: Series


@dataclass
class Worker:
    """Holds what tasks share: the inputs, and the latest baseline's steps before any start.

    Several threads may run tasks on one worker.

    Attributes:
        inputs: What to sweep.
        cores: How many threads the kernels of one task may use.
        over: Asked at every step. Once it holds, `run` raises `Stopped`.
    """

    inputs: Inputs
    cores: int = 1
    over: Callable[[], bool] = lambda: False

    def __post_init__(self) -> None:
        self._planning = threading.Lock()  # so that threads fit a rule only once
        self._opening: _Opening | None = None

    def _check(self) -> None:
        if self.over():
            raise Stopped

    def plan(self, cell: Cell) -> Plan:
        """A cell, ready to run. The process keeps datasets and fits for later cells."""
        with self._planning:
            return make_plan(self.inputs.scenario(cell))

    def warm_up(self, cell: Cell) -> None:
        """Load the data, the fit and the kernels, so that no task waits on a worker's start."""
        with at_most(self.cores), suppress(Exception):  # the cell's own task will report it
            plan = self.plan(cell)
            world = plan.world(BASELINE, 0, min(plan.scenario.replicates, MAX_LANES))
            world.advance()
            measure(world.view())

    def run(self, task: Task) -> Outcome:
        """Simulate a task. A cell that fails gives its error, and does not stop the others."""
        outcome, members, records = Outcome(len(task)), [], []
        with at_most(self.cores):
            for piece in task:
                try:
                    members.append(Member(piece, self.plan(piece.cell)))
                except Exception as error:
                    outcome.errors[piece.number] = _reason(error)
            for families in runs(self.inputs, gather(members)):
                records += self._attempt(families, outcome)
        if records:
            outcome.record = encode(records)
        return outcome

    def _attempt(self, families: list[Family], outcome: Outcome) -> list[Record]:
        members = [member for family in families for member in family.members]
        try:
            return [deal_out(self.inputs.spec, families, *self._simulate(families))]
        except Exception as error:
            if len(members) == 1:
                outcome.errors[members[0].piece.number] = _reason(error)
                return []
        return [found for each in members for found in self._attempt(gather([each]), outcome)]

    def _simulate(self, families: list[Family]) -> tuple[Series, dict[str, World]]:
        """What was measured, and each arm's world at the last step."""
        plans, piece = [family.plan for family in families], families[0].members[0].piece
        plan, span = _with_arms(plans[0], families[0].arms), (piece.first, piece.replicates)
        start = min(map(plan.first_step, plan.arms), default=0)
        if start == 0:
            arms = Lockstep(plan, baseline=baseline_world(plans, *span))
            return record(arms, self._check), arms.worlds
        opening, baselines = self._opening, [family.baseline for family in families]
        if opening is None or opening.baselines != baselines or opening.world.step > start:
            world = baseline_world(plans, *span)
            early = _with_arms(replace(plan, steps=start), {_UNTOUCHED: ()})
            series = record(Lockstep(early, baseline=world), self._check)
            world.advance()
            opening = self._opening = _Opening(baselines, world, series)
        before = Series(
            dict.fromkeys([BASELINE, *plan.arms], opening.series.arms[BASELINE]),
            dict.fromkeys(plan.pairs, opening.series.differences[_UNTOUCHED, BASELINE]),
        )
        arms = Lockstep(plan, baseline=opening.world.fork(plan.acting(BASELINE)))
        return Series.join([before, record(arms, self._check)], axis=0), arms.worlds


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, SwaysimError) else f"{type(error).__name__}: {error}"


def _with_arms(plan: Plan, arms: dict[str, Any]) -> Plan:
    return replace(plan, arms=arms, pairs=tuple((arm, BASELINE) for arm in arms))
