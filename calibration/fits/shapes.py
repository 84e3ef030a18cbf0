"""The parameters inside a feature, such as k0, by profile likelihood."""

import numpy as np

from swaysim.abm.rules.heat_bath import design
from swaysim.calibration.fits.coefficients import Features, Terms, fit_pooled
from swaysim.calibration.fits.logistic import newton_steps, sigmoid
from swaysim.calibration.fits.results import HeatBathFit
from swaysim.calibration.fits.transitions import Transitions

SHAPE_RANGE = 1e3  # a shape is sought within this factor of the typical k
MAX_STEP = 2.0  # in ln(shape)
MAX_ITERATIONS = 60
TOLERANCE = 1e-4  # on the loss in nats that a step is expected to save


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
    """The shapes that give the pooled fit its lowest loss, by Gauss–Newton steps in ln(shape)."""
    names = list(dict.fromkeys(term.shape for term in features.values() if term.shape))
    if not names:
        return {}
    typical = np.average(np.log(rows.k), weights=rows.count)
    bounds = np.maximum(typical + np.log([1 / SHAPE_RANGE, SHAPE_RANGE]), np.log(2e-6))
    best = np.log([near.shapes[name] for name in names]) if near else np.full(len(names), typical)
    coefficients = near.pooled.coefficients[0] if near else np.zeros(len(features))
    lowest, step, gradient = np.inf, np.zeros(len(names)), np.zeros(len(names))
    for _ in range(MAX_ITERATIONS):
        trial = np.clip(best - step, *bounds)
        if lowest < np.inf and abs((best - trial) @ gradient) < TOLERANCE:
            break
        shapes = dict(zip(names, np.exp(trial), strict=True))
        terms = Terms.of(features, rows, shapes)
        solution, _ = fit_pooled(terms.values, rows, coefficients * terms.scale)
        if solution.loss[0] >= lowest:
            step /= 2
            continue
        best, lowest, coefficients = trial, solution.loss[0], solution.coefficients[0] / terms.scale
        chance = sigmoid(terms.values @ solution.coefficients[0])
        slopes = shape_slopes(features, rows, shapes, coefficients)
        gradient = rows.count * (chance - rows.up) @ slopes
        joint = np.hstack([terms.values, slopes])
        hessian = joint.T * (rows.count * chance * (1 - chance)) @ joint
        step = newton_steps(hessian[None], np.pad(gradient, (len(features), 0))[None])[0]
        step = step[len(features) :].clip(-MAX_STEP, MAX_STEP)
    return dict(zip(names, np.exp(best).tolist(), strict=True))
