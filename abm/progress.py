"""Progress bars for long work. Set TQDM_DISABLE=1 to turn them off."""

import sys
from threading import RLock

from tqdm import tqdm


class _Bar(tqdm):
    """tqdm's own lock is a semaphore, which Python reports as leaked when the app is stopped."""

    _lock = RLock()


def progress(description: str, total: int | None, unit: str = "step") -> tqdm:
    """A bar on stderr that appears only once the work has taken a moment.

    Use it as a context manager and call `update()` as work finishes.
    """
    pause = 0.2 if sys.stderr.isatty() else 5.0  # keeps logs short
    return _Bar(desc=description, total=total, unit=unit, delay=1.0, mininterval=pause, leave=False)
