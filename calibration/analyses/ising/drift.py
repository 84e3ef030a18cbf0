"""KI Eqs. 10 to 14: the drift that a heat-bath rule implies, with κ = 1 a step."""

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.analyses.ising.responses import bin_means, field_bin
from swaysim.calibration.analyses.ising.rules import fields, heat_bath_rules
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.transitions import tied_transitions


def expected_spin(field: np.ndarray) -> np.ndarray:
    """Eq. 10: ⟨s(t + 1)⟩ = tanh(H / 2)."""
    return np.tanh(field / 2)


def spin_drift(spin: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Eqs. 11 to 13: A(s) = κ[−s + tanh(H / 2)]."""
    return expected_spin(field) - spin


def linear_drift(spin: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Eq. 14: A(s) ≈ −κs + κH / 2, which holds only near H = 0."""
    return field / 2 - spin


def implied_drift(dataset: Dataset, fit: Fit) -> pd.DataFrame:
    """The mean change of spin by spin and bin of u: observed, by Eq. 13, and by Eq. 14."""
    tied, parts = tied_transitions(dataset), []
    for name, rule in heat_bath_rules(dataset, fit).items():
        for spin in (-1, 1):
            rows = tied.where(tied.spin == spin)
            field = fields(rule, rows)
            _, means = bin_means(
                field_bin(rows.u),
                rows.count,
                u=rows.u,
                observed=2 * rows.up - 1 - spin,
                drift=spin_drift(rows.spin, field),
                linear=linear_drift(rows.spin, field),
            )
            parts.append(pd.DataFrame({"model": name, "spin": spin, **means}))
    return pd.concat(parts, ignore_index=True)


def mean_field_drift(dataset: Dataset, fit: Fit) -> pd.DataFrame:
    """Eq. 13 averaged over a well-mixed population of magnetization m, in which u = m.

    It uses the pooled coefficients and the data's degrees, and is the spins' counterpart of A(x).
    `stable` marks the last point before each attractor.
    """
    rows, m = tied_transitions(dataset), np.linspace(-1, 1, 101)
    k, u = np.meshgrid(rows.k_quantiles(np.linspace(0.0025, 0.9975, 200)), m)
    parts = []
    for name in heat_bath_rules(dataset, fit):
        rule, drift = fit.heat_baths[name].rule(pooled=True), np.zeros_like(m)
        for spin in (np.ones_like(k), -np.ones_like(k)):
            share = (1 + spin * u) / 2
            drift += (share * spin_drift(spin, rule.effective_field(spin, k, u))).mean(axis=1)
        rising = np.r_[True, drift[1:-1] > 0, False]  # m cannot leave ±1, even where tanh rounds
        stable = np.append(rising[:-1] & ~rising[1:], False)
        columns = {"magnetization": m, "drift": drift, "stable": stable}
        parts.append(pd.DataFrame({"model": name, **columns}))
    return pd.concat(parts, ignore_index=True)
