"""The `[sweep]` table, checked. This loads no engine."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.limits import check_limit
from swaysim.scenarios.files import PATH_KEYS, as_table, load_scenario
from swaysim.scenarios.scenario import Scenario
from swaysim.scenarios.sources import open_source
from swaysim.scenarios.sweeps.design.axes import Axis, Choices, Range
from swaysim.scenarios.sweeps.design.labels import Label
from swaysim.scenarios.values import Number, Value, Whole, explain

Cell = tuple[Label, ...]  # a label for each axis
# Keys that change no number in a cell's trajectories.
COSMETIC = ("name", "replicates", "sensitivity", "user_trajectories", "sweep")


class Options(Value):
    """The keys of `[sweep]` that are not swept."""

    design: Literal["grid", "latin", "sobol", "search"] = "grid"
    """How cells are chosen."""
    samples: Annotated[Whole, Field(ge=2)] = 128
    """The cells of a Latin hypercube, or Sobol's N, which takes N × (keys + 2) cells."""
    metric: str = "magnetization"
    """The metric whose last value is analysed."""
    arm: str | None = None
    """The arm that is analysed. By default, the first of those that the most keys change."""
    level: Number = 0.0
    """The arm has tipped once its last value is across this level."""
    effect: Number | None = None
    """A search looks for this effect, and not for tipping."""
    tolerance: Annotated[Number, Field(ge=1e-6, le=0.5)] = 0.01
    """A search stops once it knows the dose to within this share of it."""
    folder: str = ""
    """What swept paths are relative to: the scenario file's folder."""

    @model_validator(mode="after")
    def _fit_the_design(self) -> Self:
        needs = {"samples": ("latin", "sobol"), "effect": ("search",), "tolerance": ("search",)}
        for key, designs in needs.items():
            if key in self.model_fields_set and self.design not in designs:
                raise ValueError(f'{key} needs design = "' + '" or "'.join(designs) + '"')
        if self.design == "sobol" and self.samples.bit_count() != 1:
            above = 1 << self.samples.bit_length()
            raise ValueError(f"Sobol's samples must be a power of two, such as {above}")
        if self.effect is not None and (self.effect == 0 or "level" in self.model_fields_set):
            raise ValueError("search for either a level, or an effect other than 0")
        return self


@dataclass(frozen=True, eq=False)
class Spec:
    """What to sweep: a scenario without its `[sweep]` table, the axes and the options."""

    base: Scenario
    axes: tuple[Axis, ...]
    options: Options

    @property
    def keys(self) -> list[str]:
        """The swept keys."""
        return [axis.key for axis in self.axes]

    def sweeps(self, *tables: str) -> bool:
        """Whether one of the scenario's top-level keys is swept, as a whole or in part."""
        return any(key.partition(".")[0] in tables for key in self.keys)

    def named(self, cell: Cell) -> dict[str, Label]:
        """A cell's labels by key."""
        return dict(zip(self.keys, cell, strict=True))

    def source(self, cell: Cell) -> dict[str, Label]:
        """Those of a cell's labels that choose its dataset or its fit."""
        choosing = re.compile(r"dataset(\..*)?|rule(\.fit|\.model)?")
        return {key: name for key, name in self.named(cell).items() if choosing.fullmatch(key)}

    def replicates(self, cell: Cell) -> int:
        """How many replicates a cell has."""
        return int(self.named(cell).get("replicates", self.base.replicates))

    def value(self, axis: Axis, name: Label) -> Any:
        """A fresh copy of the value that a label stands for, with absolute paths."""
        return _located(axis.key, axis.value(name), self.options.folder)

    def scenario(self, labels: Mapping[str, Label]) -> Scenario:
        """The scenario with these values, just as `--set` would give it."""
        axes = sorted(self.axes, key=lambda axis: axis.key.count("."))  # a table before its keys
        changes = {a.key: self.value(a, labels[a.key]) for a in axes if a.key in labels}
        return load_scenario(self.base, changes)

    def trials(self, axis: Axis) -> dict[Label, Scenario]:
        """A valid scenario for each listed value, or for a range's ends."""
        labels = axis.labels if isinstance(axis, Choices) else [axis.labels[0], axis.labels[-1]]
        contexts = [{each.key: each.labels[end] for each in self.axes} for end in (0, -1)]
        found = {name: self._trial(axis, name, [*contexts, {}]) for name in labels}
        first, *others = map(as_table, found.values())
        if others and all(other == first for other in others):
            raise SwaysimError(
                f"In [sweep], all values of {axis.key} give the same scenario. "
                "Does another swept key set the same thing?"
            )
        return found

    def _trial(self, axis: Axis, name: Label, contexts: list[dict[str, Label]]) -> Scenario:
        """A value is refused only if it works with none of these values of the other keys."""
        for context in contexts:
            try:
                return self.scenario(context | {axis.key: name})
            except SwaysimError as error:
                reason = error
        raise SwaysimError(f"In [sweep], {axis.key} = {name!r}: {reason}")


