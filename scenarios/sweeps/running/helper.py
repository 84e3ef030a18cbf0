"""A local worker process. It talks to the sweep through its pipes, and opens no port."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

IDLE_SECONDS = 120


def _serve(reply: Callable[[object], None]) -> None:
    """One sweep: take its inputs, say that all is loaded, then run tasks until it sends None."""
    import numba

    from swaysim.scenarios.sweeps.inputs import unpack
    from swaysim.scenarios.sweeps.running.worker import Worker

    idle = threading.Timer(IDLE_SECONDS, os._exit, [0])
    idle.start()
    parcel, cell, threads, sys.path[:] = pickle.load(sys.stdin.buffer)
    idle.cancel()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    try:
        worker = Worker(unpack(parcel))
    except Exception as error:
        reply(f"A worker could not open the scenario: {error}")
        return
    del parcel
    worker.warm_up(cell)
    reply(None)
    while (task := pickle.load(sys.stdin.buffer)) is not None:
        reply(worker.run(task))
    reply(None)


def main() -> None:
    """Serve one sweep after another, until the process that started this one has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the sweep to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's rule prints must not end up among the replies

    def reply(message: object) -> None:
        pickle.dump(message, replies, protocol=5)
        replies.flush()

    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            _serve(reply)
    os._exit(0)


if __name__ == "__main__":
    main()
