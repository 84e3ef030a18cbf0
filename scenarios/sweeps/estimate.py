"""A dry run: the cells, and how long they would take, from timing a few of them."""

import math
import shutil
import time
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from swaysim.calibration.wording import counted
from swaysim.scenarios.sweeps.design.cells import size
from swaysim.scenarios.sweeps.job import Job
from swaysim.scenarios.sweeps.running import tasks
from swaysim.scenarios.sweeps.running.worker import Worker
from swaysim.scenarios.sweeps.storage import records
from swaysim.scenarios.sweeps.storage.parts import write_parquet

SAMPLES = 3
SAMPLE_WORLDS = 4
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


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
        long = [unit for unit, seconds in _UNITS.items() if self.seconds > 2 * seconds]
        unit = long[0] if long else "seconds"
        duration, disk = self.seconds / _UNITS[unit], self.disk / 1e6
        return (
            f"{counted(self.to_run, 'cell')} to run, and {self.cells['done'].sum():,} done. "
            f"Estimated time: {duration:,.{duration < 10:d}f} {unit} on "
            f"{counted(self.workers, 'worker')}. Estimated disk: {disk:,.{disk < 10:d}f} MB, with "
            f"{self.free / 1e6:,.0f} MB free."
        )


def _try_out(job: Job, samples: list[tasks.Task]) -> tuple[float, int]:
    """The seconds that these tasks take on one thread, and the bytes of their results."""
    worker, seconds, disk = Worker(job.inputs), 0.0, 0
    for task in samples[:1]:
        worker.run(task[-job.abreast :])  # loads the kernels, or compiles them
    for task in samples:
        start = time.perf_counter()
        if record := worker.run(task).record:
            _, table = records.decode(record)
            write_parquet([table], table.schema, file := pa.BufferOutputStream())
            disk += file.getvalue().size
        seconds += time.perf_counter() - start
    return seconds, disk


def estimate(job: Job, workers: int) -> Estimate:
    """Time a few of the job's cells, and scale that. Nothing is written."""
    work = job.enlist(job.design)
    family_of = {piece: number for number, family in enumerate(work) for piece in family}

    def worlds(task: tasks.Task) -> int:
        """The arms of each world, and a baseline for each family."""
        arms = math.ceil(len(task) / job.abreast) * len(job.plan.arms)
        return arms + len({family_of[piece] for piece in task})

    def replicates(task: tasks.Task) -> int:
        return sum(piece.replicates for piece in task)

    todo = list(tasks.cut(work, workers, job.plan, job.abreast))
    places = {len(todo) * n // SAMPLES for n in range(SAMPLES)} if todo else ()
    samples = [todo[at][-SAMPLE_WORLDS * job.abreast :] for at in places]
    later = size(job.spec) / len(job.design)  # a search goes on after its scan
    seconds, disk = (
        later * amount * sum(map(weight, todo)) / max(sum(map(weight, samples)), 1)
        for amount, weight in zip(_try_out(job, samples), (worlds, replicates), strict=True)
    )
    waiting = {piece.number for piece in family_of}
    cells = pd.DataFrame(list(job.cells), columns=job.spec.keys)
    cells.insert(0, "cell", list(job.cells.values()))
    cells["done"] = ~cells["cell"].isin(waiting)
    place = next(each for each in (job.folder, *job.folder.absolute().parents) if each.exists())
    to_run, free = round(len(waiting) * later), shutil.disk_usage(place).free
    return Estimate(cells, to_run, workers, seconds / workers, round(disk), free)
