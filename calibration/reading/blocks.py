"""Pieces of a table, small enough to parse on a thread each and to keep memory flat."""

import bz2
import codecs
import lzma
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from isal import igzip, isal_zlib

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.faults import Faults

CHUNK_BYTES = 4 << 20
_OPENERS: dict[str, Callable[..., Any]] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_LONGEST_CELL = 500  # lines


@dataclass(frozen=True)
class Block:
    """Some rows of a table.

    Attributes:
        columns: The cells, by role: text from a text file, of any type otherwise.
        lines: Where each row stands in its file.
        faults: Where to record the rows that cannot be used.
        headings: What the file calls each role's column, where it has a header.
        skipped: How many records were no retweets, and are not among the rows.
        semicolons: Whether semicolons part the cells, as where a comma is the decimal mark.
    """

    columns: dict[str, pa.Array]
    lines: np.ndarray
    faults: Faults
    headings: dict[str, str]
    skipped: int = 0
    semicolons: bool = False

    def keep(self, rows: np.ndarray) -> "Block":
        """The rows where a mask is true."""
        if rows.all():
            return self
        columns = {role: cells.filter(rows) for role, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def reject(self, rows: np.ndarray, role: str, reason: str) -> None:
        """Record rows as unusable. Their cells in one column fill the `{}` in `reason`."""
        if rows.any():
            self.faults.add(self.lines[rows], reason, self.columns[role].filter(rows))


@dataclass(frozen=True)
class Chunk:
    """Whole lines of a text file, each ended by a line feed."""

    data: bytes
    first: int
    count: int

    def lines(self) -> list[str]:
        """The lines as text. Ids that were not UTF-8 are refused later."""
        return [line + "\n" for line in self.data.decode(errors="replace").split("\n")[:-1]]

    def before(self, lines: int) -> "Chunk":
        """The first lines of this chunk."""
        rest = self.after(min(lines, self.count))
        return Chunk(
            self.data[: len(self.data) - len(rest.data)], self.first, self.count - rest.count
        )

    def after(self, lines: int) -> "Chunk":
        """This chunk without its first lines."""
        return Chunk(self.data.split(b"\n", lines)[-1], self.first + lines, self.count - lines)


def count_bytes(data: bytes, byte: str) -> int:
    """Several times quicker than `bytes.count`, and it releases the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def read_chunks(file: Path) -> Iterator[Chunk]:
    """Cut a text file, compressed or not, at line ends that lie outside quotes."""
    first = 1
    with _OPENERS.get(file.suffix.lower(), open)(file, "rb") as stream:
        try:
            while data := stream.read(CHUNK_BYTES) + stream.readline():
                if b'"' in data and count_bytes(data, '"') % 2:
                    data += b"".join(_rest_of_cell(stream))
                if first == 1:
                    data = data.removeprefix(codecs.BOM_UTF8)
                if b"\r" in data:
                    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                if not data.endswith(b"\n"):
                    data += b"\n"
                yield (chunk := Chunk(data, first, count_bytes(data, "\n")))
                first += chunk.count
        except (OSError, EOFError, isal_zlib.error, lzma.LZMAError) as error:  # type: ignore[misc]
            raise SwaysimError(f"'{file}' is damaged or cut short: {error}.") from None


def _rest_of_cell(stream: Any) -> Iterator[bytes]:
    """Lines up to the one that closes a quote. The limit is for a quote that never closes."""
    for _ in range(_LONGEST_CELL):
        yield (line := stream.readline())
        if line.count(b'"') % 2:
            return
