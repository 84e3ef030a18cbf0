"""Where a delimited table starts, what parts its cells, and which columns to read.

General sniffers take a title for the header. Here the names that we look for decide.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.blocks import Chunk
from swaysim.calibration.reading.columns import Layout

DELIMITERS = "\t;,| "
SAMPLE_LINES = 100
_VALUE = re.compile(r"[-+.]?\d[^a-zA-Z]*|.*\d:\d\d.*|.*\b\d{4}\b.*")  # a number or a time
_KONECT = ("source", "target", "weight", "time")

csv.field_size_limit(1 << 30)


@dataclass(frozen=True)
class Shape:
    """How to read a delimited file.

    Attributes:
        delimiter: What parts the cells. A space stands for any run of blanks.
        skip: How many lines come before the first row.
        width: How many cells a row has.
        columns: Each role's position.
        header: The column names, or nothing if the file has none.
    """

    delimiter: str
    skip: int
    width: int
    columns: dict[str, int]
    header: list[str]


def is_comment(line: str) -> bool:
    """Whether a line starts like a comment of SNAP or KONECT, or like a Markdown fence."""
    return line.startswith(("#", "%", "```"))


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def find_shape(head: Chunk, layout: Layout, file: str) -> Shape:
    """Work out a file's shape from its first lines."""
    comments = re.match(rb"(?:(?:[#%].*)?\n)*", head.data)
    lines = head.before(SAMPLE_LINES + (comments[0].count(b"\n") if comments else 0)).lines()
    body = [
        at
        for at, line in enumerate(lines)
        if line.strip(DELIMITERS + '\n"') and not is_comment(line) and line[:4].lower() != "sep="
    ]
    if not body:
        raise SwaysimError(f"{file} has no rows.")
    sample = "".join(lines)
    marks = [mark for mark in DELIMITERS if mark in sample or mark == ","]
    delimiter = max(marks, key=lambda mark: _fit(lines, body, mark, layout))
    rows = [_cells(line, delimiter) for line in lines]
    width = Counter(len(rows[at]) for at in body).most_common(1)[0][0]

    for at in range(body[0]):  # a header may be written as a comment
        cells = _cells(lines[at].lstrip("#% "), delimiter)
        rows[at] = cells if len(cells) == width and layout.known(cells) > 1 else []
    needed = len(layout.required)
    first = next((at for at in body if _filled(rows[at]) >= needed), body[0])
    values = (at for at in body if at >= first and any(map(_VALUE.fullmatch, rows[at])))
    start = next(values, len(rows))
    top = max(range(min(start + 5, len(rows))), key=lambda at: layout.known(rows[at]))
    # Further down, one name is a user who happens to be called `id`.
    early = top <= first or (top <= start and _filled(rows[top]) > 1)
    if layout.known(rows[top]) < (1 if early else 2):
        if "time" not in layout.required or start == first:
            konect = lines[0].startswith("%") and "weight" in layout.names
            used = max(at + 1 for row in body for at, cell in enumerate(rows[row]) if cell)
            columns = layout.by_position(min(width, used), file, _KONECT if konect else ())
            if used == 3 and "weight" in layout.names and 2 not in columns.values():
                _refuse_lost_weights([rows[at][-1] for at in body], file)
            return Shape(delimiter, body[0], width, columns, [])
        top = max(at for at in body if at < start) if start < len(rows) else first
    return Shape(delimiter, top + 1, len(rows[top]), layout.by_name(rows[top], file), rows[top])


def _refuse_lost_weights(cells: list[str], file: str) -> None:
    """Under `--window all` a third column is skipped as the time, but may hold weights."""
    if all(re.fullmatch(r"\d{1,3}(\.\d*)?", cell) for cell in cells):
        raise SwaysimError(
            f"{file} has no header, so its third column could hold weights or times. "
            "Add --weight 3, or the header 'source,target,time'."
        )


def _fit(lines: list[str], body: list[int], mark: str, layout: Layout) -> tuple[int, bool, float]:
    """How well a delimiter does: by the names that it uncovers, then by the rows that it splits."""
    rows, needed = [_cells(lines[at], mark) for at in body], len(layout.required)
    enough = sum(len(cells) >= max(2, needed) for cells in rows) > len(rows) / 2
    split = sum(len(cells) > 1 for cells in rows) / len(rows)
    if mark == " " and (split <= 0.5 or needed == 1):
        return 0, False, 0.0  # blanks also stand in titles and names
    names = max(layout.known(cells) for cells in rows[:30])
    return names if names > 1 else 0, enough, 0.0 if enough else split  # a tie goes to the first
