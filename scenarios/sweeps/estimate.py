"""A dry run: the cells, and how long they would take, from timing a few of them."""

import shutil
import time
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from swaysim.abm.threads import thread_count
from swaysim.scenarios.sweeps import records, tasks
from swaysim.scenarios.sweeps.designs import size
from swaysim.scenarios.sweeps.job import Job
from swaysim.scenarios.sweeps.parts import write_parquet
from swaysim.scenarios.sweeps.worker import Worker

SAMPLES = 3
SAMPLE_PIECES = 4
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60}


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """What a sweep would do.

    Attributes:
        cells: Each cell's number and values, and whether it is `done`. For a search, the scan.
        to_run: How many cells are still to run. For a search, about how many.
        workers: How many workers the time is for.
        seconds: The time that simulating would take.
        disk: The bytes that the new results would take.
        free: The bytes that are free on that disk.
    """

    cells: pd.DataFrame
    to_run: int
    workers: int
    seconds: float
    disk: int
    free: int

    def __repr__(self) -> str:
        long = (
            f"{self.seconds / s:,.0f} {unit}" for unit, s in _UNITS.items() if self.seconds > 2 * s
        )
        duration = next(
            long, f"{self.seconds:.2g} s" if self.seconds < 10 else f"{self.seconds:.0f} s"
        )
        disk, free = (
            f"{size / 1e6:,.{1 if size < 1e7 else 0}f} MB" for size in (self.disk, self.free)
        )
        return (
            f"{self.to_run:,} cells to run, and {self.cells['done'].sum():,} done. "
            f"Estimated time: {duration} on {self.workers} worker{'s' * (self.workers > 1)}. "
            f"Estimated disk: {disk}, with {free} free."
        )


def _runs(task: tasks.Task, family_of: dict[tasks.Piece, int], arms: int) -> int:
    """How many arms a task simulates: each piece's own, and a baseline for each family."""
    return len(task) * arms + len({family_of[piece] for piece in task})


def estimate(job: Job, workers: int) -> Estimate:
    """Time a few of the job's pieces on one thread, and scale that. Nothing is written."""
    import numba

    work, arms = job.enlist(job.design), len(job.plan.arms)
    family_of = {piece: number for number, family in enumerate(work) for piece in family}
    todo = list(tasks.cut(work, workers, tasks.largest_task(job.plan)))
    places = {len(todo) * n // SAMPLES for n in range(SAMPLES)} if todo else ()
    samples = [todo[at][:: -(-len(todo[at]) // SAMPLE_PIECES)] for at in places]
    worker, threads, seconds, disk = Worker(job.inputs), thread_count(), 0.0, 0
    numba.set_num_threads(1)
    try:
        for number, task in enumerate(samples):
            if number == 0:
                worker.run(task[-1:])  # loads the kernels, or compiles them
            start = time.perf_counter()
            if record := worker.run(task).record:
                _, table = records.decode(record)
                write_parquet(iter([table]), table.schema, file := pa.BufferOutputStream())
                disk += file.getvalue().size
            seconds += time.perf_counter() - start
    finally:
        numba.set_num_threads(threads)

    waiting = {piece.number for piece in family_of}
    cells = pd.DataFrame(list(job.cells), columns=job.spec.keys)
    cells.insert(0, "cell", list(job.cells.values()))
    cells["done"] = ~cells["cell"].isin(waiting)
    later = size(job.spec) / len(job.design)  # a search goes on after its scan
    runs, sampled_runs = (sum(_runs(t, family_of, arms) for t in each) for each in (todo, samples))
    rows, sampled_rows = (sum(p.replicates for t in each for p in t) for each in (todo, samples))
    existing = next(
        place for place in (job.folder, *job.folder.absolute().parents) if place.exists()
    )
    return Estimate(
        cells,
        round(len(waiting) * later),
        workers,
        seconds * later * runs / max(sampled_runs, 1) / workers,
        round(disk * later * rows / max(sampled_rows, 1)),
        shutil.disk_usage(existing).free,
    )
