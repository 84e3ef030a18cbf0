"""What every rule provides, and the registry that names them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.registry import Registry
lazy from swaysim.abm.engine.world import World

# What an intervention can act on: whom users hear, a push on their opinions, or how much they heed.
Lever = Literal["network", "field", "coupling"]
ALL_LEVERS: frozenset[Lever] = frozenset({"network", "field", "coupling"})


class Rule(ABC):
    """How opinions move in one step. A rule is immutable and holds no simulation state."""

    name: str

    @property
    def levers(self) -> frozenset[Lever]:
        """What interventions can act on. Pairing the rule with any other is refused."""
        return ALL_LEVERS

    @abstractmethod
    def values(self, step: int = 0) -> dict[str, float]:
        """The parameters in force at a step."""

    @abstractmethod
    def with_values(self, **values: float) -> Self:
        """A copy in which these parameters hold at every step, with no uncertainty."""

    def certain(self) -> Self:
        """A copy that uses the estimates as they are, and draws nothing from their errors."""
        return self

    @abstractmethod
    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        """Read the world, and return a function that writes the next opinions of `who`.

        All rules read before any writes, so the update is synchronous where groups differ.
        """


@dataclass(frozen=True)
class Parameter:
    """A rule's parameter: its range, and its default if it has one."""

    default: float | None = None
    low: float = -1e6
    high: float = 1e6


@dataclass(frozen=True, eq=False)
class RuleKind:
    """A rule by name, before it has values. Calling it with values gives a `Rule`.

    Attributes:
        name: What scenario files call it.
        summary: One line for the docs and the app.
        parameters: What can be set.
        build: Makes the rule from a value for each parameter. None if only a fit can.
        fitted: Whether it can be fitted from data.
    """

    name: str
    summary: str
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    build: Callable[..., Rule] | None = None
    fitted: bool = False

    def check(self, values: Mapping[str, float]) -> None:
        """Refuse an unknown parameter, or a value out of range."""
        for name, value in values.items():
            if name not in self.parameters:
                hint = suggest(name, self.parameters)
                raise SwaysimError(f"Rule {self.name} has no parameter '{name}'. {hint}")
            low, high = self.parameters[name].low, self.parameters[name].high
            if not (math.isfinite(value) and low <= value <= high):
                raise SwaysimError(f"{name} must lie between {low:g} and {high:g}, not {value:g}.")

    def missing(self, values: Mapping[str, float]) -> list[str]:
        """The parameters that have neither a value nor a default."""
        needed = (name for name, parameter in self.parameters.items() if parameter.default is None)
        return [name for name in needed if name not in values]

    def __call__(self, **values: float) -> Rule:
        # `lambda` is a Python keyword, so `lambda_` stands for it.
        values = {name.removesuffix("_"): value for name, value in values.items()}
        self.check(values)
        if self.build is None:
            raise SwaysimError(f"Rule {self.name} comes from data: take it from a fit.")
        if missing := self.missing(values):
            raise SwaysimError(f"Rule {self.name} needs a value for {', '.join(missing)}.")
        defaults = {name: parameter.default for name, parameter in self.parameters.items()}
        return self.build(**(defaults | values))


RULES: Registry[RuleKind] = Registry("rule")


def make_rule(name: str, /, **values: float) -> Rule:
    """A registered rule with these values, such as `make_rule("M1", h=0, beta=2.5)`."""
    return RULES[name](**values)
