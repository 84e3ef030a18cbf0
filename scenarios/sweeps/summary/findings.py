"""What a sweep's cells say, in tables and in sentences."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swaysim.scenarios.plan import Plan
from swaysim.scenarios.scenario import BASELINE, TREATED
from swaysim.scenarios.sweeps.design.labels import setting, shown
from swaysim.scenarios.sweeps.design.search import dose_axis
from swaysim.scenarios.sweeps.design.spec import Spec
from swaysim.scenarios.wording import number

MOST_SENTENCES = 6
FEWEST_SAMPLES = 32  # below this, Sobol's intervals are far too narrow to rank keys by


def share_of_cells(count: int, cells: int) -> str:
    """Such as `3 of the 8 cells`."""
    if cells == 1:
        return "the only cell" if count else "no cell"
    return f"{f'{count:,}' if count else 'none'} of the {cells:,} cells"


@dataclass(frozen=True, eq=False)
class Analysis:
    """What the report is drawn from.

    Attributes:
        spec: What was swept.
        plan: One of its cells.
        arm: The arm that is analysed.
        about_people: Whether effects may be worded as findings, and not as the model's.
        outcomes: A row for each of the design's cells that has a result (see `outcome_table`).
        sensitivity: A row a key, or none.
        left_out: Why there is no sensitivity, in a design that should have one.
        doses: What a search found.
    """

    spec: Spec
    plan: Plan
    arm: str
    about_people: bool
    outcomes: pd.DataFrame
    sensitivity: pd.DataFrame
    left_out: str | None
    doses: pd.DataFrame

    @property
    def column(self) -> str:
        """The outcome's column."""
        return outcome_column(self.arm)

    def words(self, column: str) -> str:
        """`effect` or `value` in words."""
        metric = self.spec.options.metric.replace("_", " ")
        return f"effect on {metric}" if column == "effect" else f"final {metric}"

    @property
    def tipped(self) -> pd.Series:
        """For each cell, whether the arm ends across the level from where the baseline does."""
        above = self.outcomes[["value", "baseline"]] > self.spec.options.level
        return above["value"] != above["baseline"]

    @property
    def tips(self) -> bool:
        """Whether the level means anything: it was given, or is the magnetization's 0."""
        options = self.spec.options
        return options.metric.startswith("magnetization") or "level" in options.model_fields_set

    @property
    def findings(self) -> list[str]:
        """The main results."""
        if self.outcomes.empty:
            return []
        opening = "By the fitted rule" if self.about_people else "In this model"
        if self.spec.options.design == "search":
            found = [f"{opening}, {self._dose(row)}" for row in self.doses.to_dict("records")]
            more = len(found) - MOST_SENTENCES
            return found[:MOST_SENTENCES] + [f"doses.csv has {more:,} more."] * (more > 0)
        return [f"{opening}, {self._span()}", *self._tipping(), *self._strongest()]

    @property
    def _of_arm(self) -> str:
        return "" if self.arm in (BASELINE, TREATED) else f" in the arm “{self.arm}”"

    def _span(self) -> str:
        values, signed = self.outcomes[self.column], self.column == "effect"
        ends = [self.outcomes.loc[at] for at in (values.idxmin(), values.idxmax())]
        low, high = (number(end[self.column], signed) for end in ends)
        what = f"the {self.words(self.column)}{self._of_arm}"
        if values.min() == values.max():
            return f"{what} is {low}{' in every cell' * (len(values) > 1)}."
        first, last = (setting(self.spec.named(end["labels"])) for end in ends)
        return f"{what} runs from {low} ({first}) to {high} ({last})."

    def _tipping(self) -> list[str]:
        if self.arm == BASELINE or not self.tips:
            return []
        level = self.spec.options.level
        where = share_of_cells(int(self.tipped.sum()), len(self.outcomes))
        return [f"The mean {self.words('value')} is tipped across {level:g} in {where}."]

    def _strongest(self) -> list[str]:
        table = self.sensitivity
        if len(table) < 2:
            return []
        # Not by rank correlation, which misses a curve that turns back, and names in any order.
        index = table["total" if "total" in table else "first_order"]
        row, close = table.loc[index.idxmax()], "There are too few samples to tell"
        if "total_ci" in table:
            why = f"its total index is {row['total']:.2f} ± {row['total_ci']:.2f}"
            enough = self.spec.options.samples >= FEWEST_SAMPLES
            margin = np.hypot(table["total_ci"], row["total_ci"]) if enough else math.inf
        elif "total" in table:
            why, margin = f"its total index is {row['total']:.2f}", 0.005
            close = "The largest total indices are too close to tell"
        else:
            why = f"alone it explains about {row['first_order']:.0%} of the variance"
            margin = 2 / math.sqrt(len(self.outcomes))  # keys that matter alike differ by less
        if (index + margin >= index.max()).sum() > 1:
            return [f"{close} which key matters most."]
        return [f"Over these values, {row['key']} matters most: {why}."]

    def _dose(self, row: dict[Any, Any]) -> str:
        axis, options = dose_axis(self.spec), self.spec.options
        others = setting({key: row[key] for key in self.spec.keys if key != axis.key})
        if options.effect is None:
            goal = f"takes the mean {self.words('value')}{self._of_arm} across {options.level:g}"
        else:
            size = number(options.effect, True)
            goal = f"reaches a mean {self.words('effect')} of {size}{self._of_arm}"
        start, stop = map(shown, axis.labels)
        opening = f"with {others}, " if others else ""
        if math.isnan(row["dose"]):
            return f"{opening}no {axis.key} from {start} to {stop} {goal}."
        if row["dose"] == axis.labels[0]:
            return f"{opening}{axis.key} = {start}, the first that was tried, already {goal}."

        def at(name: str) -> str:
            return f"some dose past {stop}" if math.isnan(row[name]) else shown(row[name])

        rising = axis.start < axis.stop
        first = "smallest" if rising else "largest"
        ends = ("mc_low", "mc_high") if rising else ("mc_high", "mc_low")
        sentence = f"{opening}the {first} {axis.key} that {goal} is {at('dose')}"
        if math.isnan(row["mc_low"]):
            return f"{sentence}. This is a single replicate, so it may be chance."
        return (
            f"{sentence} (95% confidence interval {' to '.join(map(at, ends))}). 2.5% of the "
            f"replicates get there by {at('low')}, and 97.5% by {at('high')}."
        )


def outcome_column(arm: str) -> str:
    """A sweep is about an arm's effect, or about the baseline's own value if there is no arm."""
    return "value" if arm == BASELINE else "effect"
