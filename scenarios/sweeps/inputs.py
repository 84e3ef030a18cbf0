"""What cells need besides their values: datasets, fits, lists of ids and the user's own code.

It is all opened once, and goes to each worker once, so a worker needs none of the user's files.
"""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain
from types import ModuleType
from typing import Any

lazy import cloudpickle

from swaysim.abm.errors import SwaysimError
from swaysim.abm.metrics import METRICS
from swaysim.abm.registry import Registry
from swaysim.abm.rules.base import RULES, Rule
from swaysim.scenarios.files import PATH_KEYS, as_table, load_scenario
from swaysim.scenarios.interventions.base import INTERVENTIONS
from swaysim.scenarios.interventions.selector import Selector
from swaysim.scenarios.scenario import Scenario
from swaysim.scenarios.sources import open_source
from swaysim.scenarios.sweeps.design.labels import plain
from swaysim.scenarios.sweeps.design.spec import COSMETIC, Cell, Spec, baseline_of
from swaysim.scenarios.sweeps.hashing import Hasher, digest
lazy from swaysim.calibration.fits.storage import as_fit
lazy from swaysim.scenarios.interventions.matching import with_ids

_REGISTRIES: dict[str, Registry] = {each.noun: each for each in (RULES, METRICS, INTERVENTIONS)}
File = tuple[str, str]  # one of PATH_KEYS, and the path


@dataclass(frozen=True, eq=False)
class Inputs:
    """A spec with everything that it refers to.

    Attributes:
        spec: What to sweep.
        baseline_axes: The positions of the axes that change the baseline.
        changed_arms: For each key that leaves the baseline alone, the arms that it changes.
        files: What each path holds.
        code: The rules, metrics and interventions that it names and swaysim does not bring, by
            their noun and name.
        own_modules: The names of the user's modules that this code uses.
        imports: Those of them that it imports as it runs.
        hashes: A hash of each swept file and each piece of code, by what to call it.
    """

    spec: Spec
    baseline_axes: tuple[int, ...]
    changed_arms: dict[str, list[str]]
    files: dict[File, Any]
    code: dict[tuple[str, str], Any]
    own_modules: set[str]
    imports: dict[str, ModuleType]
    hashes: dict[str, str]

    def scenario(self, cell: Cell) -> Scenario:
        """A cell's scenario, which refers to no file."""
        scenario = self.spec.scenario(self.spec.named(cell))
        if not self.files:
            return scenario
        return load_scenario(_filled(as_table(scenario), self.files.__getitem__))

    def fingerprint(self) -> dict[str, Any]:
        """The scenario as JSON with hashes in place of paths, so that its folder can be moved."""
        table = _filled(as_table(self.spec.base), self.files.get)
        return plain({key: value for key, value in table.items() if key not in COSMETIC})


def open_inputs(spec: Spec) -> Inputs:
    """Check every swept value, then open each file that a cell needs."""
    leaves, baseline_axes, changed_arms, swept_files = list[tuple[str, Any]](), [], {}, {}
    for position, axis in enumerate(spec.axes):
        baselines, arms = [], []
        for name, scenario in spec.trials(axis).items():
            leaves += _leaves(as_table(scenario))
            if paths := _paths(_leaves(spec.value(axis, name), axis.key.rpartition(".")[2])):
                swept_files[f"what {axis.key} = {name!r} refers to"] = paths
            baselines.append(baseline_of(scenario))
            arms.append(as_table(scenario.treatments))
        if any(baseline != baselines[0] for baseline in baselines):
            baseline_axes.append(position)
        else:
            changed_arms[axis.key] = [
                arm for arm, own in arms[0].items() if any(each.get(arm) != own for each in arms)
            ]
    needed = dict.fromkeys(chain(_paths(leaves), *swept_files.values()))
    files, code, hasher = {file: _open(*file) for file in needed}, _own_code(leaves), Hasher()
    hashes = {
        f"the code of the {noun} '{name}'": hasher.digest(entry, _module_of(noun, name))
        for (noun, name), entry in code.items()
    }
    hashes |= {f"the installed module '{name}'": known for name, known in hasher.libraries.items()}
    hashes |= {what: digest(plain([files[f] for f in own])) for what, own in swept_files.items()}
    return Inputs(
        spec, tuple(baseline_axes), changed_arms, files, code, hasher.own, hasher.imports, hashes
    )


