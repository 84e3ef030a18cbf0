"""Fitting any heat-bath rule from its features, by maximum likelihood (KI section III)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from swaysim.abm.rules.heat_bath import Feature, HeatBathKind, design
from swaysim.calibration.fits.logistic import Solution, fit_logistic, sigmoid
from swaysim.calibration.fits.results import (
    FEW_FLIPS,
    Estimates,
    HeatBathFit,
    Unsupported,
    fingerprint,
)
from swaysim.calibration.fits.transitions import Transitions

# These three are in units of H, for a term scaled to a typical size of 1.
MAX_ERROR = 5.0  # a fit that is less sure than this in some direction counts as separated
POOLED_PRIOR = 5.0  # the spread about 0 that keeps a separated pooled fit finite
STEP_PRIOR = 1.0  # the spread about the pooled fit for a step that is shrunk

SHAPE_RANGE = 1e3  # a shape is sought within this factor of the typical k

Features = Mapping[str, Feature]


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of H for some rows, scaled so that priors mean the same for every feature."""

    values: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, features: Features, rows: Transitions, shapes: Mapping[str, float]) -> "Terms":
        """Each term over its root mean square where it is not zero."""
        with np.errstate(all="ignore"):
            values = design(features, rows.spin, rows.k, rows.u, shapes)
        squares = rows.count @ values**2
        if not np.isfinite(squares).all():
            name = list(features)[np.isfinite(squares).argmin()]
            raise Unsupported(f"The feature of '{name}' is not finite for some spin and k.")
        scale = np.sqrt(squares / np.maximum(rows.count @ (values != 0), 1))
        scale[scale == 0] = 1
        return cls(values / scale, scale)


def _separated(solution: Solution) -> np.ndarray:
    return np.linalg.eigvalsh(solution.information)[:, 0] < MAX_ERROR**-2


def fit_pooled(
    terms: np.ndarray, rows: Transitions, start: np.ndarray | float = 0.0
) -> tuple[Solution, bool]:
    """One fit of all rows, and whether it is shrunk toward 0: if separated or short of flips."""
    if rows.count @ rows.flipped >= FEW_FLIPS:
        solution = fit_logistic(terms, rows.up, rows.count, start=start)
        if not _separated(solution)[0]:
            return solution, False
    return fit_logistic(terms, rows.up, rows.count, precision=POOLED_PRIOR**-2), True


def fit_steps(
    terms: np.ndarray, rows: Transitions, pooled: np.ndarray, start: np.ndarray | None = None
) -> tuple[Solution, np.ndarray]:
    """A fit of each step, and its flag. A flagged step is shrunk toward the pooled coefficients."""
    spans, few = rows.spans, rows.per_step(rows.flipped) < FEW_FLIPS
    start = pooled if start is None else start
    solution = fit_logistic(terms, rows.up, rows.count, spans * ~few[:, None], start)
    weak = _separated(solution)
    shrunk = fit_logistic(terms, rows.up, rows.count, spans[weak], pooled, STEP_PRIOR**-2)
    for name, values in vars(shrunk).items():
        getattr(solution, name)[weak] = values
    flags = ["no data", "few flips", "separated"]
    return solution, np.select([rows.per_step() == 0, few, weak], flags, "")


def _shape_terms(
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
    """The shape parameters, such as k0, that maximise the pooled profile likelihood."""
    names = list(dict.fromkeys(term.shape for term in features.values() if term.shape))
    if not names:
        return {}
    from scipy.optimize import minimize

    coefficients = near.pooled.coefficients[0].copy() if near else np.zeros(len(features))
    flips = 1 + rows.count @ rows.flipped  # the loss over this has a curvature of about 1

    def profile(logs: np.ndarray) -> tuple[float, np.ndarray]:
        shapes = dict(zip(names, np.exp(logs), strict=True))
        terms = Terms.of(features, rows, shapes)
        solution, _ = fit_pooled(terms.values, rows, coefficients * terms.scale)
        coefficients[:] = solution.coefficients[0] / terms.scale
        residual = rows.count * (sigmoid(terms.values @ solution.coefficients[0]) - rows.up)
        slope = residual @ _shape_terms(features, rows, shapes, coefficients)
        return solution.loss[0] / flips, slope / flips

    typical = np.average(np.log(rows.k), weights=rows.count)
    bounds = np.maximum(typical + np.log([1 / SHAPE_RANGE, SHAPE_RANGE]), np.log(2e-6))
    start = np.log([near.shapes[name] for name in names]) if near else [typical] * len(names)
    best = minimize(profile, start, jac=True, method="L-BFGS-B", bounds=[bounds] * len(names))
    return dict(zip(names, np.exp(best.x).tolist(), strict=True))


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


def fit_heat_bath(kind: HeatBathKind, rows: Transitions) -> HeatBathFit:
    """Fit a rule to `transitions(dataset).fitted()`, at each step and pooled."""
    if not rows.k.any() and kind.name != "M0":
        raise Unsupported("No user with a transition has a tie to someone with an opinion.")
    shapes = fit_shapes(kind.features, rows)
    terms = Terms.of(kind.features, rows, shapes)
    scale, squared_scale = terms.scale, np.outer(terms.scale, terms.scale)
    whole, shrunk = fit_pooled(terms.values, rows)
    field = terms.values @ whole.coefficients[0]
    covariance = _pooled_covariance(terms.values, field, rows, shrunk) / squared_scale
    errors = _errors(covariance)
    if shapes:
        slopes = _shape_terms(kind.features, rows, shapes, whole.coefficients[0] / scale)
        joint = _pooled_covariance(np.hstack([terms.values, slopes]), field, rows, shrunk)
        errors = _errors(joint) * [*1 / scale, *shapes.values()]

    n, flips = (rows.per_step(value).round().astype(int) for value in (1.0, rows.flipped))
    doubts = {
        "few flips": flips.sum() < FEW_FLIPS,
        "separated": shrunk,
        "shape undetermined": (errors[len(scale) :] > list(shapes.values())).any(),
    }
    pooled = Estimates(
        whole.coefficients / scale,
        covariance[None],
        errors[None],
        whole.loss / n.sum(),
        n.sum(keepdims=True),
        flips.sum(keepdims=True),
        np.array([next((flag for flag, raised in doubts.items() if raised), "")]),
    )
    each, flags = fit_steps(terms.values, rows, whole.coefficients)
    covariances = np.linalg.inv(each.information) / squared_scale
    covariances[n == 0] = covariance
    steps = Estimates(
        each.coefficients / scale,
        covariances,
        _errors(covariances),
        each.loss / np.maximum(n, 1),
        n,
        flips,
        flags,
    )
    degrees = np.quantile(rows.k, [0, 0.25, 0.5, 0.75, 1])
    seen = fingerprint(kind.features, shapes, degrees)
    return HeatBathFit(kind.name, list(kind.features), shapes, steps, pooled, degrees, seen)
