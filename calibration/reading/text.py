"""A text file in chunks of whole lines, small enough to parse on a thread each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from xopen import xopen

from swaysim.abm.errors import SwaysimError

CHUNK_SIZE = 1 << 21  # characters
_FIRST_LINES = 100_000  # come in half chunks, so that a small file keeps two threads busy
_LONGEST_CELL = 500  # lines. The limit is for a quote that never closes.


@dataclass(frozen=True)
class Chunk:
    """Whole lines, each ended by a line feed.

    Attributes:
        data: The lines in UTF-8, as Arrow and msgspec take them.
        first: The first line's number, from 1.
        count: How many lines there are.
    """

    data: bytes
    first: int
    count: int

    def lines(self, most: int = -1) -> list[str]:
        """The lines, or the first few, without their ends."""
        return [line.decode() for line in self.data.split(b"\n", most)[:-1]]

    def after(self, lines: int) -> Chunk:
        """This chunk without its first lines."""
        return Chunk(self.data.split(b"\n", lines)[-1], self.first + lines, self.count - lines)


def count_bytes(data: bytes, byte: str) -> int:
    """Several times quicker than `bytes.count`, and it releases the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def has_open_quote(data: bytes) -> bool:
    """Whether the quotes are odd in number."""
    return b'"' in data and count_bytes(data, '"') % 2 == 1


def read_chunks(file: Path) -> Iterator[Chunk]:
    """Cut a text file, compressed or not, at line ends that lie outside quotes."""
    first = 1
    try:
        with xopen(file, "rt", threads=0, encoding="utf-8-sig", errors="replace") as stream:
            while text := stream.read(CHUNK_SIZE if first > _FIRST_LINES else CHUNK_SIZE // 2):
                data = (text + stream.readline()).encode()
                if has_open_quote(data):
                    data += "".join(_rest_of_cell(stream)).encode()
                if not data.endswith(b"\n"):
                    data += b"\n"
                yield (chunk := Chunk(data, first, count_bytes(data, "\n")))
                first += chunk.count
    except PermissionError, MemoryError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise SwaysimError(f"'{file}' is damaged or cut short: {error}.") from None


def _rest_of_cell(lines: Iterator[str]) -> Iterator[str]:
    for line in islice(lines, _LONGEST_CELL):
        yield line
        if line.count('"') % 2:
            return
