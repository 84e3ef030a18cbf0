"""A fit as the three tables that every fit folder holds."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from swaysim.calibration.fits.results import Estimates, HeatBathFit, Moments


def _fitted_rows(
    model: HeatBathFit, times: tuple[str, ...]
) -> Iterator[tuple[Any, str, Estimates, int]]:
    """(step, time, estimates, row): the pooled fit, then each step that has data."""
    yield "all", "", model.pooled, 0
    for step in model.steps.n.nonzero()[0].tolist():
        yield step, times[step], model.steps, step


def coefficients(models: Mapping[str, Any], times: tuple[str, ...]) -> pd.DataFrame:
    """A row for each model, step and parameter."""
    rows = []
    for name, model in models.items():
        if isinstance(model, HeatBathFit):
            names = [*model.parameters, *model.shapes]
            for step, time, part, row in _fitted_rows(model, times):
                values = [*part.coefficients[row], *model.shapes.values()]
                basis = part.n[row], part.flips[row], str(part.flag[row]), time
                # Only the pooled row has errors for the shapes, so only it lists them.
                listed = zip(names, values, part.std_error[row], strict=False)
                rows += [(name, step, *entry, *basis) for entry in listed]
        elif name == "dmodd_coupled":
            basis = model.n.sum(), None, "", ""
            rows.append((name, "all", "gamma", model.gamma, model.gamma_error, *basis))
    columns = ["model", "step", "parameter", "estimate", "std_error", "n", "flips", "flag", "time"]
    return pd.DataFrame(rows, columns=columns).astype({"flips": "Int64"})


def scores(models: Mapping[str, HeatBathFit], times: tuple[str, ...]) -> pd.DataFrame:
    """A row for each heat-bath rule and step."""
    rows = [
        (name, step, part.log_loss[row], part.n[row], part.flips[row], time)
        for name, model in models.items()
        for step, time, part, row in _fitted_rows(model, times)
    ]
    return pd.DataFrame(rows, columns=["model", "step", "log_loss", "n", "flips", "time"])


def drift_diffusion(moments: Moments | None) -> pd.DataFrame:
    """A row for each usable bin of x."""
    columns = ["x", "drift", "diffusion", "n", "drift_error", "diffusion_error", "left", "right"]
    return pd.DataFrame(vars(moments) if moments else None, columns=columns)
