"""What cells need besides their values: datasets, fits, lists of ids and the user's own code.

It is all opened once, and goes to each worker once, so a worker needs none of the user's files.
"""

import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain
from typing import Any

import cloudpickle

from swaysim.abm.errors import SwaysimError
from swaysim.abm.metrics import METRICS
from swaysim.abm.registry import Registry
from swaysim.abm.rules.base import RULES, Rule
from swaysim.scenarios.files import PATH_KEYS, as_table, load_scenario
from swaysim.scenarios.interventions.base import INTERVENTIONS
from swaysim.scenarios.interventions.selector import Selector
from swaysim.scenarios.scenario import Scenario
from swaysim.scenarios.sources import open_source
from swaysim.scenarios.sweeps.design.spec import COSMETIC, Cell, Spec, baseline_of
from swaysim.scenarios.sweeps.identity import digest, plain

_REGISTRIES: dict[str, Registry] = {each.noun: each for each in (RULES, METRICS, INTERVENTIONS)}
File = tuple[str, str]  # one of PATH_KEYS, and the path


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _leaves(part, name)
    elif isinstance(value, list):
        for part in value:
            yield from _leaves(part, key)
    else:
        yield key, value


def _files(table: dict[str, Any]) -> list[File]:
    return [(key, path) for key, path in _leaves(table) if key in PATH_KEYS and type(path) is str]


def _open(key: str, path: str) -> Any:
    from swaysim.calibration.fits.storage import as_fit
    from swaysim.scenarios.interventions.matching import with_ids

    if key == "file":
        return with_ids(Selector(file=path)).ids
    return open_source(path) if key == "dataset" else as_fit(path)


def _filled(value: Any, find: Callable[[File], Any]) -> Any:
    """A scenario's table with each path replaced by what it holds."""
    if isinstance(value, list):
        return [_filled(part, find) for part in value]
    if not isinstance(value, dict):
        return value
    table = {
        key: find((key, part))
        if key in PATH_KEYS and isinstance(part, str)
        else _filled(part, find)
        for key, part in value.items()
    }
    if "file" in table:
        table["ids"] = [*table.get("ids", ()), *(table.pop("file") or ())]
    return table


def _reopen(path: str, known: str) -> Any:
    dataset = open_source(path)
    if dataset.hash != known:
        raise SwaysimError(f"The dataset '{path}' changed while the sweep was running.")
    return dataset


@dataclass(frozen=True)
class _OnDisk:
    """Unpickles as the dataset in a folder, whose memory all local workers then share."""

    path: str
    hash: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.path, self.hash)


@dataclass(frozen=True, eq=False)
class Inputs:
    """A spec with everything that it refers to.

    Attributes:
        spec: What to sweep.
        files: What each path holds.
        code: The rules, metrics and interventions that it names and swaysim does not bring, by
            their noun and name.
        baseline_axes: The positions of the axes that change the baseline.
        swept_files: The paths in each swept value, by `KEY = VALUE`.
    """

    spec: Spec
    files: dict[File, Any]
    code: dict[tuple[str, str], Any]
    baseline_axes: tuple[int, ...]
    swept_files: dict[str, list[File]]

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

    def hashes(self) -> dict[str, str]:
        """A hash of each swept file and each piece of the user's code, by what to call it."""
        found = {
            f"the code of the {k[0]} '{k[1]}'": digest(entry) for k, entry in self.code.items()
        }
        for value, files in self.swept_files.items():
            found[f"what {value} refers to"] = digest(plain([self.files[file] for file in files]))
        return found

    def pack(self, shared_disk: bool) -> bytes:
        """The bytes that `unpack` opens in another process."""
        files = {
            (key, path): _OnDisk(path, held.hash) if shared_disk and key == "dataset" else held
            for (key, path), held in self.files.items()
        }
        # The user's modules may not exist there, so their code travels along.
        names = {_REGISTRIES[noun].modules[name.lower()] for noun, name in self.code}
        names |= {name for name in sys.modules if name.startswith("swaysim_plugin_")}
        for name in names & sys.modules.keys():
            cloudpickle.register_pickle_by_value(sys.modules[name])
        try:
            content = cloudpickle.dumps(replace(self, files=files), protocol=5)
        except (TypeError, pickle.PicklingError) as error:
            raise SwaysimError(
                f"The scenario cannot be sent to another process: {error}. Use one worker."
            ) from None
        finally:
            for name in names & sys.modules.keys():
                cloudpickle.unregister_pickle_by_value(sys.modules[name])
        return pickle.dumps((version("swaysim"), content))


def unpack(parcel: bytes) -> Inputs:
    """Open what `Inputs.pack` made, and register the code in it."""
    theirs, content = pickle.loads(parcel)
    if theirs != version("swaysim"):
        raise SwaysimError(f"A worker has swaysim {version('swaysim')}, and not {theirs}.")
    inputs: Inputs = pickle.loads(content)
    for (noun, name), entry in inputs.code.items():
        _REGISTRIES[noun][name] = entry
    return inputs


def open_inputs(spec: Spec) -> Inputs:
    """Check every swept value, then open each file that a cell needs."""
    needed: list[File] = []
    words, baseline_axes, swept = set(), [], {}
    for position, axis in enumerate(spec.axes):
        baselines = []
        for name, scenario in spec.trials(axis):
            table = as_table(scenario)
            words |= {str(v.name if isinstance(v, Rule) else v).lower() for _, v in _leaves(table)}
            needed += _files(table)
            if own := _files({axis.key.rpartition(".")[2]: spec.value(axis, name)}):
                swept[f"{axis.key} = {name!r}"] = own
            baselines.append(baseline_of(scenario))
        if any(baseline != baselines[0] for baseline in baselines):
            baseline_axes.append(position)
    code = {
        (noun, name): entry
        for noun, registry in _REGISTRIES.items()
        for name, entry in registry.items()
        if name.lower() in words and registry.modules[name.lower()].split(".")[0] != "swaysim"
    }
    files = {file: _open(*file) for file in dict.fromkeys(chain(needed, *swept.values()))}
    return Inputs(spec, files, code, tuple(baseline_axes), swept)
