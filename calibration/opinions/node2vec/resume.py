"""Finished windows on disk, so that an interrupted import need not read them again."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from threading import get_ident
from zipfile import BadZipFile

import numpy as np
from xxhash import xxh3_128

from swaysim.calibration.opinions.graph import Window
from swaysim.calibration.opinions.settings import ReadoutSettings

Arrays = tuple[np.ndarray, ...]


def window_file(
    folder: Path, window: Window, stances: np.ndarray, settings: ReadoutSettings
) -> Path:
    """A file named after all that its content depends on, so that a stale one is never found."""
    digest = xxh3_128(repr((settings, version("swaysim"), version("umap-learn"))).encode())
    for array in (window.indptr, window.indices, window.weights, stances):
        digest.update(array.data)
    return folder / f"{digest.hexdigest()}.npz"


def load_or_compute(file: Path, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays in a file, or if it is missing or damaged, new ones, which are then saved."""
    try:
        with file.open("rb") as stream, np.load(stream) as saved:
            return tuple(saved.values())
    except (OSError, ValueError, EOFError, BadZipFile):
        arrays = compute()
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(f".{get_ident()}.npz")
    np.savez(partial, *arrays)
    partial.replace(file)
    return arrays
