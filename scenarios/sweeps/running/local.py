"""Workers on this machine: this process, and one more for each further core.

The others take tasks once they are ready, so a small sweep never waits for them.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import Self

import numba
from threadpoolctl import threadpool_limits

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.errors import SwaysimError
from swaysim.abm.threads import thread_count
from swaysim.scenarios.sweeps.job import Job
from swaysim.scenarios.sweeps.running.processes import DEATH, Helper, borrow, give_back
from swaysim.scenarios.sweeps.running.tasks import LIVES, Outcome, Stopped, Task, after_death
from swaysim.scenarios.sweeps.running.worker import Worker


class LocalPool:
    """Runs tasks on this machine. Use it as a context manager.

    Args:
        job: What to sweep.
        cores: How many cores to use, by default all. Each gets a worker, unless there are too few
            cells, and then each worker gets several threads.
    """

    def __init__(self, job: Job, cores: int | None) -> None:
        cores, batches = cores or thread_count(), -(-job.plan.scenario.replicates // MAX_LANES)
        self.workers = min(cores, len(job.design) * batches)
        self._job, self._threads = job, max(min(cores, thread_count()) // self.workers, 1)
        self._tasks: Queue[Task | None] = Queue()
        self._outcomes: Queue[Outcome | BaseException] = Queue()
        self._helpers: list[Helper] = []
        self._lock, self._over = threading.Lock(), False

    def __enter__(self) -> Self:
        self._parcel = self._job.inputs.pack(shared_disk=True) if self.workers > 1 else b""
        self._limits = threadpool_limits(self._threads)
        for serve in (self._serve_here, *[self._serve_apart] * (self.workers - 1)):
            threading.Thread(target=self._guarded, args=[serve], daemon=True).start()
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        with self._lock:
            self._over = True
        # The user's own code may be edited before the next sweep, so no helper may keep it.
        if error or self._job.inputs.code:
            for helper in self._helpers:
                helper.end()
        give_back(self._helpers)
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

    def _check(self) -> None:
        if self._over:
            raise Stopped

    def _serve_here(self) -> None:
        numba.set_num_threads(self._threads)  # holds for this thread only
        worker = Worker(self._job.inputs, self._check)
        while (task := self._tasks.get()) is not None:
            self._outcomes.put(worker.run(task))

    def _serve_apart(self) -> None:
        """Feed one helper, and another whenever it dies."""
        attempts: list[tuple[Task, int]] = []  # each with the deaths that it has caused
        false_starts = 0
        while false_starts < LIVES:
            with self._lock:
                self._check()
                self._helpers.append(helper := borrow())
            with helper.turn, suppress(*DEATH):
                false_starts += 1
                greeting = self._parcel, self._job.design[0], self._threads, sys.path
                if complaint := helper.ask(greeting):
                    self._outcomes.put(SwaysimError(f"{complaint}. Use one worker."))
                    return
                false_starts = 0
                self._feed(helper, attempts)
                return
            helper.end()
        raise SwaysimError("Workers keep dying as they start. Use fewer, to give each more memory.")

    def _feed(self, helper: Helper, attempts: list[tuple[Task, int]]) -> None:
        while True:
            task, deaths = attempts.pop() if attempts else (self._tasks.get(), 0)
            if task is None:
                helper.ask(None)  # it drops its data
                return
            try:
                self._outcomes.put(helper.ask(task))
            except DEATH:
                again, failure = after_death(task, deaths + 1)
                attempts += [(each, deaths + 1) for each in again]
                if failure:
                    self._outcomes.put(failure)
                raise
