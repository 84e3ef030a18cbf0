"""The smallest dose that reaches a target: a scan, then bisection of the first crossing.

All doses share their noise, so a curve is nearly as smooth as its mean, and bisection is sound.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
lazy import pandas as pd
lazy from scipy.special import stdtrit

from swaysim.scenarios.sweeps.design.axes import Range
from swaysim.scenarios.sweeps.design.spec import Cell, Spec

SCAN = 9  # evenly spaced doses, so that a curve which turns back is not missed
USUAL = 30  # about how many cells one search takes
FINEST = 1e-6  # of the range, for a dose next to zero


class Crossing(NamedTuple):
    """The last dose that falls short of the target, and the first that reaches it, or NaN."""

    before: float
    dose: float


def dose_axis(spec: Spec) -> Range:
    """The range that is searched."""
    return next(axis for axis in spec.axes if isinstance(axis, Range) and not axis.points)


def scan(spec: Spec) -> list[Cell]:
    """The first doses, for each combination of the other keys."""
    dose = dose_axis(spec)
    return list(product(*(dose.spaced(SCAN) if a is dose else a.labels for a in spec.axes)))


def _curves(spec: Spec, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """By how much each curve is past the target, named after the dose at which it gets there."""
    if spec.options.effect is None:
        name, target = "value", spec.options.level
        side = -1 if rows["baseline"].dropna().iloc[0] > target else 1
    else:
        name, target = "effect", spec.options.effect
        side = 1 if target > 0 else -1
    mean, *ends = (side * (rows[name + end].to_numpy() - target) for end in ("", "_low", "_high"))
    error = stdtrit(rows["replicates"].to_numpy() - 1, 0.975) * rows[f"{name}_error"].to_numpy()
    return {
        "dose": mean,
        "low": np.maximum(*ends),
        "high": np.minimum(*ends),
        "mc_low": mean + error,
        "mc_high": mean - error,
    }


def crossings(spec: Spec, outcomes: pd.DataFrame) -> Iterator[tuple[Cell, dict[str, Crossing]]]:
    """For each combination of the other keys: one of its cells, and where each curve crosses.

    A cell that failed falls short, so a search closes in on the edge of what can run.
    """
    axis = dose_axis(spec)
    others = [key for key in spec.keys if key != axis.key]
    for _, group in outcomes.groupby(others, sort=False) if others else [((), outcomes)]:
        if group["value"].isna().all():
            continue
        rows = group.sort_values(axis.key, ascending=axis.start < axis.stop)
        doses, found = [math.nan, *rows[axis.key], math.nan], {}
        for name, past in _curves(spec, rows).items():
            first = int(np.append(past >= 0, True).argmax())
            found[name] = Crossing(*doses[first : first + 2])
        yield rows["labels"].iloc[0], found


def _middle(axis: Range, crossing: Crossing, tolerance: float) -> float | None:
    """The next dose to try, unless the crossing is known closely enough or is out of range."""
    gap = abs(crossing.dose - crossing.before)
    enough = max(
        tolerance * abs(crossing.dose), FINEST * abs(axis.stop - axis.start) * (not axis.log)
    )
    if not gap > (1 if axis.whole else enough):
        return None
    return axis.tidy([math.sqrt(math.prod(crossing)) if axis.log else sum(crossing) / 2])[0]


def next_cells(spec: Spec, outcomes: pd.DataFrame) -> list[Cell]:
    """The cells that halve each open interval. Empty once the search is over."""
    axis, cells = dose_axis(spec), []
    for cell, found in crossings(spec, outcomes):
        for crossing in found.values():
            if (middle := _middle(axis, crossing, spec.options.tolerance)) is not None:
                cells.append(tuple((spec.named(cell) | {axis.key: middle}).values()))
    tried = set(outcomes["labels"])
    return [cell for cell in dict.fromkeys(cells) if cell not in tried]


def dose_table(spec: Spec, outcomes: pd.DataFrame) -> pd.DataFrame:
    """A row for each combination of the other keys. A dose is NaN if the range has none.

    `dose` is the first at which the mean over replicates reaches the target, and `mc_low` to
    `mc_high` is its 95% confidence interval. At `low` 2.5% of the replicates reach it, and at
    `high` 97.5% do.
    """
    others, rows = [key for key in spec.keys if key != dose_axis(spec).key], []
    # As in `outcomes`, where a key that mixes dates and numbers is all text.
    shown = dict(zip(outcomes["labels"], outcomes[spec.keys].to_dict("records"), strict=True))
    for cell, found in crossings(spec, outcomes):
        values = {key: shown[cell][key] for key in others}
        rows.append(values | {name: crossing.dose for name, crossing in found.items()})
    return pd.DataFrame(rows, columns=[*others, "dose", "low", "high", "mc_low", "mc_high"])
