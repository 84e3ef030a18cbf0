"""Which keys an outcome depends on. Each design has the measure that suits it."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
lazy from SALib.analyze.sobol import analyze

from swaysim.scenarios.sweeps.design.cells import unit_problem
from swaysim.scenarios.sweeps.design.labels import ordinal
from swaysim.scenarios.sweeps.design.spec import Cell, Spec

RESAMPLES = 200


def grid_indices(values: np.ndarray) -> dict[str, list[float]]:
    """Sobol's indices over a full grid, an axis a key. They are exact for the grid's values.

    The first-order index is Var(E[Y | X_i]) / Var(Y), and the total is E[Var(Y | X_~i)] / Var(Y).
    """
    axes, variance = range(values.ndim), values.var()
    means = (values.mean(axis=tuple(other for other in axes if other != axis)) for axis in axes)
    return {
        "first_order": [mean.var() / variance for mean in means],
        "total": [values.var(axis=axis).mean() / variance for axis in axes],
    }


def sobol_indices(values: np.ndarray, keys: int) -> dict[str, np.ndarray]:
    """SALib's estimates from a Saltelli sample, with the half-widths of 95% intervals."""
    found = analyze(
        unit_problem(keys), values, calc_second_order=False, num_resamples=RESAMPLES, seed=1
    )
    names = {"first_order": "S1", "first_order_ci": "S1_conf", "total": "ST", "total_ci": "ST_conf"}
    return {ours: found[theirs] for ours, theirs in names.items()}


def partial_rank_correlations(inputs: np.ndarray, values: np.ndarray) -> dict[str, np.ndarray]:
    """Each column's rank correlation with the values, once the other columns are allowed for."""
    ranks = pd.DataFrame(np.column_stack([inputs, values])).rank().to_numpy()
    found = np.zeros(inputs.shape[1])
    for key in range(len(found)):
        others = np.column_stack([np.ones(len(ranks)), np.delete(ranks, [key, -1], axis=1)])
        pair = ranks[:, [key, -1]]
        left = pair - others @ np.linalg.lstsq(others, pair, rcond=None)[0]
        if left.std(axis=0).min() > 1e-9:  # else the others leave nothing to explain
            found[key] = np.corrcoef(left.T)[0, 1]
    spread = 1.96 / np.sqrt(len(ranks) - len(found) - 2)  # on Fisher's scale
    z = np.arctanh(found.clip(-1 + 1e-12, 1 - 1e-12))
    return {"rank_correlation": found, "low": np.tanh(z - spread), "high": np.tanh(z + spread)}


def explained_shares(inputs: np.ndarray, values: np.ndarray) -> list[float]:
    """Each column's first-order index from any sample, whatever the shape of its curve.

    It is the variance between about √n slices of the column, less what chance alone would give.
    """
    count, found = len(values), []
    for column in map(pd.Series, inputs.T):
        few = column.nunique() <= count / 4
        slices = column if few else (column.rank(method="min") - 1) * math.isqrt(count) // count
        groups = pd.Series(values).groupby(slices)
        within = ((values - groups.transform("mean")) ** 2).sum() / (count - groups.ngroups)
        found.append(max(1 - within / values.var(ddof=1), 0.0))
    return found


def sensitivity_table(
    spec: Spec, design: Sequence[Cell], outcomes: pd.DataFrame, column: str
) -> tuple[pd.DataFrame, str | None]:
    """A row a key, or an empty table and the reason why there is none."""
    kind, keys = spec.options.design, spec.keys
    by_cell = dict(zip(outcomes["labels"], outcomes[column], strict=True))
    values = np.array([by_cell[cell] for cell in design])
    known = ~np.isnan(values)
    if kind == "search" or (kind == "grid" and len(keys) < 2):
        return pd.DataFrame(), None
    if kind != "latin" and not known.all():
        return pd.DataFrame(), "The indices need every cell, and some have no result."
    if kind == "latin" and known.sum() < len(keys) + 3:
        return pd.DataFrame(), "There are too few cells."
    if np.ptp(values[known]) == 0:
        return pd.DataFrame(), "The outcome is the same in every cell."
    if kind == "latin":
        columns = zip(spec.axes, zip(*design, strict=True), strict=True)
        inputs = np.transpose([ordinal(axis.labels, labels) for axis, labels in columns])
        found: dict = partial_rank_correlations(inputs[known], values[known])
        found["first_order"] = explained_shares(inputs[known], values[known])
    elif kind == "sobol":
        found = sobol_indices(values, len(keys))
    else:
        found = grid_indices(values.reshape([len(axis.labels) for axis in spec.axes]))
    return pd.DataFrame({"key": keys} | found), None
