"""Worker processes: starting them early, talking to them, and keeping them for the next sweep.

They are started afresh, never forked, and do not import the user's script, so it needs no
`__main__` guard. One that is left idle ends by itself (see `helper.py`).
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

DEATH = (EOFError, OSError, ValueError, pickle.UnpicklingError)  # what `ask` raises once it is gone
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Helper:
    """A worker process. Whoever talks to it holds `turn`."""

    def __init__(self) -> None:
        environment = os.environ | dict.fromkeys(_ONE_THREAD, "1") | {"TQDM_DISABLE": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        command = [sys.executable, "-P", "-m", "swaysim.scenarios.sweeps.running.helper"]
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        self.turn = threading.Lock()
        atexit.register(self.end)

    def ask(self, message: object) -> Any:
        """Send a message, and wait for the reply."""
        pickle.dump(message, self.process.stdin, protocol=5)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def end(self) -> None:
        """Kill it, whatever it is doing."""
        atexit.unregister(self.end)
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                pipe.close()


@cache
def _idle(process: int) -> list[Helper]:
    """One list a process, since a forked child must not use its parent's helpers."""
    return []


def start_early(count: int) -> None:
    """Have this many helpers load their libraries while this process loads its own."""
    idle = _idle(os.getpid())
    idle += [Helper() for _ in range(count - len(idle))]


def borrow() -> Helper:
    """An idle helper, or a new one."""
    with suppress(IndexError):
        while (helper := _idle(os.getpid()).pop()).process.poll() is not None:
            helper.end()
        return helper
    return Helper()


def give_back(helpers: list[Helper]) -> None:
    """Keep helpers for the next sweep, even those that are still starting."""
    _idle(os.getpid()).extend(helper for helper in helpers if helper.process.poll() is None)