def _leaves(value: Any, key: str = "") -> list[tuple[str, Any]]:
    """Each value in a table, at any depth, with its innermost key."""
    if isinstance(value, dict):
        return [leaf for name, part in value.items() for leaf in _leaves(part, name)]
    if isinstance(value, list):
        return [leaf for part in value for leaf in _leaves(part, key)]
    return [(key, value)]


def _paths(leaves: list[tuple[str, Any]]) -> list[File]:
    return [(key, path) for key, path in leaves if key in PATH_KEYS and type(path) is str]


def _own_code(leaves: list[tuple[str, Any]]) -> dict[tuple[str, str], Any]:
    words = {str(value.name if isinstance(value, Rule) else value).lower() for _, value in leaves}
    return {
        (noun, name): entry
        for noun, registry in _REGISTRIES.items()
        for name, entry in registry.items()
        if name.lower() in words and _module_of(noun, name).partition(".")[0] != "swaysim"
    }


def _module_of(noun: str, name: str) -> str:
    return _REGISTRIES[noun].modules[name.lower()]


def _open(key: str, path: str) -> Any:
    if key == "dataset":
        return open_source(path)
    return as_fit(path) if key == "fit" else with_ids(Selector(file=path)).ids


def _filled(value: Any, find: Callable[[File], Any], key: str = "") -> Any:
    """A scenario's table with each path replaced by what it holds."""
    if isinstance(value, list):
        return [_filled(part, find) for part in value]
    if not isinstance(value, dict):
        return find((key, value)) if key in PATH_KEYS and isinstance(value, str) else value
    table = {name: _filled(part, find, name) for name, part in value.items()}
    if "file" in table:
        table["ids"] = [*table.get("ids", ()), *(table.pop("file") or ())]
    return table


@dataclass(frozen=True)
class _OnDisk:
    """Unpickles as the dataset in a folder, whose memory all local workers then share."""

    path: str
    hash: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.path, self.hash)


def _reopen(path: str, known: str) -> Any:
    dataset = open_source(path)
    if dataset.hash != known:
        raise SwaysimError(f"The dataset '{path}' changed while the sweep was running.")
    return dataset


def pack(inputs: Inputs, shared_disk: bool) -> bytes:
    """The bytes that `unpack` opens in another process."""
    files = {
        (key, path): _OnDisk(path, held.hash) if shared_disk and key == "dataset" else held
        for (key, path), held in inputs.files.items()
    }
    # Own code travels along: its files may be missing there, or edited since they were imported.
    modules = [sys.modules[name] for name in inputs.own_modules & sys.modules.keys()]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        content = cloudpickle.dumps(replace(inputs, files=files), protocol=5)
    except (TypeError, pickle.PicklingError) as error:
        raise SwaysimError(
            f"The scenario cannot be sent to another process: {error}. Use one worker."
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return pickle.dumps((version("swaysim"), content))


def unpack(parcel: bytes) -> Inputs:
    """Open what `pack` made, and register the code in it."""
    theirs, content = pickle.loads(parcel)
    if theirs != version("swaysim"):
        raise SwaysimError(f"A worker has swaysim {version('swaysim')}, and not {theirs}.")
    inputs: Inputs = pickle.loads(content)
    sys.modules.update(inputs.imports)
    for (noun, name), entry in inputs.code.items():
        _REGISTRIES[noun][name] = entry
    return inputs
