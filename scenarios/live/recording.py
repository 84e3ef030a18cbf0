"""A plan simulated a step at a time, with every step kept for scrubbing and export."""

from typing import NamedTuple

import numpy as np

from swaysim.scenarios.effects import spread
from swaysim.scenarios.live.bookmark import Arms
from swaysim.scenarios.live.snapshot import Snapshot
from swaysim.scenarios.live.tape import Clip, Tape
from swaysim.scenarios.paired import Series
from swaysim.scenarios.plan import Plan

Key = str | tuple[str, str]  # an arm, or a pair of arms for their difference
SPREAD = ("effect", "low", "high", "mc_error")
BOOKMARK_EVERY = 10  # steps. A bookmark costs about as much as a step.


class _Step(NamedTuple):
    values: Clip  # columns × replicates
    spreads: np.ndarray  # columns × SPREAD
    snapshots: dict[str, list[Clip]]


class Recording:
    """The steps simulated so far, by the very calls that `run` makes. Its length counts them.

    Args:
        plan: What to run.
        until: The step to simulate up to at once.
        earlier: A recording of another plan. Its steps are kept up to its bookmark, if they hold.
    """

    def __init__(self, plan: Plan, until: int = 0, earlier: Recording | None = None) -> None:
        self.plan, self._tape = plan, Tape()
        self._steps: list[_Step] = []
        self._columns: dict[tuple[Key, str], int] = {}
        self._arms: Arms | None = None
        self._bookmark: Arms | None = None
        if earlier and (mark := earlier._bookmark) and mark.step <= until:
            self._arms = mark.under(plan)
            if self._arms:
                self._tape, self._columns, self._bookmark = earlier._tape, earlier._columns, mark
                self._steps = earlier._steps[: mark.step + 1]
        first = len(self)
        for step in range(first, until + 1):
            self._record(bookmark=first < step == until)  # the next change is likely here too

    def __len__(self) -> int:
        return len(self._steps)

    def extend(self) -> None:
        """Simulate and keep one more step."""
        self._record(bookmark=len(self) % BOOKMARK_EVERY == 0)

    def _record(self, bookmark: bool) -> None:
        # A step that fails leaves the worlds half moved, so the next try starts them afresh.
        arms, self._arms = self._arms or Arms(self.plan, 0, self.plan.scenario.replicates), None
        while arms.step < len(self):
            if bookmark and arms.step == len(self) - 1:
                self._bookmark = arms.bookmark()
            arms.advance()
        measured = {
            (key, metric): values
            for part in arms.measure()
            for key, row in part.items()
            for metric, values in row.items()
        }
        self._columns = self._columns or {column: i for i, column in enumerate(measured)}
        values = np.array([measured[column] for column in self._columns])
        summary, write = spread(values), self._tape.write
        clips = {world: list(map(write, Snapshot.of(world))) for world in set(arms.worlds.values())}
        snapshots = {arm: clips[world] for arm, world in arms.worlds.items()}
        spreads = np.transpose([summary[name] for name in SPREAD])
        self._steps.append(_Step(write(values), spreads, snapshots))
        self._arms = arms

    def band(self, key: Key, metric: str, steps: slice = slice(None)) -> np.ndarray:
        """Steps × `SPREAD`: a metric's mean and percentiles over the replicates."""
        rows = [step.spreads[self._columns[key, metric]] for step in self._steps[steps]]
        return np.reshape(rows, (-1, len(SPREAD)))

    def snapshot(self, arm: str, step: int) -> Snapshot:
        """An arm's first replicate at a step."""
        return Snapshot(*map(self._tape.read, self._steps[step].snapshots[arm]))

    def opinion(self, arm: str, step: int, row: int) -> float:
        """One user's x in the first replicate: NaN while absent, and 0 while removed."""
        dataset = self.plan.dataset
        active = dataset.active(dataset.data_step(step))
        index = int(active.searchsorted(active.dtype.type(row)))
        if index == len(active) or active[index] != row:
            return np.nan
        spin, size, *_ = self._steps[step].snapshots[arm]
        return self._tape.item(spin, index) * self._tape.item(size, index)

    def series(self) -> Series:
        """Every measurement so far, as `run` holds them."""
        values = np.stack([self._tape.read(step.values) for step in self._steps], axis=1)
        series = Series()
        for (key, metric), column in self._columns.items():
            part: dict = series.arms if isinstance(key, str) else series.differences
            part.setdefault(key, {})[metric] = values[column]
        return series
