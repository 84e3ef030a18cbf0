"""Sweeps, from Python."""

import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location
from swaysim.scenarios.files import ScenarioLike, load_scenario
from swaysim.scenarios.sweeps.design.cells import first_cells
from swaysim.scenarios.sweeps.design.spec import read_spec
lazy from swaysim.calibration.wording import counted
lazy from swaysim.scenarios.sweeps.estimate import Estimate, estimate
lazy from swaysim.scenarios.sweeps.inputs import open_inputs
lazy from swaysim.scenarios.sweeps.job import Job
lazy from swaysim.scenarios.sweeps.result import Sweep, write_tables
lazy from swaysim.scenarios.sweeps.running.cluster import ClusterPool
lazy from swaysim.scenarios.sweeps.running.local import LocalPool
lazy from swaysim.scenarios.sweeps.storage.folder import check_folder, locked, publishing

MOST_WORKERS = 1024


def _prepare(
    scenario: ScenarioLike,
    out: Location,
    changes: Mapping[str, Any] | None,
    workers: int | None,
    scheduler: Any,
    dry_run: bool = False,
) -> tuple[Job, Any]:
    """The job and where it runs. What can be refused at once is, before anything is loaded."""
    if workers is not None and scheduler is not None:
        raise SwaysimError("Give either workers or a scheduler, not both.")
    if workers is not None and workers not in range(1, MOST_WORKERS + 1):
        raise SwaysimError(f"workers must be a whole number between 1 and {MOST_WORKERS:,}.")
    if scheduler is not None and find_spec("distributed") is None:
        raise SwaysimError(
            'A scheduler needs Dask. In the swaysim checkout: pip install ".[cluster]"'
        )
    spec = read_spec(load_scenario(scenario, changes))
    for key in set(changes or ()) & set(spec.keys):
        raise SwaysimError(f"{key} is swept, so setting it changes nothing. Set sweep.{key}=[...].")
    design = first_cells(spec)
    folder = Path(out).absolute()  # or PyArrow would take `run:1` for an address
    check_folder(folder)
    inputs = open_inputs(spec)
    pool: Any
    if scheduler is None:
        pool = LocalPool(inputs, design, workers and int(workers))
        if not dry_run:
            pool.start_early()
    else:
        pool = ClusterPool(inputs, folder, scheduler)
    return Job(inputs, design, folder), pool


def sweep(
    scenario: ScenarioLike,
    out: Location,
    changes: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    report: bool = True,
) -> Sweep:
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
    job, pool = _prepare(scenario, out, changes, workers, scheduler)
    # Matplotlib loads while cells run, and the last results are compressed while it draws.
    with locked(job.folder), ThreadPoolExecutor(1) as meanwhile:
        job.open_folder()
        with pool:
            if report:
                loading = meanwhile.submit(import_module, "swaysim.viz.sweep.report")
            job.run(pool)
        result, analysis = job.finish()
        with publishing(job.folder) as stage:
            merging = meanwhile.submit(job.parts.merge)
            write_tables(result, stage)
            if report:
                loading.result().write_report(result, analysis, stage)
            merging.result()
    if len(result.failed):
        warnings.warn(f"{counted(len(result.failed), 'cell')} failed: see `.failed`.", stacklevel=2)
    return result


def estimate_sweep(
    scenario: ScenarioLike,
    out: Location,
    changes: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
) -> Estimate:
    """A dry run of `sweep`: its cells, time and disk. It times a few cells, and writes nothing."""
    job, pool = _prepare(scenario, out, changes, workers, scheduler, dry_run=True)
    job.open_folder()
    if scheduler is None:
        return estimate(job, pool.workers)
    with pool:
        return estimate(job, pool.workers)
