"""What stands for a swept value in `cells.csv` and `sweep.json`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike, fspath
from typing import Any

import numpy as np

from swaysim.abm.rules.base import Rule
from swaysim.scenarios.files import as_table
from swaysim.scenarios.sweeps.hashing import digest

Label = str | int | float | bool


def plain(value: Any) -> Any:
    """A value as JSON. A dataset, fit or rule is named by a hash of what it holds."""
    value = as_table(value)
    if isinstance(value, dict):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, list):
        return [plain(part) for part in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "timeline"):
        return f"dataset {value.hash[:12]}"
    if hasattr(value, "dataset_hash"):
        checks = value.checks and value.checks.to_json()  # as they are stored, without tables
        return f"fit {digest([value.dataset_hash, value.models, checks])[:12]}"
    if isinstance(value, Rule):
        values = (f"{name}={number:.4g}" for name, number in value.values().items())
        return " ".join([value.name, *values, digest(value)[:12]])
    return value


def label(value: Any) -> Label:
    """A value as it is, if a table's cell can hold it, and else as text."""
    value = plain(value)
    return value if isinstance(value, Label) else json.dumps(value, ensure_ascii=False, default=str)


def cell_name(values: Mapping[str, Label]) -> str:
    """The same text for the same values, whatever their order, and for 2 as for 2.0."""
    whole = {key: int(v) for key, v in values.items() if isinstance(v, float) and v.is_integer()}
    return json.dumps({**values, **whole}, sort_keys=True)


def numeric(labels: Iterable[object]) -> bool:
    """Whether labels are all numbers."""
    return all(type(name) in (int, float) for name in labels)


def shown(name: Any, room: int = 40) -> str:
    """A label in a sentence or on an axis. Text longer than `room` loses its middle."""
    if isinstance(name, float):
        return f"{name:,.0f}" if abs(name) >= 1000 else f"{name:.4g}"
    text = str(name).lower() if isinstance(name, bool) else str(name)
    return text if len(text) <= room else f"{text[: room // 2 - 1]}…{text[-room // 2 :]}"


def setting(values: Mapping[str, Any]) -> str:
    """Such as `bots.share = 0.1, rule.beta = 2`."""
    return ", ".join(f"{key} = {shown(value)}" for key, value in values.items())


def ordinal(listed: Sequence[object], labels: Sequence[object]) -> np.ndarray:
    """Numbers as they are, and other labels by their place in the list."""
    if numeric(listed):
        return np.array(labels, float)
    places = {str(name): place for place, name in enumerate(listed)}
    return np.array([places[str(name)] for name in labels], float)
