"""Rolling-origin scores: forecasts from several origins, against what then happened."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.progress import progress
from swaysim.abm.threads import thread_map
from swaysim.calibration.checks.forecast import (
    HORIZONS,
    MAJORITY,
    NOBODY,
    Prediction,
    check_horizons,
    predict,
)
from swaysim.calibration.checks.past import MEMORY, History
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.logistic import flip_chance

ORIGINS, FEW_ORIGINS = 4, 2
LARGE = 15_000  # opinions a step from which the default is few origins
BINS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7])  # edges of the chance of a change
KEYS = ["model", "horizon"]

Scored = tuple[dict[str, Any], list[dict[str, Any]]]  # a prediction's scores, and its sums by bin


@dataclass(frozen=True, eq=False)
class ForecastScores:
    """How well each model forecast.

    Attributes:
        scores: By `model` and `horizon`: `log_loss` in nats over `n` outcomes, the mean absolute
            `magnetization_error`, the `coverage` of its 95% intervals, and the number of `origins`.
        origins: The same for each `origin`, with the `observed` and forecast `magnetization`, and
            `low` and `high`, over the users who have an opinion at both ends.
        reliability: Bins of the `predicted` chance of changing sides, and the `observed` share.
    """

    scores: pd.DataFrame
    origins: pd.DataFrame
    reliability: pd.DataFrame


def _score(
    origin: int,
    now: np.ndarray,
    outcomes: dict[int, np.ndarray],
    free: np.ndarray,
    prediction: Prediction,
) -> Scored:
    key = {"origin": origin, "model": prediction.model, "horizon": prediction.horizon}
    later = outcomes[prediction.horizon]
    stayed = later != 0
    change = flip_chance(now, prediction.probability)[stayed & free]
    changed = (now != later)[stayed & free]
    mean, low, high = prediction.magnetization(stayed)
    if prediction.model in (NOBODY, MAJORITY):
        low = high = np.nan
    row = {"loss": -np.log(np.where(changed, change, 1 - change)).sum(), "n": len(change)}
    row |= {"observed": later[stayed].mean(), "magnetization": mean, "low": low, "high": high}
    bins = np.searchsorted(BINS, change)
    sums = zip(*(np.bincount(bins, values) for values in (change, changed, None)), strict=True)
    return key | row, [
        key | {"bin": number, "predicted": predicted, "observed": observed, "n": n}
        for number, (predicted, observed, n) in enumerate(sums)
    ]


def _comparable(rows: pd.DataFrame) -> pd.DataFrame:
    """Models on the same outcomes: without any that failed at most origins, then those origins."""
    fitted = rows.groupby("model").origin.transform("nunique")
    rows = rows[2 * fitted > rows.origin.nunique()]
    rows = rows[rows.groupby("origin").model.transform("nunique") == rows.model.nunique()]
    if rows.model.isin([NOBODY, MAJORITY]).all():
        raise Unsupported("No rule could be fitted at most of the origins.")
    return rows


def _summary(rows: pd.DataFrame, bins: pd.DataFrame) -> ForecastScores:
    bins = bins.merge(rows[[*KEYS, "origin"]])
    inside = rows.observed.between(rows.low - 1e-12, rows.high + 1e-12)
    groups = rows.assign(
        error=(rows.magnetization - rows.observed).abs(),
        inside=inside.astype(float).where(rows.low.notna()),
    ).groupby(KEYS, sort=False)
    scores = groups.agg(
        log_loss=("loss", "sum"),
        n=("n", "sum"),
        magnetization_error=("error", "mean"),
        coverage=("inside", "mean"),
        origins=("origin", "size"),
    )
    scores["log_loss"] /= scores.n
    totals = bins.groupby([*KEYS, "bin"], sort=False)[["predicted", "observed", "n"]].sum()
    totals = totals[totals.n > 0].droplevel("bin")
    reliability = totals.assign(
        predicted=totals.predicted / totals.n, observed=totals.observed / totals.n
    )
    origins = rows.assign(loss=rows.loss / rows.n).rename(columns={"loss": "log_loss"})
    return ForecastScores(
        scores.reset_index(), origins.reset_index(drop=True), reliability.reset_index()
    )


def _origins(dataset: Dataset, horizons: list[int], count: int | None) -> list[int]:
    """Steps spread evenly from where a forecast has enough past to where it has enough future."""
    steps = dataset.n_steps
    if count is None:
        count = FEW_ORIGINS if np.count_nonzero(dataset.spins) > LARGE * steps else ORIGINS
    check_whole("number of origins", count, 1)
    if (latest := steps - 1 - horizons[0]) < 1:
        raise Unsupported(f"Forecasts need {2 + horizons[0]} steps, and there are {steps}.")
    first = min(MEMORY - 1, max(steps // 4, 1), latest)
    last = max(steps - 1 - horizons[-1], min(first + count - 1, latest))
    return np.unique(np.linspace(first, last, min(count, steps)).round().astype(int)).tolist()


def score_forecasts(
    dataset: Dataset,
    horizons: Iterable[int] = HORIZONS,
    models: Iterable[str] | None = None,
    origins: int | None = None,
    seed: int = 0,
) -> ForecastScores:
    """Score every rule, "nobody changes" and the neighbours' majority, as `forecast` makes them.

    Args:
        dataset: The data.
        horizons: How many steps ahead to score. Those past the data's end are left out.
        models: The rules' names. By default, every rule that can be fitted.
        origins: How many origins to spread evenly over the data. By default 4, or 2 on large data.
        seed: Fixes the simulations.
    """
    horizons = check_horizons(horizons)
    starts, history = _origins(dataset, horizons, origins), History(dataset)
    models = models if models is None or isinstance(models, str) else list(models)

    def score(origin: int, next_origin: int) -> list[Scored]:
        ahead = [horizon for horizon in horizons if origin + horizon < dataset.n_steps]
        past, rows = history.known_at(origin)
        rows = rows[past.spins[-1] != 0]
        now, *later = history.spins([origin + step for step in (0, *ahead)], rows)
        outcomes, free = dict(zip(ahead, later, strict=True)), history.anchors[rows] == 0
        history.forget(before=next_origin + 1 - MEMORY)
        ahead = [horizon for horizon in ahead if outcomes[horizon][free].any()]
        against = partial(_score, origin, now, outcomes, free)
        return list(thread_map(against, predict(past, ahead, models, seed)))

    scored, reason = [], "Nobody who has an opinion at an origin has one later."
    with progress("Forecasts", len(starts), "origin") as bar:
        for origin, next_origin in pairwise([*starts, dataset.n_steps + MEMORY]):
            try:
                scored += score(origin, next_origin)
            except Unsupported as why:
                reason = f"No forecast could be made. {why}"
            bar.update()
    if not scored:
        raise Unsupported(reason)
    rows, bins = zip(*scored, strict=True)
    return _summary(_comparable(pd.DataFrame(rows)), pd.DataFrame(chain(*bins)))
