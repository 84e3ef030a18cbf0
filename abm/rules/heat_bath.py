"""Heat-bath rules: P(s' = +1) = σ(H), with H linear in named features (KI Eqs. 3 to 7).

The features are declared once, here, and serve both the fit and the kernel.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.abm.rules.base import ALL_LEVERS, RULES, Lever, Parameter, Rule, RuleKind
lazy from swaysim.abm.engine.noise import Noise
lazy from swaysim.abm.engine.spins import prepare_heat_bath
lazy from swaysim.abm.engine.world import World


@dataclass(frozen=True)
class Feature:
    """One term of H, without its coefficient.

    Attributes:
        of: A NumPy function of (spin, k).
        times_u: Whether the term is multiplied by the local field u.
        shape: The name of a positive parameter that `of` takes as a third argument, if any.
    """

    of: Callable[..., Any]
    times_u: bool = False
    shape: str | None = None

    def __call__(self, spin: np.ndarray, k: np.ndarray, shapes: Mapping[str, float]) -> np.ndarray:
        value = self.of(spin, k, shapes[self.shape]) if self.shape else self.of(spin, k)
        return np.broadcast_to(np.asarray(value, float), np.broadcast(spin, k).shape)


def design(
    features: Mapping[str, Feature],
    spin: np.ndarray,
    k: np.ndarray,
    u: np.ndarray,
    shapes: Mapping[str, float],
) -> np.ndarray:
    """The terms of H, rows × features."""
    terms = [term(spin, k, shapes) * (u if term.times_u else 1) for term in features.values()]
    return np.stack(terms, axis=-1)


@dataclass(frozen=True, eq=False)
class HeatBath(Rule):
    """A heat-bath rule with coefficients.

    Attributes:
        name: The registered name, such as `M4`.
        features: The terms of H, by the name of their coefficient.
        coefficients: Steps × features. The last row holds for all later steps.
        covariance: Steps × features × features. If given, each replicate draws its coefficients.
        shapes: Values of the features' shape parameters.
        leeway: A further error for each feature. A replicate moves all coefficients by one share
            of it, a normal draw that is cut off at its 95% interval, from −1 to 1.
    """

    name: str
    features: Mapping[str, Feature]
    coefficients: np.ndarray
    covariance: np.ndarray | None = None
    shapes: Mapping[str, float] = field(default_factory=dict)
    leeway: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.coefficients.shape[1:] != (len(self.features),):
            raise SwaysimError(f"Rule {self.name} needs a column for each of its features.")
        if not np.isfinite(self.coefficients).all():
            raise SwaysimError(f"Rule {self.name} has a coefficient that is not finite.")

    @property
    def levers(self) -> frozenset[Lever]:
        social = any(feature.times_u for feature in self.features.values())
        return ALL_LEVERS if social else frozenset({"field"})

    def row(self, step: int) -> int:
        """The row of `coefficients` that holds at a step."""
        return min(step, len(self.coefficients) - 1)

    def values(self, step: int = 0) -> dict[str, float]:
        row = self.coefficients[self.row(step)].tolist()
        return {**dict(zip(self.features, row, strict=True)), **self.shapes}

    def with_values(self, **values: float) -> Self:
        RULES[self.name].check(values)
        fixed = np.array([name in values for name in self.features])
        given = [values.get(name, 0.0) for name in self.features]
        free = np.outer(~fixed, ~fixed)
        return replace(
            self,
            coefficients=np.where(fixed, given, self.coefficients),
            covariance=None if self.covariance is None else self.covariance * free,
            shapes={name: values.get(name, value) for name, value in self.shapes.items()},
            leeway=None if self.leeway is None else self.leeway * ~fixed,
        )

    def certain(self) -> Self:
        return replace(self, covariance=None, leeway=None)

    def drawn(self, noise: Noise, row: int) -> np.ndarray:
        """A row's coefficients for each lane, drawn from their errors if the rule has any."""
        values = np.repeat(self.coefficients[row][:, None], noise.width, axis=1)
        if self.covariance is not None:
            variances, axes = np.linalg.eigh(self.covariance[row])
            draws = noise.normal("coefficients", row, len(variances))
            # Summed term by term, since a matrix product may round differently at another width.
            for axis, draw in zip((axes * np.sqrt(variances.clip(0))).T, draws, strict=True):
                values += axis[:, None] * draw
        if self.leeway is not None:
            values += self.leeway[:, None] * (noise.normal("leeway", row, 1) / 1.96).clip(-1, 1)
        return values.astype(np.float32)

    def effective_field(
        self, spin: np.ndarray, k: np.ndarray, u: np.ndarray, step: int = 0
    ) -> np.ndarray:
        """H for each row."""
        return design(self.features, spin, k, u, self.shapes) @ self.coefficients[self.row(step)]

    def probability(
        self, spin: np.ndarray, k: np.ndarray, u: np.ndarray, step: int = 0
    ) -> np.ndarray:
        """Eq. 3: P(s' = +1) = σ(H)."""
        return 0.5 + 0.5 * np.tanh(self.effective_field(spin, k, u, step) / 2)

    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        return prepare_heat_bath(self, world, who)


