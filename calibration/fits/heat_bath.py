"""Fitting any heat-bath rule from its features, with errors (KI section III)."""

import numpy as np

from swaysim.abm.errors import Unsupported
from swaysim.abm.rules.heat_bath import HeatBathKind
from swaysim.calibration.fits.coefficients import (
    MAX_ERROR,
    POOLED_PRIOR,
    Features,
    Terms,
    fit_pooled,
    fit_steps,
)
from swaysim.calibration.fits.logistic import sigmoid
from swaysim.calibration.fits.results import (
    FEW_FLIPS,
    Estimates,
    HeatBathFit,
    fingerprint,
)
from swaysim.calibration.fits.shapes import fit_shapes, shape_slopes
from swaysim.calibration.fits.transitions import NO_TIES, Transitions


def _pooled_covariance(
    terms: np.ndarray, field: np.ndarray, rows: Transitions, shrunk: bool
) -> np.ndarray:
    """The sandwich estimate, clustered by user, with no small-sample correction.

    A fit that was shrunk has almost no residuals, so the sandwich would claim certainty. It gets
    the curvature of the loss and its prior instead.
    """
    probability = sigmoid(field)
    information = terms.T * (rows.count * probability * (1 - probability)) @ terms
    weak = shrunk or np.linalg.eigvalsh(information)[0] < MAX_ERROR**-2
    prior = np.eye(len(information)) * POOLED_PRIOR**-2 * weak  # a shape may be ill determined
    bread = np.linalg.inv(information + prior)
    if shrunk:
        return bread
    scores = rows.per_user(terms * (rows.up - probability)[:, None])
    return bread @ (scores.T @ scores + prior) @ bread


def _errors(covariance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))


def _pooled_estimates(
    features: Features, shapes: dict[str, float], terms: Terms, rows: Transitions
) -> Estimates:
    solution, shrunk = fit_pooled(terms.values, rows)
    coefficients, n = solution.coefficients / terms.scale, round(rows.count.sum())
    field = terms.values @ solution.coefficients[0]
    covariance = terms.unscaled(_pooled_covariance(terms.values, field, rows, shrunk))
    errors = _errors(covariance)
    if shapes:
        joint = np.hstack([terms.values, shape_slopes(features, rows, shapes, coefficients[0])])
        errors = _errors(_pooled_covariance(joint, field, rows, shrunk))
        errors *= [*1 / terms.scale, *shapes.values()]
    doubts = {
        "few flips": rows.flips < FEW_FLIPS,
        "separated": shrunk,
        "shape undetermined": (errors[len(features) :] > list(shapes.values())).any(),
    }
    return Estimates(
        coefficients=coefficients,
        covariance=covariance[None],
        std_error=errors[None],
        log_loss=solution.loss / n,
        n=np.array([n]),
        flips=np.array([rows.flips]),
        flag=np.array([next((flag for flag, raised in doubts.items() if raised), "")]),
    )


def _step_estimates(terms: Terms, rows: Transitions, pooled: Estimates) -> Estimates:
    solution, flags = fit_steps(terms.values, rows, pooled.coefficients * terms.scale)
    n, flips = (rows.per_step(value).round().astype(int) for value in (1.0, rows.flipped))
    covariance = terms.unscaled(np.linalg.inv(solution.information))
    covariance[n == 0] = pooled.covariance
    return Estimates(
        coefficients=solution.coefficients / terms.scale,
        covariance=covariance,
        std_error=_errors(covariance),
        log_loss=solution.loss / np.maximum(n, 1),
        n=n,
        flips=flips,
        flag=flags,
    )


def fit_heat_bath(kind: HeatBathKind, rows: Transitions) -> HeatBathFit:
    """Fit a rule to the `fitted_transitions`, at each step and pooled."""
    if not rows.k.any() and kind.name != "M0":
        raise Unsupported(NO_TIES)
    shapes = fit_shapes(kind.features, rows)
    terms = Terms.of(kind.features, rows, shapes)
    pooled = _pooled_estimates(kind.features, shapes, terms, rows)
    steps = _step_estimates(terms, rows, pooled)
    degrees = np.quantile(rows.k, [0, 0.25, 0.5, 0.75, 1])
    seen = fingerprint(kind.features, shapes, degrees)
    return HeatBathFit(kind.name, list(kind.features), shapes, steps, pooled, degrees, seen)
