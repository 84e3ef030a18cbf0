"""`synth`: a synthetic log, its anchors, and the truth behind them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy from pyarrow import csv

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.files.folders import Location, check_writable, output_folder
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.abm.rules.langevin import Langevin
from swaysim.calibration.synthetic.generator import START, generate, planted_rule
from swaysim.calibration.synthetic.population import Week
from swaysim.calibration.synthetic.recipes import Recipe, make_recipe

_DAY = 86_400  # seconds


@dataclass(frozen=True, eq=False)
class Synthetic:
    """Generated data.

    Attributes:
        recipe: The settings that made it.
        dataset: The true opinions, on the graph that moved them.
        weeks: The retweets of each week, from which `log` is made.
    """

    recipe: Recipe
    dataset: Dataset
    weeks: list[Week]

    def __repr__(self) -> str:
        return f"<Synthetic log and truth: {self.recipe.users:,} users, {self.recipe.steps} steps>"

    @property
    def rule(self) -> HeatBath | Langevin:
        """The planted rule, ready to simulate."""
        return planted_rule(self.recipe)

    @cached_property
    def anchors(self) -> pd.DataFrame:
        """`user` and `stance`, ±1."""
        rows = np.flatnonzero(self.dataset.anchors)
        return pd.DataFrame(
            {"user": self.dataset.users[rows], "stance": self.dataset.anchors[rows]}
        )

    @cached_property
    def log(self) -> pd.DataFrame:
        """A row a retweet, in order of time: `source`, `target` and `time` (UTC)."""
        source, target, second = map(np.concatenate, zip(*self._rows(), strict=True))
        ids = pd.Index(self.dataset.users)
        log = pd.DataFrame(
            {
                "source": pd.Categorical.from_codes(source, ids),
                "target": pd.Categorical.from_codes(target, ids),
                "time": START.astype("datetime64[s]") + second,
            }
        )
        log.attrs["synthetic"] = True
        return log

    def _rows(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The log, a week at a time: sources, targets, and seconds since the start."""
        rng = np.random.default_rng(self.recipe.seed)
        used = [number for number, week in enumerate(self.weeks) if week.times.size]
        for number in used:
            source, target, times = self.weeks[number]
            order = rng.permutation(np.repeat(np.arange(len(times)), times))
            second = number * 7 * _DAY + np.sort(rng.integers(7 * _DAY, size=len(order)))
            # With a retweet on the first day and on the last, an import finds the same windows.
            if number == used[0]:
                second[0] = 0
            if number == used[-1]:
                second[-1] = len(self.weeks) * 7 * _DAY - 1
            yield source[order], target[order], second

    def save(self, out: Location) -> None:
        """Write `log.csv`, `anchors.csv` and `dataset/`."""
        # Generated ids need no escaping. A week at a time, so that the log is never held whole.
        plain = csv.WriteOptions(quoting_style="none", include_header=False)
        ids, start = pa.array(self.dataset.users), START.astype("datetime64[s]")
        with output_folder(out, "synth") as folder:
            with (folder / "log.csv").open("wb") as file:
                file.write(b"source,target,time\n")
                for source, target, second in self._rows():
                    week = {"source": ids.take(source), "target": ids.take(target)}
                    csv.write_csv(pa.table(week | {"time": start + second}), file, plain)
            self.anchors.to_csv(folder / "anchors.csv", index=False, lineterminator="\n")
            self.dataset.save(folder / "dataset")


def synth(
    preset: str,
    users: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: Location | None = None,
    **changes: Any,
) -> Synthetic:
    """Generate a retweet log whose true opinions are known.

    Args:
        preset: `climate` (opinions follow M4), `frozen` (they never change) or `bistable`
            (they move in a double well).
        users: How many users over all steps; 165,000 by default.
        steps: How many windows; 50 by default.
        seed: The same seed gives the same data.
        out: A folder to write `log.csv`, `anchors.csv` and `dataset/` to.
        **changes: Other settings of the `Recipe`, such as `redraw=0.02` or `beta=(2, 3)`.
    """
    recipe = make_recipe(preset, users=users, steps=steps, seed=seed, **changes)
    if out is not None:
        check_writable(out, "synth")
    made = Synthetic(recipe, *generate(recipe))
    if out is not None:
        made.save(out)
    return made
