"""A sweep from its spec to its tables: what is to run, running it, and summing it up."""

import json
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.limits import check_limit
from swaysim.abm.metrics import METRICS
from swaysim.abm.progress import progress
from swaysim.scenarios.plan import Plan, make_plan
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.sweeps.design import search
from swaysim.scenarios.sweeps.design.cells import size
from swaysim.scenarios.sweeps.design.labels import cell_name
from swaysim.scenarios.sweeps.design.spec import Cell
from swaysim.scenarios.sweeps.inputs import Inputs
from swaysim.scenarios.sweeps.result import Sweep
from swaysim.scenarios.sweeps.running import tasks
from swaysim.scenarios.sweeps.running.side_by_side import room
from swaysim.scenarios.sweeps.storage import folder as folders
from swaysim.scenarios.sweeps.storage.parts import Parts
from swaysim.scenarios.sweeps.summary.findings import Analysis, outcome_column
from swaysim.scenarios.sweeps.summary.notices import sweep_notices
from swaysim.scenarios.sweeps.summary.sensitivity import sensitivity_table
from swaysim.scenarios.sweeps.summary.tables import Summaries, cell_table, outcome_table

TRIED_PLANS = 200  # if this many cells from all over the design are refused, so is the sweep
# Keys that decide which arms and metrics a cell has.
_SHAPING = ("interventions", "arms", "control", "name", "metrics", "by_camp", "groups")


class Pool(Protocol):
    """Somewhere to run tasks."""

    @property
    def workers(self) -> int: ...

    def run(self, tasks: Iterator[tasks.Task]) -> Iterator[tasks.Outcome]: ...


def _first_plan(inputs: Inputs, design: list[Cell]) -> tuple[Plan, str]:
    """The plan of a cell that can run and has what is analysed, and the analysed arm.

    A cell with interventions is preferred. If no cell will do, the sweep is refused.
    """
    cells_differ = any(key.rpartition(".")[2] in _SHAPING for key in inputs.spec.keys)
    found, errors = None, []
    for at in np.unique(np.linspace(0, len(design) - 1, TRIED_PLANS).astype(int)):
        plan = None
        try:
            plan = make_plan(inputs.scenario(design[at]))
            found = plan, _analysed_arm(inputs, plan)
        except SwaysimError as error:
            errors.append(error)
        if (found and found[0].arms) or (plan and not cells_differ):
            break
    if found is None:
        raise errors[-1 if plan else 0]
    return found


def _analysed_arm(inputs: Inputs, plan: Plan) -> str:
    """The arm that the options name, or else the first of those that the most keys change."""
    options, metrics = inputs.spec.options, plan.scenario.all_metrics
    changed = list(chain(*inputs.changed_arms.values()))
    try:
        arm = plan.arm(options.arm or max(plan.arms, key=changed.count, default=None))
    except SwaysimError as error:
        raise SwaysimError(f"In [sweep], arm: {error}") from None
    known = [*metrics, *(f"{name}[{group.name}]" for group in plan.groups for name in metrics)]
    if (metric := options.metric) not in known:
        hint = "List it in `metrics`." if metric in METRICS else suggest(metric, known)
        raise SwaysimError(f"In [sweep], the scenario records no metric '{metric}'. {hint}")
    if options.effect is not None and arm == BASELINE:
        raise SwaysimError("In [sweep], a search for an effect needs an intervention. Use level.")
    return arm


