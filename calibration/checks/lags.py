"""How the share of changed users grows with the lag, and the slope that says change lasts."""

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.timeline import Timeline

LAST_LAG = 12
MIN_LAGS = 3
MAX_SHARE = 0.49  # −ln(1 − 2p) has no value from p = 1/2, where nothing of the past is left


def overlap(timeline: Timeline) -> int:
    """The first lag at which two windows share no time."""
    return max(int(np.searchsorted(timeline.starts, timeline.ends[0])), 1)


def slope_lags(timeline: Timeline) -> np.ndarray:
    """The lags that the slope is taken over: 6 to 12, or none if the data is too short.

    They start at twice the overlap or later, and end within two thirds of the data.
    """
    first = 2 * overlap(timeline)
    last = min(max(LAST_LAG, 2 * first), 2 * len(timeline) // 3)
    lags = np.arange(max(first, last // 2), last + 1)
    return lags if len(lags) >= MIN_LAGS else lags[:0]


def curve_lags(timeline: Timeline) -> np.ndarray:
    """The lags that a curve is drawn over, from 1."""
    return np.arange(1, slope_lags(timeline).max(initial=min(LAST_LAG, len(timeline) - 1)) + 1)


def disagreements(before: np.ndarray, after: np.ndarray, lag: int) -> tuple[int, int]:
    """How many spins in `before` differ from those `lag` steps on in `after`, and of how many.

    Both are steps × users, and 0 is no opinion.
    """
    product = before[:-lag] * after[lag:]
    return int(np.count_nonzero(product < 0)), int(np.count_nonzero(product))


def free_spins(dataset: Dataset) -> np.ndarray:
    """The spins, with anchors as 0."""
    return dataset.spins * (dataset.anchors == 0)


def slope_weights(lags: np.ndarray) -> np.ndarray:
    """The least-squares slope over `lags` is these weights times the values."""
    centred = lags - lags.mean()
    return centred / (centred @ centred)


def lasting_rate(lags: np.ndarray, share: np.ndarray) -> float:
    """The slope of −ln(1 − 2p) / 2, which is r for users who flip at a steady rate r."""
    return float(slope_weights(lags) @ -np.log1p(-2 * np.minimum(share, MAX_SHARE)) / 2)


def lag_curve(dataset: Dataset) -> pd.DataFrame:
    """P(s(t + ℓ) ≠ s(t)) without anchors. It levels off under noise, and rises under change.

    Returns:
        `lag`, `changed` and `n`, the pairs behind it. A lag with no pairs has no row.
    """
    spins = free_spins(dataset)
    counts = ((lag, *disagreements(spins, spins, lag)) for lag in curve_lags(dataset.timeline))
    rows = [(lag, flips / pairs, pairs) for lag, flips, pairs in counts if pairs]
    return pd.DataFrame(rows, columns=["lag", "changed", "n"])
