"""Worker processes, from both ends of their pipes. They open no port.

`multiprocessing` would import the user's script again, which then needs a `__main__` guard. Its
pools, and loky's, also break as a whole when one worker dies. These start afresh, one by one, and
end as soon as the sweep's own process has gone.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

lazy from swaysim.abm.threads import allow_abrupt_exit
lazy from swaysim.scenarios.sweeps.running.tasks import Stopped

IDLE_SECONDS = 120
DEATH = (EOFError, OSError, ValueError, pickle.UnpicklingError)  # what a broken pipe raises
_QUIET = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TQDM_DISABLE")  # set to 1


class Process:
    """A worker process, as the sweep sees it. Whoever talks to it holds `turn`."""

    def __init__(self) -> None:
        path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self.child: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_QUIET, "1") | path,
            # A group of its own, since Ctrl-C is for the sweep to handle.
            process_group=0 if os.name == "posix" else None,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.turn = threading.Lock()
        atexit.register(self.end)

    def ask(self, message: object) -> Any:
        """Send a message, and wait for the reply."""
        _send(message, self.child.stdin)
        return pickle.load(self.child.stdout)

    def end(self) -> None:
        """Kill it, whatever it is doing."""
        atexit.unregister(self.end)
        self.child.kill()
        self.child.wait()
        for pipe in (self.child.stdin, self.child.stdout):
            with suppress(OSError):
                pipe.close()


def start_spare() -> None:
    """Start one process before anything is known of the sweep, if a second core can load it."""
    if (os.process_cpu_count() or 1) > 1 and not idle():
        idle().append(Process())


def idle() -> list[Process]:
    """The processes that wait for a sweep. Take from this list, and put back into it."""
    waiting = _idle(os.getpid())
    for process in [each for each in waiting if each.child.poll() is not None]:
        waiting.remove(process)
        process.end()
    return waiting


@cache
def _idle(parent: int) -> list[Process]:
    """One list a process, since a forked child must not use its parent's workers."""
    return []


def _send(message: object, pipe: BinaryIO) -> None:
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


def _serve(replies: BinaryIO, parent: int) -> None:
    """One sweep: take its inputs, say that all is loaded, then run tasks until it sends None."""
    # Not lazy: these load while the sweep's own process reads the data.
    from swaysim.scenarios.sweeps.inputs import unpack
    from swaysim.scenarios.sweeps.running.worker import Worker

    give_up = threading.Timer(IDLE_SECONDS, os._exit, [0])
    give_up.start()
    parcel, cell, threads, sys.path[:] = pickle.load(sys.stdin.buffer)
    give_up.cancel()
    try:
        worker = Worker(unpack(parcel), threads, over=lambda: os.getppid() != parent)
    except Exception as error:
        return _send(f"A worker could not open the scenario: {error}. Use one worker.", replies)
    del parcel
    worker.warm_up(cell)
    _send(None, replies)
    while (task := pickle.load(sys.stdin.buffer)) is not None:
        _send(worker.run(task), replies)
    return _send(None, replies)


def _main() -> None:
    """Serve one sweep after another, until the process that started this one has gone."""
    allow_abrupt_exit()
    replies, parent = os.fdopen(os.dup(1), "wb"), os.getppid()
    os.dup2(2, 1)  # what a user's rule prints must not end up among the replies
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError, Stopped):
        while True:
            _serve(replies, parent)
    os._exit(0)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # imports make many objects, and little garbage
    _main()
