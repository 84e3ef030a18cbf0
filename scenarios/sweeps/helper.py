"""A local worker process. It talks to the sweep through its pipes, and opens no port."""

import os
import pickle
import signal
import sys
from contextlib import suppress


def main() -> None:
    """Take the inputs and a first cell, say that all is loaded, then run tasks until the end."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the sweep to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's rule prints must not end up among the replies

    def reply(message: object) -> None:
        pickle.dump(message, replies, protocol=5)
        replies.flush()

    from swaysim.scenarios.sweeps.inputs import unpack
    from swaysim.scenarios.sweeps.worker import Worker

    parcel, cell = pickle.load(sys.stdin.buffer)
    try:
        worker = Worker(unpack(parcel))
    except Exception as error:
        return reply(f"A worker could not open the scenario: {error}")
    del parcel
    worker.warm_up(cell)
    reply(None)
    while True:
        reply(worker.run(pickle.load(sys.stdin.buffer)))


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the sweep has gone
        main()
    os._exit(0)
