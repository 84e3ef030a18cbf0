"""Workers on this machine: this process, and one more for each further core.

The others are started afresh, never forked, and do not import the user's script, so it needs no
`__main__` guard. They take tasks once they are ready, so a small sweep never waits for them.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import Any, Self

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.errors import SwaysimError
from swaysim.abm.threads import thread_count
from swaysim.scenarios.sweeps.inputs import Inputs
from swaysim.scenarios.sweeps.spec import Cell
from swaysim.scenarios.sweeps.tasks import LIVES, Outcome, Stopped, Task, after_death

MOST_WORKERS = 1024
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_DEATH = (EOFError, OSError, ValueError, pickle.UnpicklingError)


class LocalPool:
    """Runs tasks on this machine. Use it as a context manager.

    Args:
        inputs: What to sweep.
        design: The cells. Workers load the data of the first while they wait.
        cores: How many cores to use, by default all. Each gets a worker, unless there are too few
            cells, and then each worker gets several threads.
    """

    def __init__(self, inputs: Inputs, design: list[Cell], cores: int | None) -> None:
        if cores is not None and not 1 <= cores <= MOST_WORKERS:
            raise SwaysimError(f"workers must lie between 1 and {MOST_WORKERS:,}, not {cores}.")
        pieces = len(design) * -(-inputs.spec.replicates(design[0]) // MAX_LANES)
        self.workers = min(cores or thread_count(), pieces)
        self._threads = max(min(cores or thread_count(), thread_count()) // self.workers, 1)
        self._inputs, self._cell = inputs, design[0]
        self._tasks: Queue[Task | None] = Queue()
        self._outcomes: Queue[Outcome | BaseException] = Queue()
        self._processes: list[subprocess.Popen] = []
        self._lock, self._over = threading.Lock(), False

    def __enter__(self) -> Self:
        if self.workers > 1:
            self._greeting = self._inputs.pack(shared_disk=True), self._cell
        for serve in (self._serve_here, *[self._serve_apart] * (self.workers - 1)):
            threading.Thread(target=self._guarded, args=[serve], daemon=True).start()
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

    def _guarded(self, serve: Any) -> None:
        try:
            serve()
        except BaseException as error:
            self._outcomes.put(error)

    def _check(self) -> None:
        if self._over:
            raise Stopped

    def _serve_here(self) -> None:
        task = self._tasks.get()
        import numba
        from threadpoolctl import threadpool_limits

        from swaysim.scenarios.sweeps.worker import Worker

        numba.set_num_threads(self._threads)  # holds for this thread only
        worker = Worker(self._inputs, self._check)
        with threadpool_limits(self._threads):
            while task is not None:
                self._outcomes.put(worker.run(task))
                task = self._tasks.get()

    def _serve_apart(self) -> None:
        process = self._start()
        while (first := self._tasks.get()) is not None:
            attempts = [(first, 0)]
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
        for _ in range(LIVES):
            with self._lock:
                self._check()
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
                )
                self._processes.append(process)
            with suppress(*_DEATH):
                if complaint := _ask(process, self._greeting):
                    raise SwaysimError(f"{complaint}. Use one worker.")
                return process
        raise SwaysimError(
            "Workers keep dying as they start. Use fewer, to leave them more memory."
        )


def _ask(process: Any, message: object) -> Any:
    pickle.dump(message, process.stdin, protocol=5)
    process.stdin.flush()
    return pickle.load(process.stdout)
