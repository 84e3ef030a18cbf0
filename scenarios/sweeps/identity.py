"""Telling whether two values are the same, from one day and one process to the next."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from functools import partial
from inspect import unwrap
from os import PathLike, fspath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from swaysim.abm.rules.base import Rule
from swaysim.scenarios.files import as_table

Label = str | int | float | bool
_CONSTANT = Label | tuple | list | dict | set | frozenset | np.ndarray | np.generic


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
        return f"fit {digest([value.dataset_hash, value.models, value.checks])[:12]}"
    if isinstance(value, Rule):
        values = (f"{name}={number:.4g}" for name, number in value.values().items())
        return " ".join([value.name, *values, digest(value)[:12]])
    return value


def label(value: Any) -> Label:
    """What stands for a swept value in `cells.csv`."""
    value = plain(value)
    return value if isinstance(value, Label) else json.dumps(value, ensure_ascii=False, default=str)


def cell_name(values: Mapping[str, Label]) -> str:
    """The same text for the same values, whatever their order, and for 2 as for 2.0."""
    whole = {key: int(v) for key, v in values.items() if isinstance(v, float) and v.is_integer()}
    return json.dumps({**values, **whole}, sort_keys=True)


def digest(value: Any) -> str:
    """A hash of the numbers in a value, and of the user's own code that it holds."""
    return xxh3_64_hexdigest(repr(_content(value, ())).encode())


def _content(value: Any, within: tuple[Any, ...]) -> Any:
    """Nested lists of numbers and text. `within` holds the functions that led here."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Label | bytes | None):
        return value
    if isinstance(value, FunctionType | type):
        if value.__module__.startswith("swaysim.") or value in within:
            return value.__name__
        return _content(_code(value), (*within, value))
    if isinstance(value, CodeType):
        parts: Any = value.co_code, value.co_consts, value.co_names
    elif isinstance(value, partial):
        parts = value.func, value.args
    elif is_dataclass(value):
        parts = [getattr(value, each.name) for each in fields(value) if each.name != "tables"]
    elif isinstance(value, Mapping):
        parts = value.items()
    elif isinstance(value, set | frozenset):
        return sorted(repr(_content(part, within)) for part in value)
    elif isinstance(value, list | tuple):
        parts = value
    else:
        return type(value).__name__
    return [_content(part, within) for part in parts]


def _code(owner: FunctionType | type) -> list[Any]:
    """A class or function, with the constants that it reads and what it uses of its own module."""
    if isinstance(owner, type):
        own = [each.default for each in getattr(owner, "model_fields", {}).values()]
        parts = vars(owner).items()
        used = [part for name, part in parts if name[:2] != "__" or isinstance(part, FunctionType)]
        used += owner.__bases__
    else:
        own = [owner.__code__, owner.__defaults__, owner.__kwdefaults__]
        used = [owner.__globals__.get(name) for name in _names(owner.__code__)]
        used += [cell.cell_contents for cell in owner.__closure__ or ()]
    for part in used:
        if isinstance(part, _CONSTANT):
            own.append(part)
        elif not isinstance(part, ModuleType):
            # The function inside a property, a static method, a cache or a compiled function.
            part = unwrap(getattr(part, "fget", part))
            if getattr(part, "__module__", None) == owner.__module__:
                own.append(part)
    return own


def _names(code: CodeType) -> list[str]:
    """The names that code reads, also in its lambdas and comprehensions."""
    inner = (part for part in code.co_consts if isinstance(part, CodeType))
    return [*code.co_names, *(name for part in inner for name in _names(part))]
