"""DM Fig. 4: where the drift A crosses zero, and whether noise could explain it."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri

from swaysim.calibration.analyses.dmodd.potential import fitted_moments
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.results import Moments
from swaysim.calibration.fits.uncertainty import Z

POOR_FIT = 0.001  # the p-value of χ² under which a parabola does not describe A


def _clear_bins(moments: Moments) -> np.ndarray:
    """The bins in which A clearly has a sign.

    One bin in twenty would by chance. So a run of bins of one sign counts only if one of them
    passes a test that allows for how many bins there are.
    """
    size, error = np.abs(moments.drift), moments.drift_error
    bins = np.flatnonzero(size > Z * error)
    run = np.cumsum(np.diff(np.sign(moments.drift[bins]), prepend=0) != 0)
    strong = size[bins] > -ndtri(0.025 / len(size)) * error[bins]
    return bins[np.isin(run, run[strong])]


def _refined(moments: Moments, first: int, last: int) -> tuple[float, float, float] | None:
    """The zero of A between two bins, its error and the slope, from a parabola through those near.

    Bins near a divide are thin, so the line between just two of them is noisy. A parabola
    that misses the bins is not used: two full bins would place its zero where A is far from 0.
    """
    near = slice(max(first - 1, 0), last + 2)
    x, errors = moments.x[near], moments.drift_error[near]
    if len(x) < 4 or errors.min() <= 1e-6 * errors.max():  # one bin would be the whole fit
        return None
    parabola, covariance = np.polyfit(
        x - x.mean(), moments.drift[near], 2, w=1 / errors, cov="unscaled"
    )
    misses = (moments.drift[near] - np.polyval(parabola, x - x.mean())) / errors
    if misses @ misses > chdtri(len(x) - 3, POOR_FIT):
        return None
    roots = np.roots(parabola)
    roots = roots.real[np.isreal(roots)]
    roots = roots[(moments.x[first] < roots + x.mean()) & (roots + x.mean() < moments.x[last])]
    if len(roots) != 1:
        return None
    powers, slope = np.vander(roots, 3)[0], np.polyval(np.polyder(parabola), roots[0])
    return roots[0] + x.mean(), np.sqrt(powers @ covariance @ powers) / abs(slope), float(slope)


def fixed_points(fit: Fit) -> pd.DataFrame:
    """The zeros of A, with their stability and a 95% interval.

    `in_data` is false for a zero that lies past the bins or in a gap between them, and so is only
    interpolated. `significant` is true where A is clearly positive on one side and clearly
    negative on the other. Such a zero is placed by all the bins around it, and stands for any
    others that noise makes there.
    """
    moments = fitted_moments(fit)
    rule = moments.rule()
    x, stable = rule.fixed_points()
    nudge = 1e-6 * np.ptp(moments.x)
    slope = (rule.empirical_drift(x + nudge) - rule.empirical_drift(x - nudge)) / (2 * nudge)
    error = np.interp(x, moments.x, moments.drift_error) / np.maximum(np.abs(slope), 1e-12)
    in_data = np.array([((moments.left <= at) & (at <= moments.right)).any() for at in x])
    significant, kept = np.zeros(len(x), bool), np.ones(len(x), bool)
    for first, last in pairwise(_clear_bins(moments).tolist()):
        between = np.flatnonzero((moments.x[first] < x) & (x < moments.x[last]))
        if len(between) % 2:
            middle = between[len(between) // 4 * 2]  # with the same stability as the first
            kept[between] = between == middle
            significant[middle] = True
            if in_data[middle] and (refined := _refined(moments, first, last)):
                x[middle], error[middle], slope[middle] = refined
    x[np.abs(x) < 1e-3 * nudge] = 0  # and not a rounding error, such as 1e-17
    columns = {
        "x": x,
        "low": x - Z * error,
        "high": x + Z * error,
        "stable": stable,
        "slope": slope,
    }
    table = pd.DataFrame(columns | {"in_data": in_data, "significant": significant})
    return table[kept].reset_index(drop=True)
