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
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.files.folders import checksum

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

    def digest(self, value: Any, module: str = "") -> str:
        """The hash of one value. The package of `module` counts as own, even if it is installed."""
        self._package = module.partition(".")[0]
        self._seen: dict[int, tuple[int, Any]] = {}  # held, so that no id is used twice
        return xxh3_64_hexdigest(repr(self._content(value)).encode())

    def _content(self, value: Any) -> Any:
        """A value as nested lists of numbers and text."""
        if isinstance(value, np.ndarray | np.generic):
            return self._content(value.tolist()) if value.dtype == object else value.tolist()
        if isinstance(value, str | int | float | bytes | None):
            return value
        if isinstance(value, set | frozenset):
            return sorted(repr(self._content(part)) for part in sorted(value, key=str))
        if isinstance(value, list | tuple):
            return list(map(self._content, value))
        if isinstance(value, CodeType):
            return self._content([value.co_code, value.co_consts, value.co_names])
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        is_code = isinstance(value, FunctionType | type | ModuleType)
        return self._content(self._definition(value) if is_code else _state(value))

    def _definition(self, value: FunctionType | type | ModuleType) -> Any:
        """All that makes up own code. Of any other, the name, or the function that it wraps."""
        home = _home(value)
        if not self._is_own(home):
            return vars(value).get("__wrapped__", value.__name__)
        self.own.add(home)
        if isinstance(value, FunctionType):
            return value.__code__, value.__defaults__, value.__kwdefaults__, self._used_by(value)
        if isinstance(value, ModuleType):
            _load_lazy(vars(value), list(vars(value)))
        # A package's parts count only where code names them, since any may be imported later.
        members = [
            (name, member)
            for name, member in sorted(vars(value).items())
            if (name[:2] != "__" or isinstance(member, FunctionType))
            and member is not sys.modules.get(f"{value.__name__}.{name}", ...)
        ]
        if isinstance(value, ModuleType):
            return members
        defaults = [each.default for each in getattr(value, "model_fields", {}).values()]
        return members, defaults, value.__bases__

    def _used_by(self, function: FunctionType) -> list[Any]:
        """The globals, enclosed values and modules that a function names."""
        codes = list(_nested(function.__code__))
        imported = [module for code in codes for module in _imports(code, function.__globals__)]
        names = [name for code in codes for name in code.co_names]
        _load_lazy(function.__globals__, names)
        used = [function.__globals__.get(name) for name in names]
        used += [cell.cell_contents for cell in function.__closure__ or ()]
        used += imported
        for module in used:  # this goes on into what it appends, as in package.part.function
            if isinstance(module, ModuleType) and self._is_own(module.__name__):
                inner = list(_parts(module, names))
                used += inner
                if module in imported:
                    imported += inner
                    self.imports[module.__name__] = module
        return used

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


def _load_lazy(namespace: dict[str, Any], names: list[str]) -> None:
    """Carry out the lazy imports of these names, which can be neither hashed nor pickled."""
    for name in names:
        if type(value := namespace.get(name)) is LazyImportType:
            with suppress(ImportError):  # the cells that need it will say so
                namespace[name] = value.resolve()


def _parts(package: ModuleType, names: list[str]) -> Iterator[ModuleType]:
    """The package's modules of these names."""
    for name in names:
        with suppress(ImportError):
            getattr(package, name, None)  # `lazy import package.part` waits for this
        if part := sys.modules.get(f"{package.__name__}.{name}"):
            yield part


def _state(value: Any) -> Any:
    """What an object holds: as a rule, what pickle would keep of it."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, property | cached_property):
        return value.fget if isinstance(value, property) else value.func
    if isinstance(value, Dataset):
        return value.hash
    if not isinstance(value, _CHANGES_WITH_USE):
        with suppress(Exception):  # such as a lock, or an open file
            if hasattr(value, "__wrapped__"):
                return value.__wrapped__
            if not isinstance(kept := value.__reduce_ex__(4), str):
                return [_lasting(part, type(value)) for part in kept]
            return kept
    return type(value).__name__


def _lasting(part: Any, kind: type) -> Any:
    """A part of an object's pickle, without what it has only cached."""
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
