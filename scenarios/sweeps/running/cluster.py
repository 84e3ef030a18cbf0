"""Workers on a Dask cluster. They need swaysim, and none of this machine's files."""

import logging
import socket
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
from distributed.utils import silence_logging_cmgr
from threadpoolctl import threadpool_limits

from swaysim.abm.errors import SwaysimError
from swaysim.scenarios.sweeps.hashing import digest
from swaysim.scenarios.sweeps.inputs import Inputs, pack, unpack
from swaysim.scenarios.sweeps.running.tasks import LIVES, Outcome, Task, after_death
from swaysim.scenarios.sweeps.running.worker import Worker

CONNECT_SECONDS = 10


class Parcel(WorkerPlugin):
    """The inputs. The scheduler hands them to each worker once, also to one that joins later."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()
        self._worker: Any = None

    def run(self, task: Task) -> Outcome:
        """Run a task on one thread: Dask already has a task under way for each core."""
        with self._lock:
            if self._worker is None:
                self._worker, self.content = Worker(unpack(self.content)), b""
                threadpool_limits(1)
        return self._worker.run(task)


def _run(name: str, task: Task) -> Outcome:
    parcel: Any = get_worker().plugins[name]
    return parcel.run(task)


class ClusterPool:
    """Runs tasks through a scheduler. Use it as a context manager.

    Args:
        inputs: What to sweep.
        folder: Where the results go.
        scheduler: An address, a cluster or a `Client`. A cluster or client is left open.
    """

    def __init__(self, inputs: Inputs, folder: Path, scheduler: Any) -> None:
        self._inputs, self._scheduler, self._stack = inputs, scheduler, ExitStack()
        # Named after the folder, so that a resumed sweep replaces what a killed one left there.
        self._name = f"swaysim-{digest([socket.gethostname(), str(folder.resolve())])}"
        self._sent = False

    def __enter__(self) -> Self:
        self._client = self._scheduler
        try:
            if not isinstance(self._client, Client):
                self._client = self._stack.enter_context(
                    Client(self._scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                )
        except (OSError, ValueError) as error:
            raise SwaysimError(
                f"No Dask scheduler answers at '{self._scheduler}': {error}"
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        # If the scheduler has gone, closing would log a traceback for its reconnection.
        with silence_logging_cmgr(logging.CRITICAL), self._stack, suppress(Exception):
            if self._sent and self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)

    @property
    def workers(self) -> int:
        """How many tasks can run at once. Batch jobs may still be queueing, so it is 2 at least."""
        return max(sum(self._client.nthreads().values()), 2)

    def run(self, tasks: Iterator[Task]) -> Iterator[Outcome]:
        """The tasks' outcomes as they finish. Only a few are ever held in memory."""
        try:
            yield from self._outcomes(tasks)
        except CancelledError, OSError:
            raise SwaysimError(
                "The Dask scheduler was lost. Run the same command to go on."
            ) from None

    def _outcomes(self, tasks: Iterator[Task]) -> Iterator[Outcome]:
        running, finished = {}, as_completed(loop=self._client.loop)

        def submit(task: Task) -> None:
            if not self._sent:
                self._sent = True
                if not self._client.nthreads():
                    print("The scheduler has no workers yet. Waiting for some.", file=sys.stderr)
                parcel = Parcel(pack(self._inputs, shared_disk=False))
                self._client.register_plugin(parcel, name=self._name)
            future = self._client.submit(_run, self._name, task, pure=False)
            running[future] = task
            finished.add(future)

        def top_up() -> None:
            for task in islice(tasks, max(3 * self.workers - len(running), 0)):
                submit(task)

        top_up()
        for future in finished:
            task = running.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:  # Dask has tried it on several workers already
                again, outcome = after_death(task, LIVES if len(task) == 1 else 1)
                for each in again:
                    submit(each)
            future.release()
            top_up()
            if outcome:
                yield outcome
