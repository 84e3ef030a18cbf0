"""Results that are worked out once for a dataset."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])


def once_per_dataset(compute: Function, most: int | None = None) -> Function:
    """Keep what `compute(dataset, *keys)` gives for as long as that dataset lives.

    With `most`, it starts afresh once it holds that many results for one dataset.
    """
    results: WeakKeyDictionary[Any, dict[tuple, Any]] = WeakKeyDictionary()

    @wraps(compute)
    def lookup(dataset: Any, *keys: Any, **named: Any) -> Any:
        known, key = results.setdefault(dataset, {}), (*keys, *named.items())
        if (result := known.get(key)) is None:
            if len(known) == most:
                known.clear()
            result = known[key] = compute(dataset, *keys, **named)
        return result

    return cast(Function, lookup)
