"""Work on threads, for a file that must never be held whole."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from swaysim.abm.threads import thread_count

Item = TypeVar("Item")
Out = TypeVar("Out")


def stream_map(work: Callable[[Item], Out], items: Iterable[Item]) -> Iterator[Out]:
    """`map` on threads, in order. Unlike `thread_map`, it works only a few items ahead."""
    rest = iter(items)
    if len(first := list(islice(rest, 2))) < 2:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(threads := thread_count()) as pool:
        running: deque[Future[Out]] = deque()
        for item in chain(first, rest):
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
