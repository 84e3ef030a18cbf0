"""KI Figs. 2, 5 and 6: flips by degree and the response to u, in the data and one step ahead."""

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.analyses.intervals import wilson
from swaysim.calibration.analyses.ising.rules import fields, heat_bath_rules
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.logistic import flip_chance, sigmoid
from swaysim.calibration.fits.transitions import Transitions, tied_transitions, transitions

FIELD_BINS = 11  # of u, centred on −1, −0.8, ..., 1


def degree_bin(k: np.ndarray) -> np.ndarray:
    """The left edge of each k's bin: 0 for 0, else the power of two at or below it."""
    return np.ldexp((k > 0) / 2, np.frexp(k)[1])


def field_bin(u: np.ndarray) -> np.ndarray:
    """The number of each u's bin. An edge goes to the outer bin, so both camps are binned alike."""
    half = FIELD_BINS // 2
    return (np.copysign(np.abs(u) * half + 0.5001, u)).astype(np.int8) + np.int8(half)


def bin_means(
    bins: np.ndarray, count: np.ndarray, **values: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The bins that occur, and the transitions `n` and the mean of each value in them."""
    labels, index = np.unique(bins, return_inverse=True)
    n = np.bincount(index, count)
    means = {name: np.bincount(index, count * value) / n for name, value in values.items()}
    return labels, {"n": n.round().astype(int), **means}


def _chances_of_up(dataset: Dataset, fit: Fit | None, rows: Transitions) -> dict[str, np.ndarray]:
    """Whether each row went up, then each rule's probability that it would."""
    rules = heat_bath_rules(dataset, fit) if fit else {}
    return {"data": rows.up} | {name: sigmoid(fields(rule, rows)) for name, rule in rules.items()}


def _curve(model: str, rate: str, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    if model != "data":
        return pd.DataFrame({"model": model, "source": "one step", **columns})
    low, high = wilson(columns[rate], columns["n"])
    return pd.DataFrame({"model": model, "source": "observed", **columns, "low": low, "high": high})


def flips_by_degree(dataset: Dataset, fit: Fit | None = None) -> pd.DataFrame:
    """Figs. 2 and 6: the flip rate in bins of k that double, with 95% binomial intervals.

    With a fit, each rule's one-step prediction follows the data, for the bins with k > 0.
    """
    tied, everyone = tied_transitions(dataset), transitions(dataset)
    curves = []
    for model, up in (_chances_of_up(dataset, fit, tied) | {"data": everyone.up}).items():
        rows = everyone if model == "data" else tied
        flip = flip_chance(rows.spin, up)
        left, means = bin_means(degree_bin(rows.k), rows.count, k=rows.k, flip_rate=flip)
        curves.append(_curve(model, "flip_rate", {"k_from": left, **means}))
    return pd.concat(curves, ignore_index=True)


def response_curves(dataset: Dataset, fit: Fit | None = None) -> pd.DataFrame:
    """Fig. 5: P(s' = +1) in bins of u, for users with k > 0. P(s' = −1) is the rest.

    With a fit, each rule's one-step prediction follows the data.
    """
    rows = tied_transitions(dataset)
    curves = (
        _curve(model, "p_up", bin_means(field_bin(rows.u), rows.count, u=rows.u, p_up=up)[1])
        for model, up in _chances_of_up(dataset, fit, rows).items()
    )
    return pd.concat(curves, ignore_index=True)
