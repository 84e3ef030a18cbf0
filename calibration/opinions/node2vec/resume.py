"""Finished windows on disk, so that an interrupted import need not read them again."""

from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from swaysim.calibration.opinions.graph import Window
from swaysim.calibration.opinions.settings import ReadoutSettings


def window_file(
    folder: Path, window: Window, stances: np.ndarray, settings: ReadoutSettings
) -> Path:
    """A file named after all that its content depends on, so that a stale one is never found."""
    digest = xxh3_128(repr((settings, version("swaysim"), version("umap-learn"))).encode())
    for array in (window.indptr, window.indices, window.weights, stances):
        digest.update(array.data)
    return folder / f"{digest.hexdigest()}.window"


def load_or_compute(file: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The complex numbers in a file. If it is missing or damaged, new ones, which are saved."""
    with suppress(FileNotFoundError):
        saved = file.read_bytes()
        if saved[:16] == xxh3_128(saved[16:]).digest():
            return np.frombuffer(saved[16:], complex)
    content = compute().tobytes()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(xxh3_128(content).digest() + content)
    return np.frombuffer(content, complex)