def baseline_of(scenario: Scenario) -> dict[str, Any]:
    """The keys on which the baseline arm depends."""
    others = ("interventions", "arms", *COSMETIC)
    return {key: value for key, value in as_table(scenario).items() if key not in others}


def _located(key: str, value: Any, folder: str) -> Any:
    """A copy of a value in which paths are absolute."""
    value = as_table(value)
    if isinstance(value, dict):
        return {name: _located(name, part, folder) for name, part in value.items()}
    if isinstance(value, list):
        return [_located("", part, folder) for part in value]
    if isinstance(value, str | PathLike) and key.rpartition(".")[2] in PATH_KEYS:
        return str(Path(folder, Path(value).expanduser()).absolute())
    return value.item() if isinstance(value, np.generic) else value


def _flatten(table: Mapping[str, Any], flat: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`bots.share` without quotes is a table in TOML, and in `--set`. It means the same key."""
    for name, value in table.items():
        key = prefix + name.strip("\"'")
        if not isinstance(value, Mapping) or not value:
            flat[key] = value
        elif isinstance(flat.get(key), Mapping):  # `--set` has changed part of a range
            flat[key] = {**flat[key], **value}
        elif value.keys() & {"from", "to"}:
            flat[key] = value
        else:
            _flatten(value, flat, f"{key}.")
    return flat


def _takes_whole(base: Scenario, key: str, table: Mapping[str, Any]) -> bool:
    """Whether a range with whole ends is of whole numbers, as for a count or a step."""
    ends = table.get("from"), table.get("to")
    if not all(isinstance(end, int | float) and float(end).is_integer() for end in ends):
        return False
    if hasattr(base.dataset, "graph") and key.startswith("dataset."):  # its arguments have no types
        return isinstance(getattr(base.dataset, key.removeprefix("dataset."), None), int)

    def valid(value: float) -> bool:
        try:
            load_scenario(base, {key: value})
        except SwaysimError:
            return False
        return True

    low, high = sorted(map(int, ends))  # type: ignore[arg-type]
    return not valid(low + 0.5) and not valid(high - 0.5) and (valid(low) or valid(high))


def _axis(base: Scenario, key: str, given: Any) -> Axis:
    try:
        if isinstance(given, Mapping):
            return Range.of(key, given, _takes_whole(base, key, given))
        if isinstance(given, list | range) or getattr(given, "ndim", 0) > 0:
            check_limit("cells", len(given), "Use fewer values.")
            return Choices.of(key, given)
    except ValidationError as error:
        raise SwaysimError(f"In [sweep], {key}: {explain(error)}") from None
    except (SwaysimError, TypeError) as error:
        raise SwaysimError(f"In [sweep], {key}: {error}") from None
    hint = "" if "." in key or key in Scenario.model_fields else suggest(key, Options.model_fields)
    raise SwaysimError(
        f"In [sweep], {key} needs a list of values, or a range such as "
        f"{{ from = 1, to = 4, points = 7 }}. {hint}".strip()
    )


def _check_design(spec: Spec) -> None:
    keys, design = spec.keys, spec.options.design
    open_ended = [axis.key for axis in spec.axes if isinstance(axis, Range) and not axis.points]
    if not keys:
        raise SwaysimError(
            'The scenario sweeps nothing. Add a table [sweep] with a line such as "rule.beta" = '
            "[1, 2, 3]."
        )
    if design == "grid" and open_ended:
        raise SwaysimError(f"In [sweep], {open_ended[0]} needs points or step for a grid.")
    if design == "search" and len(open_ended) != 1:
        raise SwaysimError(
            "A search needs exactly one range with no points, for the dose, such as "
            '"bots.share" = { from = 0, to = 0.5 }.'
        )
    for key in keys:
        if key.endswith(".share") and (count := key.removesuffix("share") + "count") in keys:
            raise SwaysimError(f"In [sweep], {key} and {count} are the same dose. Keep one.")


def read_spec(scenario: Scenario) -> Spec:
    """Check a scenario's `[sweep]` table."""
    table = _flatten(as_table(scenario.sweep), {})
    given = {key: table.pop(key) for key in Options.model_fields if key in table}
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        raise SwaysimError(f"In [sweep], {explain(error)}") from None
    changes: dict[str, Any] = {"sweep": {}}
    if hasattr(scenario.dataset, "adj"):  # converted once, and not for every cell
        changes["dataset"] = open_source(scenario.dataset)
    base = load_scenario(scenario, changes)
    spec = Spec(base, tuple(_axis(base, key, value) for key, value in table.items()), options)
    _check_design(spec)
    return spec
