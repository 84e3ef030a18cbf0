"""Rules that users write in plain NumPy, or as a Mesa agent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import getdoc, signature
from typing import Any

import numpy as np

from swaysim.abm.engine.words import to_mask
from swaysim.abm.errors import SwaysimError
from swaysim.abm.rules.base import RULES, Lever, Parameter, RuleKind
from swaysim.abm.rules.classics import ConstantRule
lazy from swaysim.abm.agents.population import Population
lazy from swaysim.abm.engine.world import World


@dataclass(frozen=True, eq=False)
class NumpyRule(ConstantRule):
    """A function from a `View` and parameters to the next x, users × replicates."""

    function: Callable[..., np.ndarray]

    @property
    def levers(self) -> frozenset[Lever]:
        return frozenset({"network"})

    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        declared = signature(self.function).parameters
        values = {
            name: int(value) if type(declared[name].default) is int and value % 1 == 0 else value
            for name, value in self.parameters.items()
        }
        x = self.function(world.view(), **values)
        if np.shape(x) != (world.n_users, world.replicates):
            raise SwaysimError(f"Rule {self.name} must return the next x, shaped like `view.x`.")
        return lambda: world.set_x(x, to_mask(who, world.replicates))


@dataclass(frozen=True, eq=False)
class AgentRule(ConstantRule):
    """A subclass of `User` with its own `step()`."""

    agent_type: type

    @property
    def levers(self) -> frozenset[Lever]:
        return frozenset({"network"})

    def prepare(self, world: World, who: np.ndarray) -> Callable[[], None]:
        writes = []
        for lane in range(world.replicates):
            if lane not in world.populations:
                world.populations[lane] = Population(world, lane)
            writes.append(world.populations[lane].step_agents(self.agent_type, who))

        def write_all() -> None:
            for write in writes:
                write()

        return write_all


def _build(kind: type, name: str, source: Any, /, **values: float) -> ConstantRule:
    return kind(name, values, source)


def _register(kind: type, source: Any, parameters: dict[str, Parameter]) -> None:
    name, summary = source.__name__, (getdoc(source) or "").partition("\n")[0]
    entry = RuleKind(name, summary, parameters, partial(_build, kind, name, source))
    RULES.add(name, entry, source.__module__)


def numpy_rule[Source: Callable[..., Any]](function: Source) -> Source:
    """Register `function(view, **parameters) -> next x` as a rule, under the function's name."""
    _, *arguments = signature(function).parameters.values()
    defaults = {a.name: None if a.default is a.empty else a.default for a in arguments}
    _register(NumpyRule, function, {name: Parameter(value) for name, value in defaults.items()})
    return function


def agent_rule[Source: Callable[..., Any]](agent_type: Source) -> Source:
    """Register a subclass of `User` as a rule, under the class's name.

    Its `step()` reads the current state and sets `self.x` or `self.spin`. All agents' changes take
    effect together.
    """
    _register(AgentRule, agent_type, {})
    return agent_type
