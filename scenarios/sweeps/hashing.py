"""Hashes that are the same from one day and one process to the next, also of a user's own code.

Own code is followed from module to module, through all that it names. An installed library is not
followed, and is known by its version and the file that was used.
"""

import dis
import random
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cached_property, partial
from inspect import unwrap
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from swaysim.abm.files.folders import checksum

_SCALAR = str | int | float | bytes | None
_CONSTANT = str | int | float | tuple | list | dict | set | frozenset | np.ndarray | np.generic
_CHANGES_WITH_USE = np.random.Generator | np.random.RandomState | random.Random


def digest(value: Any) -> str:
    """A hash of the numbers in a value, and of the user's own code that it holds."""
    return Hasher().digest(value)


class Hasher:
    """Makes hashes, and notes which modules they have led through.

    Attributes:
        own: The names of the user's own modules.
        imports: Those of them that a function imports as it runs.
        libraries: What tells the versions of each installed module apart, by its name.
    """

    def __init__(self) -> None:
        self.own: set[str] = set()
        self.imports: dict[str, ModuleType] = {}
        self.libraries: dict[str, str] = {}

    def digest(self, value: Any) -> str:
        """The hash of one value."""
        self._package: str | None = None  # of the first code that is met. It may be installed.
        self._seen: dict[int, tuple[int, Any]] = {}  # held, so that no id is used twice
        return xxh3_64_hexdigest(repr(self._content(value)).encode())

    def _content(self, value: Any, in_code: bool = False) -> Any:
        """A value as nested lists of numbers and text. Objects are opened only `in_code`."""
        if isinstance(value, np.ndarray | np.generic):
            return self._content(value.tolist(), in_code) if value.dtype == "O" else value.tolist()
        if isinstance(value, _SCALAR):
            return value
        if isinstance(value, set | frozenset):
            return sorted(repr(self._content(part, in_code)) for part in sorted(value, key=str))
        if isinstance(value, FunctionType | type) and not in_code:
            if value.__module__.startswith("swaysim."):
                return value.__name__
            self._package = self._package or value.__module__.partition(".")[0]
            return self._object(value)
        if isinstance(value, CodeType):
            parts: Any = value.co_code, value.co_consts, value.co_names
        elif isinstance(value, partial):
            parts = value.func, value.args, *value.keywords.items()
        elif isinstance(value, dict if in_code else Mapping):
            parts = value.items()
        elif isinstance(value, list | tuple):
            parts = value
        elif in_code:
            return self._object(value)
        elif is_dataclass(value):
            parts = [getattr(value, each.name) for each in fields(value) if each.name != "tables"]
        else:
            return type(value).__name__
        return [self._content(part, in_code) for part in parts]

    def _object(self, value: Any) -> Any:
        """A function, class, module or instance. One that was met before is only numbered."""
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if not isinstance(value, FunctionType | type | ModuleType):
            return self._content(_state(value), in_code=True)
        if not self._is_own(_home(value)):
            inner = value if isinstance(value, ModuleType) else unwrap(value)
            return value.__name__ if inner is value else self._content(inner, in_code=True)
        self.own.add(_home(value))
        if isinstance(value, ModuleType):
            return self._content(sorted(_members(value).items()), in_code=True)
        if isinstance(value, type):
            given = [each.default for each in getattr(value, "model_fields", {}).values()]
            used = [*_members(value).values(), *value.__bases__]
        else:
            given = [value.__code__, value.__defaults__, value.__kwdefaults__]
            used = self._used_by(value)
        return self._content([*given, *filter(self._counts, used)], in_code=True)

    def _used_by(self, function: FunctionType) -> list[Any]:
        """The globals, enclosed values and modules that a function names."""
        codes = list(_nested(function.__code__))
        imported = [module for code in codes for module in _imports(code, function.__globals__)]
        names = [name for code in codes for name in code.co_names]
        used = [function.__globals__.get(name) for name in names]
        used += [cell.cell_contents for cell in function.__closure__ or ()]
        used += imported
        for module in used:  # this goes on into what it appends, as in package.part.function
            if isinstance(module, ModuleType) and self._is_own(module.__name__):
                inner = [sys.modules.get(f"{module.__name__}.{name}") for name in names]
                used += filter(None, inner)
                if module in imported:
                    imported += filter(None, inner)
                    self.imports[module.__name__] = module
        return used

    def _counts(self, used: Any) -> bool:
        """Whether something that own code uses is a part of its hash."""
        if isinstance(used, ModuleType):
            return self._is_own(used.__name__)
        if isinstance(used, type):
            return not used.__module__.startswith(("swaysim.", "builtins"))
        return isinstance(used, _CONSTANT | FunctionType) or _state(used) is not None

    def _is_own(self, name: str) -> bool:
        """Whether a module is the user's to edit. If it is a library's, its version is noted."""
        package = name.partition(".")[0]
        file = getattr(sys.modules.get(name), "__file__", None)
        if package in ("swaysim", self._package):
            return package != "swaysim"
        if file is None:  # built in, or typed into a notebook
            return package not in sys.stdlib_module_names
        path = Path(file)
        if {"site-packages", "dist-packages"}.isdisjoint(path.parts):
            if path.is_relative_to(sysconfig.get_path("stdlib")):
                return False
            if path.suffix == ".py":
                return True
        if name not in self.libraries:
            version = getattr(sys.modules.get(package), "__version__", "")
            self.libraries[name] = f"{version} {checksum(path) if path.is_file() else ''}"
        return False


def _home(value: FunctionType | type | ModuleType) -> str:
    """The name of the module in which something is written. A wrapper's `__module__` is not it."""
    if isinstance(value, FunctionType):
        return value.__globals__.get("__name__", value.__module__)
    return value.__name__ if isinstance(value, ModuleType) else value.__module__


def _members(owner: type | ModuleType) -> dict[str, Any]:
    """What a class or module defines. A package's parts count only where code names them."""
    return {
        name: member
        for name, member in vars(owner).items()
        if (name[:2] != "__" or isinstance(member, FunctionType))
        and not (isinstance(member, ModuleType) and member.__name__ == f"{owner.__name__}.{name}")
    }


def _state(value: Any) -> Any:
    """The function that an object wraps, or else what pickle would keep of it. Or None."""
    if value is None or isinstance(value, _CHANGES_WITH_USE):
        return None
    if isinstance(value, property | cached_property):
        return value.fget if isinstance(value, property) else value.func
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__module__.startswith("swaysim.") and hasattr(value, "timeline"):
        return value.hash  # a dataset
    with suppress(Exception):  # such as a lock, or an open file
        if hasattr(value, "__wrapped__"):
            return value.__wrapped__
        kept = value.__reduce_ex__(4)
        if isinstance(kept, str):
            return kept
        return [_without_caches(part, type(value)) for part in kept]
    return None


def _without_caches(part: Any, kind: type) -> Any:
    if isinstance(part, dict):
        cached = {key for key in part if type(getattr(kind, str(key), None)) is cached_property}
        return {key: value for key, value in part.items() if key not in cached}
    return list(part) if isinstance(part, Iterator) else part


def _nested(code: CodeType) -> Iterator[CodeType]:
    """Code, and that of its lambdas and comprehensions."""
    yield code
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield from _nested(part)


def _imports(code: CodeType, names: dict[str, Any]) -> Iterator[ModuleType]:
    """What the import statements inside a function give."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, parts, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):  # the cells that need it will say so
                yield __import__(step.argval, names, None, parts.argval, level.argval)
