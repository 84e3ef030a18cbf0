"""The parts of a fit, as plain arrays. Importing this loads neither pandas nor Numba."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.abm.rules.base import RULES
from swaysim.abm.rules.heat_bath import Feature, HeatBath, design
from swaysim.abm.rules.langevin import Langevin

FEW_FLIPS = 10  # a step with fewer is shrunk toward the pooled fit


class _ReadOnly:
    """Rules share a fit's arrays, so nobody may write to them."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False


@dataclass(frozen=True, eq=False)
class Estimates(_ReadOnly):
    """A heat-bath rule's coefficients: a row a step, or one row for the pooled fit.

    Attributes:
        coefficients: Rows × features.
        covariance: Rows × features × features.
        std_error: Rows × parameters, shapes last. Unlike `covariance`, a pooled row allows for
            the error in the shapes.
        log_loss: The mean in-sample log-loss in nats, or 0 where there is no data.
        n: How many transitions each row rests on.
        flips: How many of them are flips.
        flag: Empty, `few flips`, `separated`, `no data` or `shape undetermined`.
    """

    coefficients: np.ndarray
    covariance: np.ndarray
    std_error: np.ndarray
    log_loss: np.ndarray
    n: np.ndarray
    flips: np.ndarray
    flag: np.ndarray


def fingerprint(
    features: Mapping[str, Feature], shapes: Mapping[str, float], k: np.ndarray
) -> np.ndarray:
    """The terms of H at a few points. It changes if a user redefines a feature."""
    spin, k = np.repeat([-1.0, 1.0], len(k)), np.tile(k, 2)
    return design(features, spin, k, np.full_like(k, 0.5), shapes)


@dataclass(frozen=True, eq=False)
class HeatBathFit:
    """One heat-bath rule, fitted at each step and pooled.

    Attributes:
        name: The registered name.
        parameters: The coefficients' names.
        shapes: The shape parameters, such as k0, fitted on all steps together.
        steps: The fit of each step that has a successor.
        pooled: The fit of all steps together, with errors clustered by user.
        degrees: Some values of k that the fit saw.
        terms: The features' `fingerprint` at those degrees.
    """

    name: str
    parameters: list[str]
    shapes: dict[str, float]
    steps: Estimates
    pooled: Estimates
    degrees: np.ndarray
    terms: np.ndarray

    def rule(self, pooled: bool = False) -> HeatBath:
        """The runnable rule. A user's own rule must be registered as it was for the fit."""
        features = getattr(RULES[self.name], "features", {})
        shapes = {term.shape for term in features.values() if term.shape}
        same = list(features) == self.parameters and shapes == set(self.shapes)
        if not same or not np.allclose(
            fingerprint(features, self.shapes, self.degrees), self.terms
        ):
            raise SwaysimError(
                f"The features of rule {self.name} have changed since it was fitted. "
                "Calibrate again."
            )
        chosen = self.pooled if pooled else self.steps
        return HeatBath(self.name, features, chosen.coefficients, chosen.covariance, self.shapes)


@dataclass(frozen=True, eq=False)
class Moments(_ReadOnly):
    """D-MODD's drift and diffusion in bins of x.

    Attributes:
        x: The mean opinion in each bin.
        drift: A = E[Δx | x].
        diffusion: D = Var[Δx | x] / 2.
        n: How many transitions start in the bin.
        drift_error: The standard error of A: clustered by user, or if larger that of
            independent moves.
        diffusion_error: Likewise of D.
        left: The bin's left edge.
        right: Its right edge, which it excludes.
        gamma: The coupling to the neighbours' mean opinion, if one was fitted with A and D.
        gamma_error: Its standard error.
    """

    x: np.ndarray
    drift: np.ndarray
    diffusion: np.ndarray
    n: np.ndarray
    drift_error: np.ndarray
    diffusion_error: np.ndarray
    left: np.ndarray
    right: np.ndarray
    gamma: float = 0.0
    gamma_error: float = 0.0

    def rule(self, name: str = "dmodd") -> Langevin:
        """The runnable rule, as one of D-MODD's variants."""
        return Langevin(
            self.x,
            self.drift,
            self.diffusion,
            name,  # type: ignore[arg-type]
            self.gamma,
            self.drift_error,
            self.diffusion_error,
            self.gamma_error,
        )
