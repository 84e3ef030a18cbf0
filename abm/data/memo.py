"""Results that are worked out once for a dataset."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from weakref import WeakKeyDictionary


def once_per_dataset[Function: Callable[..., Any]](
    compute: Function, room: float = math.inf
) -> Function:
    """Keep what `compute(dataset, *keys)` gives for as long as that dataset lives.

    With `room`, results are arrays, and it starts afresh once they take more bytes than that.
    """
    results: WeakKeyDictionary[Any, dict[tuple, Any]] = WeakKeyDictionary()

    @wraps(compute)
    def lookup(dataset: Any, *keys: Any, **named: Any) -> Any:
        known, key = results.setdefault(dataset, {}), (*keys, *named.items())
        if (result := known.get(key)) is None:
            if room < math.inf and sum(array.nbytes for array in list(known.values())) > room:
                known.clear()
            result = known[key] = compute(dataset, *keys, **named)
        return result

    return cast(Function, lookup)


def recent_per_dataset[Function: Callable[..., Any]](compute: Function) -> Function:
    """Like `once_per_dataset`, for arrays that would fill the memory if all were kept."""
    return once_per_dataset(compute, room=100e6)
