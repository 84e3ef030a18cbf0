"""Running a plan, and what comes of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from swaysim.abm.engine.world import batches
from swaysim.abm.progress import progress
from swaysim.scenarios.effects import effect_table, spread, summary_table, trajectory_table
from swaysim.scenarios.paired import Lockstep, Row, Series, record
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.reach import ReachLog
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.wording import effect_sentence, emptied, notices, reach_notices, reversals
lazy from swaysim.scenarios.extrapolation import extrapolation_table
lazy from swaysim.scenarios.sensitivity import sensitivity_table, uncertainty_table


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finished run. Each table is made on first use.

    Attributes:
        plan: What was run.
        series: The measurements as arrays.
    """

    plan: Plan
    series: Series
    _log: ReachLog

    def __repr__(self) -> str:
        return "\n".join(
            [f"<Result of '{self.plan.scenario.name}'>", *self.notices, *self.findings]
        )

    @cached_property
    def trajectories(self) -> pd.DataFrame:
        """Each arm's metrics over its own humans, by replicate and step."""
        return trajectory_table(self.series)

    @cached_property
    def _effects(self) -> pd.DataFrame:
        return effect_table(self.series.differences)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each arm less the baseline, on the humans present in both, by metric and step."""
        return self._effects[self._effects["against"] == BASELINE].reset_index(drop=True)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """Like `effects`, between the arms that have interventions."""
        return self._effects[self._effects["against"] != BASELINE].reset_index(drop=True)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each pair of arms and metric: the last effect, its peak and the time to recover."""
        return summary_table(self._effects)

    @cached_property
    def reach(self) -> pd.DataFrame:
        """When each intervention started, and how many accounts it reached, by replicate."""
        return self._log.counts()

    @cached_property
    def reached(self) -> pd.DataFrame:
        """The users whom each intervention reached, and in how many replicates."""
        return self._log.users(self.plan.dataset.users)

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """The last effect on the magnetization under other rules and assumptions. This reruns."""
        return sensitivity_table(self)

    @cached_property
    def uncertainty(self) -> pd.DataFrame:
        """The spread of each arm's last effect, split into chance and the fit's uncertainty."""
        return uncertainty_table(self)

    @cached_property
    def extrapolation(self) -> pd.DataFrame:
        """For each arm, the share of treated users outside the range that the fit saw."""
        return extrapolation_table(self.plan)

    @cached_property
    def reference(self) -> pd.DataFrame:
        """By step, the observed magnetization, and the one if nobody ever changed."""
        data = self.plan.dataset
        columns = {"observed": data.magnetization, "nobody_changes": data.frozen_magnetization}
        table = pd.DataFrame(columns)
        return table.rename_axis("step").reset_index()[: self.plan.steps]

    def band(self, arm: str, metric: str) -> Row:
        """An arm's mean of a metric (as `effect`), and its 2.5 and 97.5 percentiles, by step."""
        return spread(self.series.arms[arm][metric])

    def turnover(self, arm: str = BASELINE) -> pd.DataFrame:
        """The mean change in magnetization since step 0 that is due to flips, entries and exits."""
        table = self.trajectories[self.trajectories["arm"] == arm]
        changes = table.groupby("step").mean(numeric_only=True).filter(like="change_by_")
        return changes.fillna(0).cumsum()

    @property
    def notices(self) -> list[str]:
        """What to know before reading the effects."""
        plan = self.plan
        return [*notices(plan), *reach_notices(plan, self.reach), *emptied(plan, self.series.arms)]

    @property
    def findings(self) -> list[str]:
        """Each arm's effect on the magnetization at the last step, as a sentence."""
        table = self.summary
        last = table[(table["metric"] == "magnetization") & (table["against"] == BASELINE)]
        return [effect_sentence(self.plan, row) for row in last.to_dict("records")]

    @property
    def doubts(self) -> list[str]:
        """Where another rule or assumption reverses an effect, as sentences. This reruns."""
        return reversals(self.plan, self.sensitivity)

    def users(self, replicates: int = 1) -> Iterator[pd.DataFrame]:
        """Every present user's opinion in the first replicates, a table for each arm and step.

        Runs repeat exactly, so this simulates again, and holds nothing in memory.
        """
        ids = pd.CategoricalDtype(self.plan.dataset.users)
        for first, count in batches(min(replicates, self.plan.scenario.replicates)):
            arms = Lockstep(self.plan, first, count)
            for step in range(self.plan.steps):
                for arm, world in arms.worlds.items():
                    view = world.view()
                    rows, lanes = np.nonzero(view.counted)
                    user = pd.Categorical.from_codes(rows, dtype=ids)
                    index = {"arm": arm, "replicate": first + lanes, "step": step, "user": user}
                    yield pd.DataFrame(
                        index | {"x": view.x[rows, lanes], "spin": view.spin[rows, lanes]}
                    )
                arms.advance()


def simulate(plan: Plan, label: str = "Simulating") -> Result:
    """Run every arm of a plan on shared noise."""
    work, parts, log = list(batches(plan.scenario.replicates)), [], ReachLog()
    with progress(label, len(work) * plan.steps) as bar:
        for first, count in work:
            arms = Lockstep(plan, first, count)
            parts.append(record(arms, bar.update))
            log.add(arms)
    return Result(plan, Series.join(parts, axis=1), log)
