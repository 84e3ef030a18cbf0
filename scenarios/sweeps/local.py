"""Workers on this machine: this process, and one more for each further core.

The others are started afresh, never forked, and do not import the user's script, so it needs no
`__main__` guard. They take tasks once they are ready, so a small sweep never waits for them.
"""

import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import Any, Self

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.errors import SwaysimError
from swaysim.abm.threads import thread_count
from swaysim.scenarios.sweeps.job import Job
from swaysim.scenarios.sweeps.tasks import LIVES, Outcome, Stopped, Task, after_death
from swaysim.scenarios.sweeps.worker import Worker

# A process takes a second to start. Where users are many, nearly all time goes to kernels that
# release the GIL, so a few threads do almost as well, and a short sweep starts no process at all.
THREAD_USERS, THREAD_SECONDS, MOST_THREADS = 4000, 3.0, 3
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_DEATH = (EOFError, OSError, ValueError, pickle.UnpicklingError)


class LocalPool:
    """Runs tasks on this machine. Use it as a context manager.

    Args:
        job: What to sweep.
        cores: How many cores to use, by default all. Each gets a worker, unless there are too few
            cells, and then each worker gets several threads.
    """

    def __init__(self, job: Job, cores: int | None) -> None:
        cores, plan = cores or thread_count(), job.plan
        self.workers = min(cores, len(job.design) * -(-plan.scenario.replicates // MAX_LANES))
        self._threads = max(min(cores, thread_count()) // self.workers, 1)
        self._job, self._worker = job, Worker(job.inputs, self._check)
        self._tasks: Queue[Task | None] = Queue()
        self._outcomes: Queue[Outcome | BaseException] = Queue()
        self._processes: list[subprocess.Popen] = []
        self._lock, self._over = threading.Lock(), False

    def __enter__(self) -> Self:
        job = self._job
        users = np.count_nonzero(job.plan.dataset.spins) / job.plan.dataset.n_steps
        threads_will_do = users >= THREAD_USERS and not job.inputs.code
        self._limits = threadpool_limits(self._threads)
        self._parcel = b""
        for number in range(self.workers):
            wait = THREAD_SECONDS * (threads_will_do and number < MOST_THREADS)
            until = time.monotonic() + wait if number else math.inf
            threading.Thread(target=self._serve, args=[until], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._over = True
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()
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

    def _check(self) -> None:
        if self._over:
            raise Stopped

    def _serve(self, until: float) -> None:
        """Run tasks in this process up to that time, and from then on in one of their own."""
        try:
            self._serve_here(until)
            self._serve_apart()
        except BaseException as error:
            self._outcomes.put(error)

    def _take(self) -> Task:
        task = self._tasks.get()
        if task is None:
            raise Stopped
        return task

    def _serve_here(self, until: float) -> None:
        numba.set_num_threads(self._threads)  # holds for this thread only
        while time.monotonic() < until:
            self._outcomes.put(self._worker.run(self._take()))

    def _serve_apart(self) -> None:
        process = self._start()
        while True:
            attempts = [(self._take(), 0)]
            while attempts:
                task, deaths = attempts.pop()
                try:
                    self._outcomes.put(_ask(process, task))
                except _DEATH:
                    again, failure = after_death(task, deaths + 1)
                    attempts += [(each, deaths + 1) for each in again]
                    if failure:
                        self._outcomes.put(failure)
                    process = self._start()

    def _start(self) -> subprocess.Popen:
        """A new worker process, once it is ready."""
        environment = os.environ | dict.fromkeys(_ONE_THREAD, "1")
        environment |= {"NUMBA_NUM_THREADS": str(self._threads), "TQDM_DISABLE": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        command = [sys.executable, "-P", "-m", "swaysim.scenarios.sweeps.helper"]
        with self._lock:
            self._parcel = self._parcel or self._job.inputs.pack(shared_disk=True)
        for _ in range(LIVES):
            with self._lock:
                self._check()
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
                )
                self._processes.append(process)
            with suppress(*_DEATH):
                if complaint := _ask(process, (self._parcel, self._job.design[0])):
                    raise SwaysimError(f"{complaint}. Use one worker.")
                return process
        raise SwaysimError(
            "Workers keep dying as they start. Use fewer, to leave them more memory."
        )


def _ask(process: Any, message: object) -> Any:
    pickle.dump(message, process.stdin, protocol=5)
    process.stdin.flush()
    return pickle.load(process.stdout)
