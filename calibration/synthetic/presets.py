"""`synth`: a synthetic log, its anchors, and the truth behind them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Retweets
from swaysim.abm.files.folders import Location, check_writable, output_folder
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.abm.rules.langevin import Langevin
from swaysim.calibration.synthetic.generator import START, WEEK, generate, planted_rule
from swaysim.calibration.synthetic.recipes import Recipe, make_recipe

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Synthetic:
    """Generated data.

    Attributes:
        recipe: The settings that made it.
        dataset: The true opinions, on the graph that moved them.
        retweets: The directed counts of each week, from which `log` is made.
    """

    recipe: Recipe
    dataset: Dataset
    retweets: Retweets

    def __repr__(self) -> str:
        return f"<Synthetic log and truth: {self.recipe.users:,} users, {self.recipe.steps} steps>"

    @property
    def rule(self) -> HeatBath | Langevin:
        """The planted rule, ready to simulate."""
        return planted_rule(self.recipe)

    @cached_property
    def anchors(self) -> "pd.DataFrame":
        """`user` and `stance`, ±1."""
        import pandas as pd

        rows = np.flatnonzero(self.dataset.anchors)
        return pd.DataFrame(
            {"user": self.dataset.users[rows], "stance": self.dataset.anchors[rows]}
        )

    @cached_property
    def log(self) -> "pd.DataFrame":
        """A row a retweet, in order of time: `source`, `target` and `time` (UTC)."""
        import pandas as pd

        rng, week = np.random.default_rng(self.recipe.seed), WEEK // np.timedelta64(1, "s")
        counts, order, seconds = self.retweets.weight.astype(int), [], []
        for number, rows in enumerate(
            np.split(np.arange(len(counts)), self.retweets.offsets[1:-1])
        ):
            order.append(rng.permutation(np.repeat(rows, counts[rows])))
            seconds.append(number * week + np.sort(rng.integers(week, size=len(order[-1]))))
        rows, time = np.concatenate(order), np.concatenate(seconds)
        # With a retweet on the first day and on the last, an import finds the same windows.
        time[:1], time[-1:] = 0, len(seconds) * week - 1
        ids = pd.Index(self.dataset.users)
        log = pd.DataFrame(
            {
                "source": pd.Categorical.from_codes(self.retweets.source[rows], ids),
                "target": pd.Categorical.from_codes(self.retweets.target[rows], ids),
                "time": START.astype("datetime64[s]") + time,
            }
        )
        log.attrs["synthetic"] = True
        return log

    def save(self, out: Location) -> None:
        """Write `log.csv`, `anchors.csv` and `dataset/`."""
        import pyarrow as pa
        from pyarrow import csv

        plain = csv.WriteOptions(quoting_style="none", include_header=False)
        with output_folder(out, "synth") as folder:
            # Generated ids need no escaping, and Arrow writes many times faster than pandas.
            for name, table in (("log", self.log), ("anchors", self.anchors)):
                with (folder / f"{name}.csv").open("wb") as file:
                    file.write(",".join(table.columns).encode() + b"\n")
                    csv.write_csv(pa.Table.from_pandas(table), file, plain)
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
