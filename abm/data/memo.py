"""Results that are worked out once for a dataset."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])


def once_per_dataset(compute: Function, most: float = math.inf) -> Function:
    """Keep what `compute(dataset, *keys)` gives for as long as that dataset lives, up to `most`."""
    results: WeakKeyDictionary[Any, dict[tuple, Any]] = WeakKeyDictionary()

    @wraps(compute)
    def lookup(dataset: Any, *keys: Any, **named: Any) -> Any:
        known, key = results.setdefault(dataset, {}), (*keys, *named.items())
        if (result := known.get(key)) is None:
            if len(known) >= most:
                known.clear()
            result = known[key] = compute(dataset, *keys, **named)
        return result

    return cast(Function, lookup)


def recent_per_dataset(compute: Function) -> Function:
    """Like `once_per_dataset`, for large results of which only the last few are worth keeping."""
    return once_per_dataset(compute, most=32)
