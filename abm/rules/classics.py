"""Classic synchronous rules, as baselines on the same network and engine."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from swaysim.abm.rules.base import RULES, Lever, Parameter, Rule, RuleKind
from swaysim.abm.rules.heat_bath import INFLUENCE, PERSISTENCE, HeatBath
lazy from swaysim.abm.engine.opinions import prepare_averaging
lazy from swaysim.abm.engine.spins import prepare_heat_bath
lazy from swaysim.abm.engine.world import World


@dataclass(frozen=True, eq=False)
class ConstantRule(Rule):
    """A registered rule whose parameters are plain numbers that hold at every step."""

    name: str
    parameters: Mapping[str, float]

    def values(self, step: int = 0) -> dict[str, float]:
        return dict(self.parameters)

    def with_values(self, **values: float) -> Self:
        RULES[self.name].check(values)
        return replace(self, parameters={**self.parameters, **values})


class Copying(ConstantRule):
    """The voter model and majority: P(s' = +1) = (1 + βu + λs) / 2, limited to [0, 1]."""

    @property
    def levers(self) -> frozenset[Lever]:
        return frozenset({"network"})

    @cached_property
    def _terms(self) -> HeatBath:
        # Under majority, any |u| above rounding error outweighs the user's own spin.
        terms = [1e6, 1.0] if self.name == "majority" else [1 - self.parameters.get("noise", 0), 0]
        features = {"beta": INFLUENCE, "lambda": PERSISTENCE}
        return HeatBath(self.name, features, np.array([terms], float))

    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        return prepare_heat_bath(self._terms, world, who, linear=True)


class Averaging(ConstantRule):
    """x' = x + γ · n / (n + inertia) · (neighbours' mean − x) + κ (x₀ − x)."""

    def terms(self) -> tuple[float, float, float, float]:
        """γ, inertia, κ, and the distance within which neighbours count."""
        if self.name == "hegselmann_krause":
            return 1, 1, 0, self.parameters["confidence"]
        if self.name == "friedkin_johnsen":
            return 1 - self.parameters["stubbornness"], 0, self.parameters["stubbornness"], math.inf
        return 1 - self.parameters["self_weight"], 0, 0, math.inf

    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        return prepare_averaging(self, world, who)


def _build(kind: type[Copying | Averaging], name: str, /, **values: float) -> Rule:
    return kind(name, values)


def _classic(kind: type[Copying | Averaging], name: str, summary: str, **given: Parameter) -> None:
    RULES.add(name, RuleKind(name, summary, given, partial(_build, kind, name)))


_classic(Copying, "voter", "Copies one neighbour, picked by tie weight")
_classic(
    Copying,
    "noisy_voter",
    "Tosses a coin with probability `noise`, and else copies one neighbour",
    noise=Parameter(0.01, 0, 1),
)
_classic(Copying, "majority", "Takes the sign of u, and keeps its spin in a tie")
_classic(
    Averaging,
    "degroot",
    "x' = self_weight · x + (1 − self_weight) · neighbours' mean x",
    self_weight=Parameter(0.5, 0, 1),
)
_classic(
    Averaging,
    "friedkin_johnsen",
    "x' = stubbornness · first x + (1 − stubbornness) · neighbours' mean x",
    stubbornness=Parameter(0.5, 0, 1),
)
_classic(
    Averaging,
    "hegselmann_krause",
    "x' = the plain mean of x and of the neighbours within `confidence` of it",
    confidence=Parameter(1.0, 0),
)
