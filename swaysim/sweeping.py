"""Sweeps, from Python."""

import socket
import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location
from swaysim.scenarios.files import ScenarioLike, load_scenario
from swaysim.scenarios.sweeps.designs import first_cells
from swaysim.scenarios.sweeps.identity import digest
from swaysim.scenarios.sweeps.spec import Cell, read_spec

if TYPE_CHECKING:
    from swaysim.scenarios.sweeps.estimate import Estimate
    from swaysim.scenarios.sweeps.inputs import Inputs
    from swaysim.scenarios.sweeps.result import Sweep


def _open(
    scenario: ScenarioLike, folder: Path, changes: Mapping[str, Any] | None
) -> tuple["Inputs", list[Cell]]:
    """Refuse what can be refused at once, then open the files that the cells need."""
    spec = read_spec(load_scenario(scenario, changes))
    for key in set(changes or ()) & set(spec.keys):
        raise SwaysimError(f"{key} is swept, so setting it changes nothing. Set sweep.{key}=[...].")
    design = first_cells(spec)
    from swaysim.scenarios.sweeps.folder import check_folder
    from swaysim.scenarios.sweeps.inputs import open_inputs

    check_folder(folder)
    return open_inputs(spec), design


def _pool(
    inputs: "Inputs", design: list[Cell], out: Path, workers: int | None, scheduler: Any
) -> Any:
    if scheduler is None:
        from swaysim.scenarios.sweeps.local import LocalPool

        return LocalPool(inputs, design, workers)
    if workers is not None:
        raise SwaysimError("Give either workers or a scheduler, not both.")
    if find_spec("distributed") is None:
        raise SwaysimError('A scheduler needs Dask: pip install "swaysim[cluster]".')
    from swaysim.scenarios.sweeps.cluster import ClusterPool

    return ClusterPool(inputs, scheduler, digest([socket.gethostname(), str(out.resolve())]))


def sweep(
    scenario: ScenarioLike,
    out: Location,
    changes: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    report: bool = True,
) -> "Sweep":
    """Run the cells of a scenario's `[sweep]` table. The same call resumes or extends a sweep.

    A cell that fails gives a warning and a row in `Sweep.failed`, and does not stop the others.

    Args:
        scenario: A file, a shipped example's name, a `Scenario` or a dictionary like the file.
        out: The folder for `cells.csv`, `results/` and `report.html`.
        changes: New values by dotted key, as `--set` takes them.
        workers: How many cores of this machine to use. By default, all.
        scheduler: Run on Dask: a scheduler's address, a cluster or a `Client`.
        report: Whether to draw `report.html`.
    """
    folder = Path(out)
    inputs, design = _open(scenario, folder, changes)
    with _pool(inputs, design, folder, workers, scheduler) as pool:  # they start while we load
        from swaysim.scenarios.sweeps.folder import locked, publishing
        from swaysim.scenarios.sweeps.job import Job
        from swaysim.scenarios.sweeps.result import write_tables

        job = Job(inputs, design, folder)
        with locked(folder):
            job.open_folder()
            job.run(pool)
            result, analysis = job.finish()
            with publishing(folder) as stage:
                write_tables(result, stage)
                if report:
                    from swaysim.viz.sweep.report import write_report

                    write_report(result, analysis, stage)
    if len(result.failed):
        warnings.warn(f"{len(result.failed):,} cells failed: see `.failed`.", stacklevel=2)
    return result


def estimate_sweep(
    scenario: ScenarioLike,
    out: Location,
    changes: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
) -> "Estimate":
    """A dry run of `sweep`: its cells, time and disk. It times a few cells, and writes nothing."""
    folder = Path(out)
    inputs, design = _open(scenario, folder, changes)
    from swaysim.scenarios.sweeps.estimate import estimate
    from swaysim.scenarios.sweeps.job import Job

    pool, job = _pool(inputs, design, folder, workers, scheduler), Job(inputs, design, folder)
    job.open_folder()
    if scheduler is None:
        return estimate(job, pool.workers)
    with pool:
        return estimate(job, pool.workers)
