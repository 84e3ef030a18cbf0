"""The `dataset` key: a folder, a synthetic preset, or a NetworkX generator."""

import math
from collections.abc import Callable
from functools import lru_cache
from inspect import signature
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, PlainSerializer, PlainValidator, ValidationInfo, model_validator
lazy import networkx

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.limits import check_limit
from swaysim.calibration.synthetic.recipes import make_recipe
from swaysim.scenarios.rule_choice import described
from swaysim.scenarios.values import Count, Share, Value, beside_file
lazy from swaysim.abm.data.dataset import Dataset
lazy from swaysim.abm.data.exchange import from_networkx
lazy from swaysim.abm.data.storage import as_dataset
lazy from swaysim.calibration.synthetic.presets import synth

GRAPH_STEPS = 50  # how long a run on a single graph lasts, unless `steps` says otherwise

# How much work a generator does, from its whole-number arguments, by a word in its name.
_GROWTH: dict[tuple[str, ...], Callable[[list[int]], float]] = {
    ("hypercube", "binomial_tree", "mycielski", "dorogovtsev", "trees"): lambda n: (
        3.0 ** min(max(n), 99)
    ),
    ("balanced_tree", "kneser"): lambda n: (
        max(n) ** float(min(min(n), 30)) * 2.0 ** min(max(n), 99) ** 0.5
    ),
    ("fast_gnp", "gnm", "random_geometric"): max,
    ("complete", "erdos", "gnp", "binomial", "turan", "waxman", "barbell", "lollipop", "paley"): (
        lambda n: sum(n) ** 2 / 2
    ),
    ("block", "partition"): sum,
}


class Preset(Value):
    """Synthetic data, made on the fly. Other keys are settings of `synth`, such as `users`."""

    model_config = ConfigDict(extra="allow")

    preset: str
    """`climate`, `frozen` or `bistable`."""

    @model_validator(mode="after")
    def _valid(self) -> Self:
        make_recipe(self.preset, **(self.model_extra or {}))
        return self

    def build(self) -> Dataset:
        """Generate the dataset."""
        return synth(self.preset, **(self.model_extra or {})).dataset


class Graph(Value):
    """A NetworkX generator, with random first opinions. Other keys are its arguments."""

    model_config = ConfigDict(extra="allow")

    graph: str
    """The generator's name, such as `barabasi_albert` or `complete`."""
    positive: Share = 0.5
    """The share of users who start on the positive side."""
    opinions: Literal["spins", "uniform"] = "spins"
    """Whether |x| starts at 1, or uniform between 0 and 1."""
    seed: Count = 0
    """Fixes the graph and the first opinions."""

    def _call(self) -> tuple[Callable[..., Any], dict[str, Any]]:
        known = {
            name.removesuffix("_graph"): function
            for name, function in vars(networkx.generators).items()
            if callable(function) and not name.startswith("_")
        }
        name, arguments = self.graph.removesuffix("_graph"), dict(self.model_extra or {})
        if name not in known:
            raise SwaysimError(f"NetworkX has no generator '{name}'. {suggest(name, known)}")
        parameters = signature(known[name]).parameters
        for key in arguments:
            if key not in parameters:
                hint = suggest(key, [*parameters, *type(self).model_fields])
                raise SwaysimError(f"Generator {name} has no argument '{key}'. {hint}")
        return known[name], arguments | ({"seed": self.seed} if "seed" in parameters else {})

    @model_validator(mode="after")
    def _valid(self) -> Self:
        self._call()
        arrays = [np.asarray(value) for value in (self.model_extra or {}).values()]
        if any(a.dtype.kind not in "bif" or not np.isfinite(a).all() for a in arrays):
            raise ValueError(
                "a generator's arguments must be numbers, or lists of numbers, all finite"
            )
        sizes = [abs(int(n)) for a in arrays if a.dtype.kind == "i" for n in a.flat if n] or [1]
        rules = (size for words, size in _GROWTH.items() if any(w in self.graph for w in words))
        check_limit("generated ties", next(rules, math.prod)(sizes), "Ask for a smaller graph.")
        return self

    def build(self) -> Dataset:
        """Generate the graph, as a dataset of one step."""
        generator, arguments = self._call()
        try:
            graph = generator(**arguments)
        except (networkx.NetworkXException, TypeError, ValueError) as error:
            raise SwaysimError(f"Generator {self.graph} refused its arguments: {error}") from None
        if not isinstance(graph, networkx.Graph):
            raise SwaysimError(f"Generator {self.graph} does not give one graph.")
        rng, users = np.random.default_rng(self.seed), len(graph)
        spins = np.where(rng.permutation(users) < round(self.positive * users), 1.0, -1.0)
        x = spins * (1 - rng.random(users) if self.opinions == "uniform" else 1)
        return from_networkx(graph, x, synthetic=True)


def _source(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str) or hasattr(value, "__fspath__"):
        return beside_file(value, info)
    if isinstance(value, dict):
        if not value.keys() & {"preset", "graph"}:
            raise ValueError("a table here needs the key 'preset' or 'graph'")
        return (Graph if "graph" in value else Preset).model_validate(value)
    if isinstance(value, Preset | Graph) or hasattr(value, "timeline") or hasattr(value, "adj"):
        return value
    raise ValueError(f"must be a folder, or a table with 'preset' or 'graph', not {value!r}")


Source = Annotated[
    Any,
    PlainValidator(_source, json_schema_input_type=str | Preset | Graph),
    PlainSerializer(described),
]


@lru_cache(maxsize=2)
def _generated(kind: type[Preset | Graph], settings: str) -> Dataset:
    return kind.model_validate_json(settings).build()


def open_source(source: Any) -> Dataset:
    """The dataset that a `dataset` key stands for. The last generated ones are kept."""
    if isinstance(source, Preset | Graph):
        return _generated(type(source), source.model_dump_json())
    if hasattr(source, "adj"):
        return from_networkx(source)
    return as_dataset(source)


def is_single_graph(dataset: Dataset) -> bool:
    """Whether a dataset is one graph with first opinions, and no record of what came next."""
    return dataset.n_steps == 1 and dataset.provenance.get("source") == "graph"
