"""The Mesa model."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import mesa
import numpy as np

from swaysim.abm.agents.population import Population
from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.following import default_rate
from swaysim.abm.data.storage import as_dataset
from swaysim.abm.engine.world import Intervening, World
from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location
from swaysim.abm.metrics import CORE, measure
from swaysim.abm.rules.base import Rule, make_rule


def _report(name: str, model: OpinionModel) -> float:
    return model.measure(name)


class OpinionModel(Population):
    """Users on a temporal network, moved by a rule. Each `step()` goes one step of the data on.

    Args:
        dataset: A dataset, or its folder.
        rule: A rule such as `fit.rule("M4")`, or a rule's name with its values as keywords.
        interventions: Applied in this order.
        rng: The seed. The run equals that seed's replicate in any ensemble.
        replicate: Which replicate it is.
        n_steps: How many steps to cover, the first included. By default, the dataset's.
        follow_rate: The chance a step that a converted user's ties follow. 0 keeps recorded ties.
            By default as in a scenario: they follow on data from a log.
        metrics: What `datacollector` records at each step.
        **kwargs: The rule's parameters, or changes to them. `mesa.batch_run` can sweep these.
    """

    def __init__(
        self,
        dataset: Dataset | Location,
        rule: Rule | str = "M4",
        *,
        interventions: Sequence[Intervening] = (),
        rng: Any = None,
        replicate: int = 0,
        n_steps: int | None = None,
        follow_rate: float | None = None,
        metrics: Sequence[str] = CORE,
        **kwargs: float,  # SolaraViz accepts no other name
    ) -> None:
        kwargs.pop("scenario", None)  # SolaraViz hands in an object of its own on a reset
        values = {name.removesuffix("_"): value for name, value in kwargs.items()}
        rule = make_rule(rule, **values) if isinstance(rule, str) else rule.with_values(**values)
        seed = int(rng if isinstance(rng, Integral) else np.random.default_rng(rng).integers(2**31))
        self.dataset = as_dataset(dataset)
        self.n_steps = n_steps or self.dataset.n_steps
        if not all(hasattr(each, "attach") for each in interventions):
            raise SwaysimError("interventions must be a list, such as [swaysim.Shock(...)].")
        for each in interventions:
            if hasattr(each, "check"):
                each.check(interventions, [rule], self.dataset, self.n_steps)
        world = World(
            self.dataset,
            rule,
            seed,
            first=replicate,
            interventions=interventions,
            follow_rate=default_rate(self.dataset) if follow_rate is None else follow_rate,
        )
        super().__init__(world)
        world.populations[0] = self
        self.running = self.n_steps > 1
        self.datacollector = mesa.DataCollector({name: partial(_report, name) for name in metrics})
        self.datacollector.collect(self)

    def step(self) -> None:
        """Update everyone at once, then let users arrive and leave, and measure."""
        self.world.advance()
        self.datacollector.collect(self)
        self.running = self.world.step < self.n_steps - 1

    def measure(self, name: str) -> float:
        """A metric's value now, over the humans who are present."""
        return float(measure(self.view, [name])[name][0])

    @property
    def magnetization(self) -> float:
        """The mean spin."""
        return self.measure("magnetization")

    @property
    def spins(self) -> np.ndarray:
        """Everyone's spin by row, and 0 for users who are absent."""
        return self.view.spin[:, 0] * self.here

    @property
    def x(self) -> np.ndarray:
        """Everyone's x by row, and NaN for users who are absent."""
        return np.where(self.here, self.view.x[:, 0], np.nan)
