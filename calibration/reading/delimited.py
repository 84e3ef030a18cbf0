"""Rows of CSV, TSV and space-separated text.

Arrow parses a regular chunk. A chunk with comments, blank or ragged rows or a stray quote goes to
the `csv` module, which is slower but knows the line of each row.
"""

import csv
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from swaysim.abm.files.tables import ESCAPED
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import matches, to_arrow
from swaysim.calibration.reading.faults import Faults
from swaysim.calibration.reading.header import Shape, is_comment
from swaysim.calibration.reading.text import Chunk, has_open_quote

Rows = tuple[dict[str, pa.Array], np.ndarray]


def parse_delimited(chunk: Chunk, shape: Shape, faults: Faults) -> Block:
    """The wanted columns of a chunk, as text."""
    columns, lines = _regular(chunk, shape) or _irregular(chunk, shape, faults)
    if b"'" in chunk.data:
        columns = {role: _unescape(cells) for role, cells in columns.items()}
    headings = {role: shape.header[at] for role, at in shape.columns.items() if shape.header}
    return Block(columns, lines, faults, headings, semicolons=shape.delimiter == ";")


def _unescape(cells: pa.Array) -> pa.Array:
    """Drop the apostrophe that keeps a spreadsheet from running a cell."""
    escaped = pc.match_substring_regex(cells, ESCAPED)
    return pc.if_else(escaped, pc.utf8_slice_codeunits(cells, 1), cells)


def _regular(chunk: Chunk, shape: Shape) -> Rows | None:
    """The rows as Arrow reads them, or None if it might read them wrongly."""
    if not _looks_regular(chunk.data, shape):
        return None
    wanted = list(dict.fromkeys(map(str, shape.columns.values())))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk.data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(shape.width))),
                use_threads=False,
                block_size=len(chunk.data) + 1,
            ),
            pyarrow.csv.ParseOptions(delimiter=shape.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.string()),
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = {role: to_arrow(table[str(at)]) for role, at in shape.columns.items()}
    lines = np.arange(chunk.first, chunk.first + chunk.count, dtype=np.uint32)
    if len(table) != chunk.count:
        lines = lines[_starts_a_row(chunk.data)]
        if len(lines) != len(table) or any(
            matches(cells, "\n").any() for cells in columns.values()
        ):
            return None
    # Perhaps a blank row, or the header again where files were joined.
    first = to_arrow(table.column(0))
    for sign in ("", *shape.header[int(wanted[0]) :][:1]):
        if pc.equal(first, pa.scalar(sign, pa.string())).true_count:
            return None
    return columns, lines


def _looks_regular(data: bytes, shape: Shape) -> bool:
    if shape.width == 1 or has_open_quote(data):
        return False
    if shape.delimiter == " " and any(mark in data for mark in b"#%`\t"):
        return False
    padded_quote = f'{shape.delimiter} "'.encode()
    return not all(part in data for part in (b'"', b" ", padded_quote))  # one byte is found sooner


def _starts_a_row(data: bytes) -> np.ndarray:
    """Whether each line does, which it does not if the line break before it lies inside quotes."""
    text = np.frombuffer(data, np.uint8)
    quotes, ends = np.flatnonzero(text == ord('"')), np.flatnonzero(text == ord("\n"))
    return np.append(True, np.searchsorted(quotes, ends[:-1]) % 2 == 0)


def _irregular(chunk: Chunk, shape: Shape, faults: Faults) -> Rows:
    text, width = chunk.lines(), shape.width
    if shape.delimiter == " ":
        text = [line.replace("\t", " ").strip() for line in text]
    always_comments = shape.delimiter == " " or width == 1
    rows, lines, long, unclosed = [], [], [], []
    for at, cells in _records(text, shape.delimiter):
        if (always_comments or len(cells or ()) != width) and is_comment(text[at]):
            continue
        if cells is None:
            unclosed.append(chunk.first + at)
        elif shape.header and len(cells) > width and "".join(cells[width:]).strip():
            long.append(chunk.first + at)
        elif "".join(cells).strip() and (not shape.header or cells != shape.header):
            rows.append(cells if len(cells) >= width else cells + [""] * width)
            lines.append(chunk.first + at)
    faults.add(unclosed, "a quote is not closed where its cell ends")
    faults.add(long, f"it has more cells than the header's {width}")
    columns = {
        role: pa.array([row[at] for row in rows], pa.string()) for role, at in shape.columns.items()
    }
    return columns, np.array(lines, dtype=np.uint32)


def _records(text: list[str], delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each record and its first line. A stray quote costs one line, which comes as None."""
    at = 0
    while at < len(text):
        start, rest = at, (text[line] + "\n" for line in range(at, len(text)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield at, cells
                at = start + reader.line_num
        except csv.Error:
            yield at, None
            at += 1
