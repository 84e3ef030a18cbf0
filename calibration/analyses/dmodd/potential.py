"""DM Fig. 4 and Eqs. 1, 2 and 4: the drift, the potential and the steady state."""

from dataclasses import replace

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.moves import move_bins
from swaysim.calibration.fits.results import Moments
from swaysim.calibration.fits.uncertainty import Z

POINTS = 241
BAND_DRAWS = 200
CELLS_PER_BIN = 40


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
