"""Threads for kernels that release the GIL.

Numba's own parallel loops can abort when two Python threads enter them at once, as two browser
tabs or Dask threads would. Plain threads have no such limit. Their number still follows
NUMBA_NUM_THREADS and `numba.set_num_threads`.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice, pairwise
from typing import Any
lazy from multiprocessing import set_start_method

lazy import numba


def allow_abrupt_exit() -> None:
    """Call this first in a process that may end without cleaning up.

    Under a start method that forks, Numba takes a semaphore, which Python then reports as leaked.
    """
    set_start_method("spawn", force=True)


def thread_count() -> int:
    """How many threads this caller may use."""
    return numba.get_num_threads()


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """Use no more than this many threads inside the block."""
    allowed = thread_count()
    numba.set_num_threads(min(threads, allowed))
    try:
        yield
    finally:
        numba.set_num_threads(allowed)


def thread_map[Item, Out](
    work: Callable[[Item], Out], items: Iterable[Item], streaming: bool = False
) -> Iterator[Out]:
    """`map` on threads, in order, for coarse work such as one window each.

    With `streaming` it works only a few items ahead, for what must never be held whole.
    """
    rest = iter(items)
    items = chain(first := list(islice(rest, 2)), rest)
    if len(first) < 2 or (threads := thread_count()) == 1:
        yield from map(work, items)
        return
    pool, running = ThreadPoolExecutor(threads), deque[Future[Out]]()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if streaming and len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C waits only for the items under way


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="swaysim")


def split(kernel: Callable[..., None], count: int, grain: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` over range(count), at least `grain` to a thread."""
    parts = min(count // grain, thread_count()) if count >= 2 * grain else 1
    first, *others = pairwise(count * part // parts for part in range(parts + 1))
    futures = [_pool(os.getpid()).submit(kernel, *span, *arguments) for span in others]
    try:
        kernel(*first, *arguments)
    finally:
        if futures:
            wait(futures)
    for future in futures:
        future.result()
