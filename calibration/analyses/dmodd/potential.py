"""DM Fig. 4 and Eqs. 1, 2 and 4: the drift's fixed points, the potential and the steady state."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtri

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.moves import move_bins
from swaysim.calibration.fits.results import Moments, Unsupported
from swaysim.calibration.fits.uncertainty import Z

POINTS = 241
BAND_DRAWS = 200
CELLS_PER_BIN = 40
POOR_FIT = 0.001  # the p-value of χ² under which a parabola does not describe A


def fitted_moments(fit: Fit) -> Moments:
    """A fit's A(x) and D(x)."""
    if fit.moments:
        return fit.moments
    raise Unsupported(fit.left_out.get("dmodd", "Rule dmodd was not fitted."))


def drift_curves(fit: Fit, seed: int = 0) -> pd.DataFrame:
    """Fig. 4: A(x), D(x) and Eq. 4's F(x) as they are simulated, each with a 95% band."""
    moments = fitted_moments(fit)
    rule, x = moments.rule(), np.linspace(moments.x[0], moments.x[-1], POINTS)
    table = {"x": x}
    for name, curve in (("drift", rule.empirical_drift(x)), ("diffusion", rule.diffusion_at(x))):
        half = Z * np.interp(x, moments.x, getattr(moments, f"{name}_error"))
        table |= {name: curve, f"{name}_low": curve - half, f"{name}_high": curve + half}
    table["diffusion_low"] = np.maximum(table["diffusion_low"], 0)
    # F depends on the attractors too, so its band comes from redrawing the whole of A.
    rng = np.random.default_rng(seed)
    drifts = rng.normal(moments.drift, moments.drift_error, (BAND_DRAWS, len(moments.x)))
    draws = [replace(rule, drift=drift).equation_4(x) for drift in drifts]
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return pd.DataFrame(table | {"eq4": rule.equation_4(x), "eq4_low": low, "eq4_high": high})


def _refined(moments: Moments, first: int, last: int) -> tuple[float, float, float] | None:
    """The zero of A between two bins, its error and the slope, from a parabola through those near.

    Bins near a divide are thin, so the line between just two of them is noisy. A parabola
    that misses the bins is not used: two full bins would place its zero where A is far from 0.
    """
    near = slice(max(first - 1, 0), last + 2)
    x, errors = moments.x[near], moments.drift_error[near]
    if len(x) < 4 or not errors.all():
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
    clear = np.flatnonzero(np.abs(moments.drift) > Z * moments.drift_error)
    for first, last in pairwise(clear.tolist()):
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


def _potential(moments: Moments, x: np.ndarray) -> np.ndarray:
    """Eq. 2: V(x) = −∫ A / D + ln D, with its minimum at 0."""
    rule = moments.rule()
    diffusion = rule.diffusion_at(x)
    slope = rule.empirical_drift(x) / diffusion
    integral = np.append(0, np.cumsum((slope[1:] + slope[:-1]) / 2 * np.diff(x)))
    potential = np.log(diffusion) - integral
    return potential - potential.min()


def effective_potential(fit: Fit) -> pd.DataFrame:
    """Eq. 2's potential over the range of the bins."""
    moments = fitted_moments(fit)
    x = np.linspace(moments.x[0], moments.x[-1], POINTS)
    return pd.DataFrame({"x": x, "potential": _potential(moments, x)})


def stationary_density(dataset: Dataset, fit: Fit, bin_width: float | None = None) -> pd.DataFrame:
    """The steady state of Eq. 1, p ∝ exp(−V), beside the data's density in the same bins.

    `shared` is the mass that the two have in common. It adds up to 1 if they agree.
    """
    moments, (grid, _, observed) = fitted_moments(fit), move_bins(dataset, bin_width)
    middles = (np.arange(grid.size * CELLS_PER_BIN) + 0.5) * grid.width / CELLS_PER_BIN
    weights = np.exp(-_potential(moments, grid.edges[0] + middles))
    counts = {"observed": observed, "stationary": weights.reshape(grid.size, -1).sum(axis=1)}
    densities = {name: mass / mass.sum() / grid.width for name, mass in counts.items()}
    shared = np.minimum(*densities.values()) * grid.width
    return pd.DataFrame({"x": grid.centres, "width": grid.width, **densities, "shared": shared})
