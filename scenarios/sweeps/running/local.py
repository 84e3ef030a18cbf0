"""Workers on this machine: threads of this process, and processes where threads would not do.

Kernels release the GIL, and the Python between them does not. So large data runs on threads, which
start at once and share one copy of everything. Small data needs a process for each further core.
Those take tasks once they are ready, so a short sweep never waits for them.
"""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Self

from threadpoolctl import threadpool_limits

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.errors import SwaysimError
from swaysim.abm.threads import thread_count
from swaysim.scenarios.sources import open_source
from swaysim.scenarios.sweeps.design.spec import Cell
from swaysim.scenarios.sweeps.inputs import Inputs, pack
from swaysim.scenarios.sweeps.running.processes import DEATH, Process, idle
from swaysim.scenarios.sweeps.running.tasks import (
    LIVES,
    Outcome,
    Stopped,
    Task,
    after_death,
    step_size,
)
lazy from swaysim.scenarios.sweeps.running.worker import Worker

SIZE_A_THREAD = 150_000  # users and ties in a step: enough kernel time for one more thread
BATCHES_A_PROCESS = 32  # for so many, a process is started while this one is still loading
PATIENCE = 0.15  # seconds that a sweep must have run before the other processes are started


def _most_threads(inputs: Inputs) -> int:
    """Own code may not be safe on threads, and each thread would make a swept dataset anew."""
    if inputs.code or inputs.spec.sweeps("dataset"):
        return 1
    source = inputs.spec.base.dataset
    opened = inputs.files["dataset", source] if isinstance(source, str) else open_source(source)
    return 1 + step_size(opened) // SIZE_A_THREAD


class LocalPool:
    """Runs tasks on this machine. Use it as a context manager.

    Args:
        inputs: What to sweep.
        design: Its first cells.
        cores: How many cores to use, by default all. Each gets a worker, unless there are too few
            cells, and then each worker's kernels get several.
    """

    def __init__(self, inputs: Inputs, design: list[Cell], cores: int | None) -> None:
        self._inputs, self._first_cell, cores = inputs, design[0], cores or thread_count()
        self._batches = len(design) * math.ceil(inputs.spec.replicates(design[0]) / MAX_LANES)
        self.workers = min(cores, self._batches)
        self._cores_each = max(min(cores, thread_count()) // self.workers, 1)
        self._apart = max(self.workers - _most_threads(inputs), 0)  # how many are processes
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Outcome | BaseException] = SimpleQueue()
        self._processes: list[Process] = []
        self._lock, self._over = threading.Lock(), threading.Event()

    def start_early(self) -> None:
        """Have processes load their libraries while this one loads its own, if that will pay."""
        waiting, wanted = idle(), min(self._apart, self._batches // BATCHES_A_PROCESS)
        waiting += [Process() for _ in range(wanted - len(waiting))]

    def __enter__(self) -> Self:
        self._worker = Worker(self._inputs, self._cores_each, self._over.is_set)
        self._parcel = pack(self._inputs, shared_disk=True) if self._apart else b""
        self._limits = threadpool_limits(self._cores_each)
        for number in range(self.workers):
            serve = self._serve_apart if number < self._apart else self._serve_here
            threading.Thread(target=self._guarded, args=[serve], daemon=True).start()
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        with self._lock:
            self._over.set()
        for process in self._processes:
            if error or self._inputs.code:  # own code may be edited before the next sweep
                process.end()
            else:
                idle().append(process)
        for _worker in range(self.workers):
            self._tasks.put(None)
        self._limits.restore_original_limits()

    def run(self, tasks: Iterator[Task]) -> Iterator[Outcome]:
        """The tasks' outcomes as they finish. Only a few are ever held in memory."""
        waiting = 0  # pieces
        for queued, task in enumerate(tasks, 1):
            self._tasks.put(task)
            waiting += len(task)
            if queued > 3 * self.workers:
                yield (outcome := self._next())
                waiting -= outcome.pieces
        while waiting:
            yield (outcome := self._next())
            waiting -= outcome.pieces

    def _next(self) -> Outcome:
        while True:
            with suppress(Empty):  # an endless wait would not hear Ctrl-C on Windows
                outcome = self._outcomes.get(timeout=1)
                if isinstance(outcome, BaseException):
                    raise outcome
                return outcome

    def _guarded(self, serve: Callable[[], None]) -> None:
        try:
            serve()
        except BaseException as error:
            self._outcomes.put(error)

    def _serve_here(self) -> None:
        while (task := self._tasks.get()) is not None:
            self._outcomes.put(self._worker.run(task))

    def _borrow(self) -> Process:
        """An idle process at once, or a new one if the sweep lasts."""
        for patience in (0, PATIENCE):
            self._over.wait(patience)
            with self._lock:
                if self._over.is_set():
                    break
                if (waiting := idle()) or patience:
                    self._processes.append(waiting.pop() if waiting else Process())
                    return self._processes[-1]
        raise Stopped

    def _serve_apart(self) -> None:
        """Feed one process, and another whenever it dies."""
        retries: list[tuple[Task, int]] = []  # each with the deaths that it has caused
        false_starts = 0
        while false_starts < LIVES:
            process, false_starts = self._borrow(), false_starts + 1
            with process.turn, suppress(*DEATH):
                greeting = self._parcel, self._first_cell, self._cores_each, sys.path
                if complaint := process.ask(greeting):
                    return self._outcomes.put(SwaysimError(complaint))
                false_starts = 0
                return self._feed(process, retries)
            process.end()
        raise SwaysimError("Workers keep dying as they start. Use fewer, to give each more memory.")

    def _feed(self, process: Process, retries: list[tuple[Task, int]]) -> None:
        while True:
            task, deaths = retries.pop() if retries else (self._tasks.get(), 0)
            if task is None:
                return process.ask(None)  # it drops its data
            try:
                self._outcomes.put(process.ask(task))
            except DEATH:
                again, failure = after_death(task, deaths + 1)
                retries += [(each, deaths + 1) for each in again]
                if failure:
                    self._outcomes.put(failure)
                raise
