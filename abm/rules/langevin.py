"""D-MODD: dx = A(x) dt + √(2 D(x)) dW, one Euler–Maruyama step a data step (DM Eq. 3)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.abm.rules.base import ALL_LEVERS, RULES, Lever, Parameter, Rule, RuleKind
lazy from swaysim.abm.engine.opinions import prepare_langevin, prepare_resampling
lazy from swaysim.abm.engine.world import World

# Bounds on the tails' pull a step: always restoring, and never past the point it pulls toward.
MIN_PULL, MAX_PULL = 0.1, 1.0


@dataclass(frozen=True, eq=False)
class Langevin(Rule):
    """Drift and diffusion, linear between knots.

    Attributes:
        x: The knots, rising.
        drift: A at the knots.
        diffusion: D at the knots.
        name: `dmodd` simulates A, `dmodd_eq4` simulates DM's Eq. 4, and `dmodd_coupled`
            simulates A + γ (neighbours' mean x − x).
        gamma: The coupling γ.
        drift_error: Standard errors of `drift`. If given, each replicate draws its own curve.
        diffusion_error: Likewise for `diffusion`.
        gamma_error: Likewise for `gamma`.
    """

    x: np.ndarray
    drift: np.ndarray
    diffusion: np.ndarray
    name: Literal["dmodd", "dmodd_eq4", "dmodd_coupled"] = "dmodd"
    gamma: float = 0.0
    drift_error: np.ndarray | None = None
    diffusion_error: np.ndarray | None = None
    gamma_error: float = 0.0

    def __post_init__(self) -> None:
        for curve in ("x", "drift", "diffusion"):
            object.__setattr__(self, curve, np.asarray(getattr(self, curve), float))
        if len(self.x) < 2 or not self.x.shape == self.drift.shape == self.diffusion.shape:
            raise SwaysimError("D-MODD needs a drift and a diffusion at two or more values of x.")
        finite = np.isfinite([self.x, self.drift, self.diffusion]).all()
        if not finite or (np.diff(self.x) <= 0).any() or (self.diffusion < 0).any():
            raise SwaysimError("D-MODD needs rising x, finite drift and diffusion of 0 or more.")
        if self.gamma and self.name != "dmodd_coupled":
            raise SwaysimError("Only dmodd_coupled has a gamma.")

    @property
    def levers(self) -> frozenset[Lever]:
        return ALL_LEVERS if self.name == "dmodd_coupled" else frozenset({"field"})

    def values(self, step: int = 0) -> dict[str, float]:
        return {"gamma": self.gamma} if self.name == "dmodd_coupled" else {}

    def with_values(self, **values: float) -> Self:
        RULES[self.name].check(values)
        return replace(self, gamma=values["gamma"], gamma_error=0.0) if values else self

    def certain(self) -> Self:
        return replace(self, drift_error=None, diffusion_error=None, gamma_error=0.0)

    def empirical_drift(self, x: np.ndarray) -> np.ndarray:
        """A(x), continued past the knots by restoring tails with the slope of the outer pair."""
        slopes = np.diff(self.drift) / np.diff(self.x)
        left, right = np.clip(-slopes[[0, -1]], MIN_PULL, MAX_PULL)
        tails = left * np.maximum(self.x[0] - x, 0) - right * np.maximum(x - self.x[-1], 0)
        return np.interp(x, self.x, self.drift) + tails

    def fixed_points(self) -> tuple[np.ndarray, np.ndarray]:
        """The zeros of A, tails included, and whether each is stable."""
        reach = np.abs(self.drift).max() / MIN_PULL + 1  # the tails have crossed zero by here
        x = np.concatenate([[self.x[0] - reach], self.x, [self.x[-1] + reach]])
        a = self.empirical_drift(x)
        i = np.flatnonzero((a[:-1] > 0) != (a[1:] > 0))
        return x[i] + (x[i + 1] - x[i]) * a[i] / (a[i] - a[i + 1]), a[i] > 0

    def attractors(self) -> tuple[float, float]:
        """x* of the negative side and of the positive: the well with the widest basin there.

        A side with no well takes the other's. The narrower wells are mostly noise in thin bins.
        """
        points, stable = self.fixed_points()
        walls = np.concatenate([[-np.inf], points[~stable], [np.inf]])
        basins, wells = np.diff(walls.clip(self.x[0], self.x[-1])), points[stable]
        negative, positive = (wells[np.lexsort((basins, wells * side > 0))[-1]] for side in (-1, 1))
        return float(negative), float(positive)

    def equation_4(self, x: np.ndarray) -> np.ndarray:
        """F = |A| (x* − x), with x* the attractor of x's side.

        |A| keeps its last value past the knots, and is capped so that a step never overshoots.
        """
        negative, positive = self.attractors()
        pull = np.minimum(np.abs(np.interp(x, self.x, self.drift)), MAX_PULL)
        return pull * (np.where(x > 0, positive, negative) - x)

    def drift_at(self, x: np.ndarray) -> np.ndarray:
        """The drift that this variant simulates, without the coupling."""
        return self.equation_4(x) if self.name == "dmodd_eq4" else self.empirical_drift(x)

    def diffusion_at(self, x: np.ndarray) -> np.ndarray:
        """D(x), level past the knots."""
        return np.interp(x, self.x, self.diffusion)

    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        return prepare_langevin(self, world, who)


@dataclass(frozen=True, eq=False)
class Resampling(Rule):
    """Draws the next x from the empirical kernel P(x' | x).

    Attributes:
        low: The left edge of the first bin. An x outside the bins uses the nearest.
        width: The width of every bin.
        destinations: Bins × draws: equally likely values of x' from each bin.
    """

    low: float
    width: float
    destinations: np.ndarray
    name: str = "dmodd_kernel"

    @property
    def levers(self) -> frozenset[Lever]:
        return frozenset({"field"})

    def values(self, step: int = 0) -> dict[str, float]:
        return {}

    def with_values(self, **values: float) -> Self:
        RULES[self.name].check(values)
        return self

    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        return prepare_resampling(self, world, who)


for _kind in (
    RuleKind("dmodd", "D-MODD with the measured drift A(x) and diffusion D(x)", fitted=True),
    RuleKind("dmodd_eq4", "D-MODD with the paper's drift |A|(x* − x)", fitted=True),
    RuleKind(
        "dmodd_coupled",
        "D-MODD with drift A(x) + γ(neighbours' mean x − x)",
        {"gamma": Parameter(low=-1, high=1)},
        fitted=True,
    ),
    RuleKind("dmodd_kernel", "Draws the next x from the measured kernel P(x' | x)", fitted=True),
):
    RULES.add(_kind.name, _kind)
