"""A plan simulated a step at a time, with every step kept for scrubbing and export."""

from functools import cached_property

import numpy as np

from swaysim.scenarios.effects import spread
from swaysim.scenarios.live.snapshot import Snapshot
from swaysim.scenarios.live.tape import Clip, Tape
from swaysim.scenarios.paired import Lockstep, Series
from swaysim.scenarios.plan import Plan

Key = str | tuple[str, str]  # an arm, or a pair of arms for their difference
SPREAD = ("effect", "low", "high", "mc_error")


class Recording:
    """The steps simulated so far, by the very calls that `run` makes. Its length counts them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._tape = Tape()
        self._values: list[Clip] = []  # columns × replicates
        self._snapshots: list[dict[str, list[Clip]]] = []
        self._columns: dict[tuple[Key, str], int] = {}
        self._arms: Lockstep | None = None
        self.extend()

    def __len__(self) -> int:
        return len(self._values)

    @cached_property
    def _spreads(self) -> np.ndarray:
        return np.empty((self.plan.steps, len(self._columns), len(SPREAD)))

    def extend(self) -> None:
        """Simulate and keep one more step."""
        # A step that fails leaves the worlds half moved, so the next try starts them afresh.
        arms, self._arms = self._arms or Lockstep(self.plan, 0, self.plan.scenario.replicates), None
        while arms.step < len(self):
            arms.advance()
        measured = {
            (key, metric): values
            for part in arms.measure()
            for key, row in part.items()
            for metric, values in row.items()
        }
        self._columns = self._columns or {column: i for i, column in enumerate(measured)}
        values = np.array([measured[column] for column in self._columns])
        summary = spread(values)
        self._spreads[len(self)] = np.transpose([summary[name] for name in SPREAD])
        worlds = set(arms.worlds.values())
        clips = {world: list(map(self._tape.write, Snapshot.of(world))) for world in worlds}
        self._values.append(self._tape.write(values))
        self._snapshots.append({arm: clips[world] for arm, world in arms.worlds.items()})
        self._arms = arms

    def band(self, key: Key, metric: str) -> np.ndarray:
        """Steps × `SPREAD`: a metric's mean and percentiles over the replicates."""
        return self._spreads[: len(self), self._columns[key, metric]]

    def snapshot(self, arm: str, step: int) -> Snapshot:
        """An arm's first replicate at a step."""
        return Snapshot(*map(self._tape.read, self._snapshots[step][arm]))

    def opinion(self, arm: str, step: int, row: int) -> float:
        """One user's x in the first replicate: NaN while absent, and 0 while removed."""
        dataset = self.plan.dataset
        active = dataset.active(min(step, dataset.n_steps - 1))
        index = int(active.searchsorted(active.dtype.type(row)))
        if index == len(active) or active[index] != row:
            return np.nan
        spin, size, *_ = self._snapshots[step][arm]
        return self._tape.item(spin, index) * self._tape.item(size, index)

    def series(self) -> Series:
        """Every measurement so far, as `run` holds them."""
        values, series = np.stack(list(map(self._tape.read, self._values)), axis=1), Series()
        for (key, metric), column in self._columns.items():
            part: dict = series.arms if isinstance(key, str) else series.differences
            part.setdefault(key, {})[metric] = values[column]
        return series