@dataclass(frozen=True, eq=False)
class HeatBathKind(RuleKind):
    """A heat-bath rule before it has coefficients."""

    features: Mapping[str, Feature] = field(default_factory=dict)


def _constant(name: str, features: Mapping[str, Feature], /, **values: float) -> HeatBath:
    row = [values.pop(coefficient) for coefficient in features]
    return HeatBath(name, features, np.array([row], float), shapes=values)


def heat_bath_rule(name: str, features: Mapping[str, Feature], summary: str = "") -> HeatBathKind:
    """Register a heat-bath rule by its features. It can then be fitted and simulated by name."""
    if not features or not all(isinstance(term, Feature) for term in features.values()):
        raise SwaysimError(f"Rule {name} needs terms such as Feature(lambda s, k: s), by name.")
    return _register(name, features, summary, "user")


def _register(name: str, features: Mapping[str, Feature], summary: str, owner: str) -> HeatBathKind:
    parameters = dict.fromkeys(features, Parameter())
    parameters |= {term.shape: Parameter(low=1e-6) for term in features.values() if term.shape}
    build = partial(_constant, name, features)
    kind = HeatBathKind(name, summary, parameters, build, fitted=True, features=features)
    RULES.add(name, kind, owner)
    return kind


# Named functions, not lambdas, so that a rule can be sent to another process.
def _one(s: np.ndarray, k: np.ndarray) -> float:
    return 1.0


def _spin(s: np.ndarray, k: np.ndarray) -> np.ndarray:
    return s


def _positive(s: np.ndarray, k: np.ndarray) -> np.ndarray:
    return s > 0


def _negative(s: np.ndarray, k: np.ndarray) -> np.ndarray:
    return s < 0


def _spin_by_degree(s: np.ndarray, k: np.ndarray) -> np.ndarray:
    return s * np.log1p(k)


def _spin_saturating(s: np.ndarray, k: np.ndarray, k0: float) -> np.ndarray:
    return s * k / (k + k0)


BIAS = Feature(_one)
INFLUENCE = Feature(_one, times_u=True)
PERSISTENCE = Feature(_spin)
DEGREE_PERSISTENCE = Feature(_spin_by_degree)

_BUILT_IN = {
    "M0": ("No influence: H = h + λs", {"h": BIAS, "lambda": PERSISTENCE}),
    "M1": ("Social influence: H = h + βu", {"h": BIAS, "beta": INFLUENCE}),
    "M2": (
        "Asymmetric response: H = h± + β±u, by current spin",
        {
            "h_plus": Feature(_positive),
            "h_minus": Feature(_negative),
            "beta_plus": Feature(_positive, times_u=True),
            "beta_minus": Feature(_negative, times_u=True),
        },
    ),
    "M3": ("Persistence: H = h + βu + λs", {"h": BIAS, "beta": INFLUENCE, "lambda": PERSISTENCE}),
    "M4": (
        "Persistence by degree: H = h + βu + λ_k s ln(1 + k)",
        {"h": BIAS, "beta": INFLUENCE, "lambda_k": DEGREE_PERSISTENCE},
    ),
    "M5": (
        "Both persistences: H = h + βu + λs + λ_k s ln(1 + k)",
        {"h": BIAS, "beta": INFLUENCE, "lambda": PERSISTENCE, "lambda_k": DEGREE_PERSISTENCE},
    ),
    "saturating": (
        "Saturating persistence: H = h + βu + λ_k s k / (k + k0)",
        {
            "h": BIAS,
            "beta": INFLUENCE,
            "lambda_k": Feature(_spin_saturating, shape="k0"),
        },
    ),
}
for _name, (_summary, _features) in _BUILT_IN.items():
    _register(_name, _features, _summary, "swaysim")
