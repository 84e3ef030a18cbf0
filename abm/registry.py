"""Things that scenario files can name: built in, from installed packages or from a user's file."""

import importlib.util
import sys
from functools import cache
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path

from swaysim.abm.errors import SwaysimError, suggest

PLUGIN_FILES: list[Path] = []  # those loaded so far, which worker processes must load too


class Registry[Entry](dict[str, Entry]):
    """Entries by name. A lookup ignores letter case, and suggests the nearest name if it fails."""

    def __init__(self, noun: str) -> None:
        super().__init__()
        self.noun = noun
        self.modules: dict[str, str] = {}  # who defined each name, in lower case

    def add(self, name: str, entry: Entry, module: str = "swaysim") -> Entry:
        """Register an entry. Only the module that defined a name can define it again."""
        if self.modules.setdefault(name.lower(), module) != module:
            raise SwaysimError(f"There is already a {self.noun} called '{name}'.")
        self[name] = entry
        return entry

    def __missing__(self, name: str) -> Entry:
        if str(name).lower() not in self.modules:
            load_installed_plugins()
        for known, entry in self.items():
            if known.lower() == str(name).lower():
                return entry
        raise SwaysimError(f"There is no {self.noun} called '{name}'. {suggest(name, self)}")


@cache
def load_installed_plugins() -> None:
    """Import the modules that installed packages list under the entry point group `swaysim`."""
    for entry_point in entry_points(group="swaysim"):
        entry_point.load()


def load_plugin(file: str | PathLike[str]) -> None:
    """Run a Python file that registers rules, interventions or metrics."""
    path = Path(file).resolve()
    if path in PLUGIN_FILES:
        return
    spec = importlib.util.spec_from_file_location(f"swaysim_plugin_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise SwaysimError(f"There is no Python file at '{file}'.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    PLUGIN_FILES.append(path)
