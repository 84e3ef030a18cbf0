"""Numba functions that compile once per install, and then load quickly."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from filelock import FileLock
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):
    """Numba's cache: beside the source, or in the user's cache folder if that is read-only."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, and scipy.linalg with it. That takes longer
        # than most commands' work, and stored machine code needs only the runtime.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except EOFError, UnpicklingError:  # cut short, as by a power failure
            self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # Without the lock, two processes can store different signatures under one file name.
        with suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock")):
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, cached and without the GIL. Use it bare, or with more of Numba's options."""
    if function is None:
        return partial(compiled, **options)
    dispatcher = njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        dispatcher._cache = _Cache(function)
    return dispatcher
