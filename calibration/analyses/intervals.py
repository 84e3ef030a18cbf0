"""95% intervals for rates, and for correlations between time series."""

import numpy as np
import pandas as pd

from swaysim.abm.metrics import ratio
from swaysim.calibration.fits.uncertainty import Z, clustered_mean

MIN_POINTS = 8  # a correlation of fewer steps says nothing


def wilson(rate: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's binomial interval, which stays sensible where nobody flipped."""
    pull = ratio(np.array(Z**2), n)
    centre, half = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.maximum(centre - half, 0) / (1 + pull), np.minimum((centre + half) / (1 + pull), 1)


def clustered_rate(events: np.ndarray, trials: np.ndarray) -> tuple[float, float, float]:
    """A rate and its interval from each user's counts, allowing for users who differ."""
    if not (n := trials.sum()):
        return np.nan, np.nan, np.nan
    rate, error = clustered_mean(events, trials)
    design_effect = np.fmax(ratio(n * error**2, rate * (1 - rate)), 1)
    low, high = wilson(rate, n / design_effect)
    return float(rate), float(low), float(high)


def _autocorrelation(series: np.ndarray, lags: int) -> np.ndarray:
    """From lag 1: the sample's or, if larger, that of an AR(1) corrected for a short sample."""
    n, centred = len(series), series - series.mean()
    lag = np.arange(1, lags + 1)
    sample = np.correlate(centred, centred, "full")[n : n + lags] / (centred @ centred)
    first = np.clip(sample[0] + (1 + 3 * sample[0]) / n, 0, 1)
    return np.maximum(sample * (lag <= n // 5), first**lag)


def correlation(a: np.ndarray, b: np.ndarray, ranks: bool = False) -> dict[str, float] | None:
    """Pearson's r, or Spearman's ρ with `ranks`, of two time series. None if it is undefined.

    Neighbouring steps are alike, so the interval uses Bartlett's effective number of steps.
    """
    both = np.isfinite(a) & np.isfinite(b)
    a, b, n = a[both], b[both], int(both.sum())
    if n < MIN_POINTS or any(np.ptp(series) <= 1e-9 * np.abs(series).max() for series in (a, b)):
        return None
    if ranks:
        a, b = (pd.Series(series).rank().to_numpy() for series in (a, b))
    r = float(np.corrcoef(a, b)[0, 1])
    shared = _autocorrelation(a, n - 1) * _autocorrelation(b, n - 1) @ (1 - np.arange(1, n) / n)
    effective = n / (1 + 2 * shared)
    half = Z / np.sqrt(effective - 2) if effective > 2 else np.inf
    low, high = np.tanh(np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)) + np.array([-half, half]))
    return {"correlation": r, "low": low, "high": high, "steps": n, "effective_steps": effective}
