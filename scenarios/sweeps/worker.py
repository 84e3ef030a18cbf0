"""Running a task. Cells with the same baseline become arms of one paired run."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.engine.world import World
from swaysim.abm.errors import SwaysimError
from swaysim.abm.metrics import measure
from swaysim.scenarios.effects import trajectory_table
from swaysim.scenarios.files import as_table
from swaysim.scenarios.paired import Lockstep, Series, record
from swaysim.scenarios.plan import Plan, make_plan
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.sweeps.inputs import Inputs
from swaysim.scenarios.sweeps.records import Record, encode
from swaysim.scenarios.sweeps.spec import Cell, baseline_of
from swaysim.scenarios.sweeps.tasks import Outcome, Piece, Task
from swaysim.scenarios.wording import notices

_UNTOUCHED = "untouched"  # an arm that is still the baseline


class Member(NamedTuple):
    """A piece with its plan."""

    piece: Piece
    plan: Plan

    @property
    def family(self) -> tuple[Any, ...]:
        """Equal for members that have the same baseline."""
        return baseline_of(self.plan.scenario), self.piece.first, self.piece.replicates


class _Opening(NamedTuple):
    """A family's baseline where its first arm parts, and what was measured before."""

    family: tuple[Any, ...]
    world: World
    series: Series


@dataclass
class Worker:
    """Holds what tasks share: the inputs, and the latest baseline's steps before any start.

    Attributes:
        inputs: What to sweep.
        each_step: Called at every step. It may raise `Stopped`.
    """

    inputs: Inputs
    each_step: Callable[[], object] = lambda: None

    def __post_init__(self) -> None:
        self._planning = threading.Lock()  # so that a Dask worker's threads fit only once
        self._opening: _Opening | None = None

    def plan(self, cell: Cell) -> Plan:
        """A cell, ready to run. The process keeps datasets and fits for later cells."""
        with self._planning:
            return make_plan(self.inputs.scenario(cell))

    def warm_up(self, cell: Cell) -> None:
        """Load the data, the fit and the kernels, so that no task waits on a worker's start."""
        with suppress(Exception):  # the task that has this cell will report it
            plan = self.plan(cell)
            world = plan.world(BASELINE, 0, min(plan.scenario.replicates, MAX_LANES))
            world.advance()
            measure(world.view())

    def run(self, task: Task) -> Outcome:
        """Simulate a task. A cell that fails gives its error, and does not stop the others."""
        outcome, records = Outcome(len(task)), []
        for _, family in groupby(self._members(task, outcome), lambda member: member.family):
            records += self._attempt(list(family), outcome)
        if records:
            outcome.record = encode(records)
        return outcome

    def _members(self, task: Task, outcome: Outcome) -> Iterator[Member]:
        for piece in task:
            try:
                yield Member(piece, self.plan(piece.cell))
            except Exception as error:
                outcome.errors[piece.number] = _reason(error)

    def _attempt(self, members: list[Member], outcome: Outcome) -> list[Record]:
        try:
            return [self._simulate(members)]
        except Exception as error:
            if len(members) == 1:
                outcome.errors[members[0].piece.number] = _reason(error)
                return []
        return [found for member in members for found in self._attempt([member], outcome)]

    def _simulate(self, members: list[Member]) -> Record:
        # An arm that no swept key touches is the same in every cell, and runs once.
        settings: list[Any] = []
        arms, names = {}, []
        for _, plan in members:
            names.append({BASELINE: BASELINE})
            for arm, acting in plan.arms.items():
                setting = list(map(type, acting)), as_table(plan.interventions(arm))
                if setting not in settings:
                    settings.append(setting)
                names[-1][arm] = shared = str(settings.index(setting))
                arms[shared] = acting
        plan = _with_arms(members[0].plan, arms)
        return _record(members, names, self._series(members[0], plan))

    def _series(self, member: Member, plan: Plan) -> Series:
        span = member.piece.first, member.piece.replicates
        start = min(map(plan.first_step, plan.arms), default=0)
        if start == 0:
            return record(Lockstep(plan, *span), self.each_step)
        opening = self._opening
        if opening is None or opening.family != member.family or opening.world.step > start:
            arms = Lockstep(_with_arms(replace(plan, steps=start), {_UNTOUCHED: ()}), *span)
            series = record(arms, self.each_step)
            arms.baseline.advance()
            opening = self._opening = _Opening(member.family, arms.baseline, series)
        before = Series(
            dict.fromkeys([BASELINE, *plan.arms], opening.series.arms[BASELINE]),
            dict.fromkeys(plan.pairs, opening.series.differences[_UNTOUCHED, BASELINE]),
        )
        arms = Lockstep(plan, *span, baseline=opening.world.fork(plan.acting(BASELINE)))
        return Series.join([before, record(arms, self.each_step)], axis=0)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, SwaysimError) else f"{type(error).__name__}: {error}"


def _with_arms(plan: Plan, arms: dict[str, Any]) -> Plan:
    return replace(plan, arms=arms, pairs=tuple((arm, BASELINE) for arm in arms))


def _record(members: list[Member], names: list[dict[str, str]], series: Series) -> Record:
    """Deal a shared run out to its cells. `names` maps each cell's arms to those of the run."""
    (_, _, first, count), plan = members[0]
    blocks = [
        (m.piece.number, *pair)
        for m, own in zip(members, names, strict=True)
        for pair in own.items()
    ]
    numbers, arms, sources = zip(*blocks, strict=True)

    def keyed(rows: int) -> dict[str, Any]:
        block = np.repeat(np.arange(len(blocks)), rows)
        return {"cell": np.array(numbers)[block], "arm": pa.array(arms).take(block)}

    shared, rows = trajectory_table(series, first), count * plan.steps
    starts = np.array([list(series.arms).index(source) * rows for source in sources])
    picked = (starts[:, None] + np.arange(rows)).ravel()
    columns = {name: shared[name].to_numpy()[picked] for name in shared if name != "arm"}

    baseline = series.arms[BASELINE]
    last = np.flatnonzero(baseline["active"].any(axis=1)).max(initial=0)  # with anybody present
    finals = keyed(count) | {"replicate": np.tile(np.arange(first, first + count), len(blocks))}
    nothing = np.full(count, np.nan)
    for metric in baseline:
        finals[metric] = np.concatenate([series.arms[arm][metric][last] for arm in sources])
        changes = (series.differences.get((arm, BASELINE), {}).get(metric) for arm in sources)
        effects = [nothing if change is None else change[last] for change in changes]
        finals[f"effect {metric}"] = np.concatenate(effects)
    facts = {
        "pieces": [(member.piece.number, first, count) for member in members],
        "notices": [text for member in members for text in notices(member.plan)],
        "about_people": all(member.plan.about_people for member in members),
    }
    return Record(facts, pa.table(finals), pa.table(keyed(rows) | columns))
