"""Progress bars for long work. Set TQDM_DISABLE=1 to turn them off."""

import sys

from tqdm import tqdm


def progress(description: str, total: int | None, unit: str = "step") -> tqdm:
    """A bar on stderr that appears only once the work has taken a moment.

    Use it as a context manager and call `update()` as work finishes.
    """
    pause = 0.2 if sys.stderr.isatty() else 5.0  # keeps logs short
    return tqdm(desc=description, total=total, unit=unit, delay=1.0, mininterval=pause, leave=False)
