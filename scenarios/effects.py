"""From what the replicates measured to tables of trajectories and effects."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from swaysim.abm.metrics import TURNOVER
from swaysim.abm.replay import long_table
from swaysim.scenarios.paired import Row, Series

EFFECT_COLUMNS = ["metric", "step", "effect", "low", "high", "mc_error", "arm", "against"]
RECOVERED = 0.1  # an effect has gone once it stays under this share of its peak


def spread(values: np.ndarray) -> Row:
    """Over the last axis: the mean, its Monte Carlo error, and the 2.5 and 97.5 percentiles.

    A replicate with nobody to measure is left out. One replicate alone has no error.
    """
    n = np.count_nonzero(~np.isnan(values), axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=-1) / n
        error = np.sqrt(np.nansum((values - mean[..., None]) ** 2, axis=-1) / (n - 1) / n)
    low, high = np.percentile(values, [2.5, 97.5], axis=-1)
    if (partly := (n > 0) & (n < values.shape[-1])).any():
        low[partly], high[partly] = np.nanpercentile(values[partly], [2.5, 97.5], axis=-1)
    return {"effect": mean, "low": low, "high": high, "mc_error": error}


def with_exits(row: Row) -> Row:
    """An arm's series, with the part of each change in magnetization that is due to exits."""
    change = np.diff(row["magnetization"], axis=0, prepend=np.nan)
    return row | {"change_by_exits": change - sum(row[name] for name in TURNOVER)}


def trajectory_table(series: Series, first: int = 0) -> pd.DataFrame:
    """A row for each arm, replicate and step."""
    tables = []
    for arm, row in series.arms.items():
        table = long_table(with_exits(row), first)
        table.insert(0, "arm", arm)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def effect_table(differences: Mapping[tuple[str, str], Row]) -> pd.DataFrame:
    """A row for each pair of arms, metric and step at which there was somebody to measure."""
    tables = []
    for (arm, against), row in differences.items():
        summary = spread(np.array(list(row.values())))
        metrics, steps = np.indices(summary["effect"].shape).reshape(2, -1)
        index = {"metric": np.array(list(row))[metrics], "step": steps}
        columns = {name: values.ravel() for name, values in summary.items()}
        tables.append(pd.DataFrame(index | columns | {"arm": arm, "against": against}))
    if not tables:
        return pd.DataFrame(columns=EFFECT_COLUMNS)
    return pd.concat(tables).dropna(subset="effect").reset_index(drop=True)


def summary_table(effects: pd.DataFrame) -> pd.DataFrame:
    """For each pair of arms and metric: the last effect, its peak, and the time to recover.

    `time_to_recover` counts the steps from the peak until the mean effect stays under a tenth of
    it. It is empty if that does not happen within the run, or if there is no effect.
    """
    rows = []
    steps, effect = effects["step"].to_numpy(), effects["effect"].to_numpy(float)
    groups = effects.groupby(["arm", "against", "metric"], sort=False).indices.values()
    for at in sorted(groups, key=lambda at: at[0]):
        size = np.abs(effect[at])
        peak, last_large = size.argmax(), np.flatnonzero(size >= RECOVERED * size.max())[-1]
        back = steps[at[last_large + 1]] - steps[at[peak]] if last_large + 1 < len(at) else None
        rows.append((at[-1], effect[at[peak]], steps[at[peak]], back))
    last, peaks, peak_steps, recoveries = zip(*rows, strict=True) if rows else [()] * 4
    table = effects.iloc[list(last)].reset_index(drop=True)
    recovery = pd.array(recoveries, dtype="Int64")
    return table.assign(peak=peaks, peak_step=peak_steps, time_to_recover=recovery)
