"""Autonomous replays: a rule on the recorded network, from the observed first opinions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.storage import as_dataset
from swaysim.abm.engine.world import World, batches
from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location
from swaysim.abm.limits import check_limit
from swaysim.abm.metrics import CORE, measure
from swaysim.abm.rules.base import Rule, make_rule


def long_table(series: dict[str, np.ndarray], first: int = 0, start: int = 0) -> pd.DataFrame:
    """Arrays of steps × replicates as a table with a row for each replicate and step."""
    steps, replicates = next(iter(series.values())).shape
    index = {
        "replicate": np.repeat(np.arange(first, first + replicates), steps),
        "step": np.tile(np.arange(start, start + steps), replicates),
    }
    columns = {name: values.T.ravel() for name, values in series.items()}
    if "active" in columns:
        columns["active"] = columns["active"].astype(np.int64)
    return pd.DataFrame(index | columns)


def replay(
    dataset: Dataset | Location,
    rule: Rule | str,
    replicates: int = 1,
    seed: int = 0,
    *,
    start: int = 0,
    steps: int | None = None,
    metrics: Iterable[str] = CORE,
    follow_rate: float = 0.0,
) -> pd.DataFrame:
    """Simulate from step `start` to the data's end, or up to step `steps - 1`.

    Returns:
        A row for each replicate and step, with a column for each metric.
    """
    dataset, rule = as_dataset(dataset), make_rule(rule) if isinstance(rule, str) else rule
    names, end, tables = list(metrics), steps or dataset.n_steps, []
    if replicates < 1 or not 0 <= start < end:
        raise SwaysimError(f"A replay needs a replicate, and a start from 0 to {end - 1}.")
    check_limit("replicates", replicates)
    check_limit("steps", end)
    check_limit("result rows", replicates * (end - start), "Use fewer replicates or steps.")
    for first, count in batches(replicates):
        world = World(dataset, rule, seed, count, first=first, follow_rate=follow_rate, start=start)
        rows = [measure(world.view(), names)]
        while world.step < end - 1:
            world.advance()
            rows.append(measure(world.view(), names))
        series = {name: np.array([row[name] for row in rows]) for name in names}
        tables.append(long_table(series, first, start))
    return pd.concat(tables, ignore_index=True)
