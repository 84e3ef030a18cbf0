"""The parameters inside a feature, such as k0, by profile likelihood."""

import numpy as np
lazy from scipy.optimize import minimize

from swaysim.abm.rules.heat_bath import design
from swaysim.calibration.fits.coefficients import Features, Terms, fit_pooled
from swaysim.calibration.fits.logistic import sigmoid
from swaysim.calibration.fits.results import HeatBathFit
from swaysim.calibration.fits.transitions import Transitions

SHAPE_RANGE = 1e3  # a shape is sought within this factor of the typical k


def shape_slopes(
    features: Features, rows: Transitions, shapes: dict[str, float], coefficients: np.ndarray
) -> np.ndarray:
    """dH / d ln(shape), rows × shapes, by central differences."""
    slopes = np.zeros((len(rows.k), len(shapes)))
    for coefficient, term in zip(coefficients, features.values(), strict=True):
        if term.shape:
            above, below = (
                design({"": term}, rows.spin, rows.k, rows.u, {term.shape: value})[:, 0]
                for value in shapes[term.shape] * np.exp([1e-5, -1e-5])
            )
            slopes[:, list(shapes).index(term.shape)] += coefficient * (above - below) / 2e-5
    return slopes


def fit_shapes(
    features: Features, rows: Transitions, near: HeatBathFit | None = None
) -> dict[str, float]:
    """The shapes that give the pooled fit its lowest loss."""
    names = list(dict.fromkeys(term.shape for term in features.values() if term.shape))
    if not names:
        return {}
    coefficients = near.pooled.coefficients[0].copy() if near else np.zeros(len(features))
    flips = 1 + rows.flips  # the loss over this has a curvature of about 1

    def profile(logs: np.ndarray) -> tuple[float, np.ndarray]:
        shapes = dict(zip(names, np.exp(logs), strict=True))
        terms = Terms.of(features, rows, shapes)
        solution, _ = fit_pooled(terms.values, rows, coefficients * terms.scale)
        coefficients[:] = solution.coefficients[0] / terms.scale
        residual = rows.count * (sigmoid(terms.values @ solution.coefficients[0]) - rows.up)
        slope = residual @ shape_slopes(features, rows, shapes, coefficients)
        return solution.loss[0] / flips, slope / flips

    typical = np.average(np.log(rows.k), weights=rows.count)
    bounds = np.maximum(typical + np.log([1 / SHAPE_RANGE, SHAPE_RANGE]), np.log(2e-6))
    start = np.log([near.shapes[name] for name in names]) if near else [typical] * len(names)
    best = minimize(profile, start, jac=True, method="L-BFGS-B", bounds=[bounds] * len(names))
    return dict(zip(names, np.exp(best.x).tolist(), strict=True))
