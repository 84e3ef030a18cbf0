"""Arrays in a temporary file, so that a long run's history takes no memory."""

import math
import os
import tempfile
import weakref
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from swaysim.abm.errors import SwaysimError


class Clip(NamedTuple):
    """Where an array lies on a tape."""

    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]


class Tape:
    """An append-only store that keeps equal arrays once. The file goes when the tape does."""

    def __init__(self) -> None:
        # Unbuffered, so that a write to a full disk fails at once and earlier clips stay readable.
        self._file = tempfile.TemporaryFile(buffering=0, prefix="swaysim-live-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: dict[bytes, int] = {}

    def write(self, array: np.ndarray) -> Clip:
        """Store an array."""
        content = array.tobytes()
        if (digest := xxh3_128_digest(content)) not in self._offsets:
            offset, written = self._file.seek(0, os.SEEK_END), 0
            with suppress(OSError):
                written = self._file.write(content)
            if written < len(content):
                raise SwaysimError(
                    f"'{tempfile.gettempdir()}' has no room for this run's history. Free some, or "
                    "set TMPDIR to another folder."
                )
            self._offsets[digest] = offset
        return Clip(self._offsets[digest], array.dtype, array.shape)

    def read(self, clip: Clip) -> np.ndarray:
        """An array that was stored."""
        self._file.seek(clip.offset)
        content = self._file.read(math.prod(clip.shape) * clip.dtype.itemsize)
        return np.frombuffer(content, clip.dtype).reshape(clip.shape)

    def item(self, clip: Clip, index: int) -> float:
        """One entry of a flat array."""
        return self.read(Clip(clip.offset + index * clip.dtype.itemsize, clip.dtype, ())).item()
