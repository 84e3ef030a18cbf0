"""The coefficients of H by maximum likelihood, shrunk where the data cannot fix them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from swaysim.abm.errors import Unsupported
from swaysim.abm.rules.heat_bath import Feature, design
from swaysim.calibration.fits.logistic import Solution, fit_logistic
from swaysim.calibration.fits.results import FEW_FLIPS
from swaysim.calibration.fits.transitions import Transitions

# These three are in units of H, for a term scaled to a typical size of 1.
MAX_ERROR = 5.0  # a fit that is less sure than this in some direction counts as separated
POOLED_PRIOR = 5.0  # the spread about 0 that keeps a separated pooled fit finite
STEP_PRIOR = 1.0  # the spread about the pooled fit for a step that is shrunk

Features = Mapping[str, Feature]


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of H for some rows, scaled so that priors mean the same for every feature."""

    values: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, features: Features, rows: Transitions, shapes: Mapping[str, float]) -> Terms:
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

    def unscaled(self, covariance: np.ndarray) -> np.ndarray:
        """A covariance of these terms' coefficients, as that of the features' own."""
        return covariance / np.outer(self.scale, self.scale)


def _separated(solution: Solution) -> np.ndarray:
    return np.linalg.eigvalsh(solution.information)[:, 0] < MAX_ERROR**-2


def fit_pooled(
    terms: np.ndarray, rows: Transitions, start: np.ndarray | float = 0.0
) -> tuple[Solution, bool]:
    """One fit of all rows, and whether it is shrunk toward 0: if separated or short of flips."""
    if rows.flips >= FEW_FLIPS:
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