class Job:
    """A sweep in a folder. Only `run` writes to it.

    Args:
        inputs: What to sweep.
        design: The cells that the design begins with.
        folder: Where the results go.

    Attributes:
        plan: The plan of one of the cells.
        arm: The arm that is analysed.
        abreast: How many cells fit side by side in one world.
        cells: The number of each of the design's cells so far.
        errors: Why a cell has failed, by its number.
    """

    def __init__(self, inputs: Inputs, design: list[Cell], folder: Path) -> None:
        self.inputs, self.design, self.folder = inputs, design, folder
        self.plan, self.arm = _first_plan(inputs, design)
        self.spec = spec = inputs.spec
        plan = self.plan
        self.abreast = room(inputs, plan, plan.scenario.replicates)
        rows = size(spec) * plan.scenario.replicates * tasks.rows_a_replicate(plan)
        check_limit("sweep rows", rows, "Use fewer cells, replicates or steps.")
        dataset = {} if spec.sweeps("dataset") else {"the dataset": plan.dataset.hash}
        self._header: dict[str, Any] = {
            "format": folders.FORMAT,
            "swaysim": version("swaysim"),
            "design": spec.options.design,
            "keys": spec.keys,
            "scenario": json.loads(json.dumps(inputs.fingerprint(), default=str)),
            "hashes": dataset | inputs.hashes,
        }
        self._numbers: dict[str, int] = {}
        self.cells: dict[Cell, int] = {}
        self.errors: dict[int, str] = {}

    def open_folder(self) -> None:
        """Take stock of earlier results, and refuse those of another sweep."""
        earlier, self.parts = folders.read_header(self.folder), Parts(self.folder)
        if earlier and folders.holds_results(self.folder):  # else there is nothing to keep
            folders.check_same(self.folder, earlier, self._header)
            self._numbers = {name: number for number, name in enumerate(earlier["cells"])}
            self._header["hashes"] |= earlier["hashes"]

    def enlist(self, cells: Iterable[Cell]) -> list[list[tasks.Piece]]:
        """Number these cells, and give what is still to run of them, in families."""
        names = {cell: cell_name(self.spec.named(cell)) for cell in cells}
        new = {cell: self._numbers.setdefault(n, len(self._numbers)) for cell, n in names.items()}
        self.cells |= new
        return tasks.families(self.inputs, new, self.parts.done, self.abreast)

    def run(self, pool: Pool) -> None:
        """Run all that is missing, and save each task as it ends. `parts.merge` is left to do."""
        self.parts.clear_leftovers()
        cells = self.design
        with progress("Sweeping", 0, "batch") as bar:
            while cells:
                work = self.enlist(cells)
                folders.write_header(self.folder, self._header | {"cells": list(self._numbers)})
                bar.total += sum(map(len, work))
                for outcome in pool.run(tasks.cut(work, pool.workers, self.plan, self.abreast)):
                    if outcome.record:
                        self.parts.add(outcome.record)
                    self.errors |= outcome.errors
                    bar.update(outcome.pieces)
                searching = self.spec.options.design == "search"
                cells = search.next_cells(self.spec, self._outcomes()[1]) if searching else []

    def _outcomes(self) -> tuple[Summaries, pd.DataFrame]:
        replicates = np.zeros(len(self._numbers), int)
        for number, spans in self.parts.done.items():  # earlier cells count as far as they got
            replicates[number] = next(tasks.gaps(spans, sum(map(sum, spans)) + 1))[0]
        for cell, number in self.cells.items():
            replicates[number] = 0 if number in self.errors else self.spec.replicates(cell)
        summaries = Summaries(self.parts, replicates, self.spec.options.metric)
        return summaries, outcome_table(self.spec, self.cells, summaries, self.arm)

    def finish(self) -> tuple[Sweep, Analysis]:
        """Sum up the results."""
        spec, column = self.spec, outcome_column(self.arm)
        summaries, outcomes = self._outcomes()
        sensitivity, left_out = sensitivity_table(spec, self.design, outcomes, column)
        searched = spec.options.design == "search"
        doses = search.dose_table(spec, outcomes) if searched else pd.DataFrame()
        analysis = Analysis(
            spec,
            self.plan,
            self.arm,
            self.parts.about_people and self.plan.about_people,
            outcomes.dropna(subset=column),
            sensitivity,
            left_out,
            doses,
        )
        arms = [self.arm, *self.plan.arms]
        cells = cell_table(spec, list(self._numbers), self.cells, summaries, arms, self.errors)
        notices = sweep_notices(
            self.inputs, self.plan, self.arm, self.cells, self.parts, self.errors
        )
        return Sweep(self.folder, cells, sensitivity, doses, notices, analysis.findings), analysis
