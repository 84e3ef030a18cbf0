"""Where a delimited table starts, and which columns to read. The names that we look for decide."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.columns import Layout
from swaysim.calibration.reading.ids import SPREADSHEET_ERROR
from swaysim.calibration.reading.interactions import find_type_column
from swaysim.calibration.reading.text import Chunk

SAMPLE_LINES = 100
_MARKS = "\t;,|"
_VALUE = re.compile(r"[-+.]?\d[^a-zA-Z]*|.*\d:\d\d.*|.*\b\d{4}\b.*")  # a number or a time
_KONECT = ("source", "target", "weight", "time")

Rows = dict[int, list[str]]  # cells, by line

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
    return line.startswith(("#", "%", "```")) and not re.match(SPREADSHEET_ERROR, line)


def find_shape(head: Chunk, layout: Layout, file: str) -> Shape:
    """Work out a file's shape from its first lines."""
    comments = re.match(rb"(?:(?:[#%].*)?\n)*", head.data)
    lines = head.lines(SAMPLE_LINES + (comments[0].count(b"\n") if comments else 0))
    body = {
        at: line
        for at, line in enumerate(lines)
        if line.strip(_MARKS + ' "') and not is_comment(line) and line[:4].lower() != "sep="
    }
    if not body:
        raise SwaysimError(f"{file} has no rows.")
    delimiter = _delimiter([*body.values()], layout)
    rows = {at: _cells(line, delimiter) for at, line in body.items()}
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    if len(layout.required) == 1:
        rows = _below_title(rows, layout)
    comment_rows = {at: _cells(lines[at].lstrip("#% "), delimiter) for at in range(min(body))}
    commented = {
        at: cells
        for at, cells in comment_rows.items()
        if len(cells) == width and layout.known(cells) > 1
    }

    if (top := _header_line(commented | rows, layout)) is None:
        konect = lines[0].startswith("%") and "weight" in layout.names
        header, skip, columns = [], min(rows), _unnamed_columns(rows, width, konect, layout, file)
    else:
        header = (commented | rows)[top]
        skip, width, columns = top + 1, len(header), layout.by_name(header, file)
    if layout.seeks_type(columns):
        columns |= find_type_column([rows[at] for at in rows if at >= skip], columns)
    return Shape(delimiter, skip, width, columns, header)


def _delimiter(lines: list[str], layout: Layout) -> str:
    """The mark between the names that we look for, or else that of a row well below any title."""
    for line in lines[:30]:
        for mark in _MARKS:
            if mark in line and layout.known(_cells(line, mark)) > 1:
                return mark
    rows, sniffer = lines[len(lines) // 2 :], csv.Sniffer()
    # A mark that many rows lack is part of some free text.
    line, marks = rows[0], [m for m in _MARKS if sum(m in row for row in rows) >= 0.75 * len(rows)]
    if line.count("\t") < len(layout.required) - 1 or re.fullmatch(r"\d+ \d+\t[\d.\s]+", line):
        line = line.replace("\t", " ")  # tabs and blanks together part these cells
    sniffer.preferred = marks if len(layout.required) == 1 else [*marks, " "]
    try:
        return sniffer.sniff(line, "".join(sniffer.preferred) or ",").delimiter
    except csv.Error:  # there is one column
        return ","


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return list(map(str.strip, cells))


def _below_title(rows: Rows, layout: Layout) -> Rows:
    """The rows of a list of ids. A title could be an id, so it takes two signs to tell one."""
    lines, texts, start = [*rows], [" ".join(row).strip() for row in rows.values()], 0
    for at, text in enumerate(texts[:-1][:3]):
        if not text[:1].isalpha() or layout.known(rows[lines[at]]):
            break
        ids = texts[at + 3 :] or texts[-1:]
        signs = (
            " " in text and not any(" " in other for other in ids),
            all(re.match(r"@|\d", other) for other in ids),
            lines[at + 1] > lines[at] + 1,  # a blank row follows
            layout.known(rows[lines[at + 1]]) > 0,
        )
        if sum(signs) > 1:
            start = at + 1
    return {at: rows[at] for at in lines[start:]}


def _header_line(rows: Rows, layout: Layout) -> int | None:
    """The line with the most known names, or else the last one above the first number or time."""
    filled = {at: sum(map(bool, cells)) for at, cells in rows.items()}
    first = next((at for at in rows if filled[at] >= len(layout.required)), min(rows))
    valued = (at for at in rows if at >= first and any(map(_VALUE.fullmatch, rows[at])))
    start = next(valued, end := max(rows) + 1)
    top = max((at for at in rows if at < start + 5), key=lambda at: layout.known(rows[at]))
    # Further down, one name is a user who happens to be called `id`.
    early = top <= first or (top <= start and filled[top] > 1)
    if layout.known(rows[top]) >= (1 if early else 2):
        return top
    if "time" not in layout.required or start == first:
        return None
    return first if start == end else max(at for at in rows if at < start)


def _unnamed_columns(
    rows: Rows, width: int, konect: bool, layout: Layout, file: str
) -> dict[str, int]:
    used = max((at + 1 for row in rows.values() for at, cell in enumerate(row) if cell), default=1)
    columns = layout.by_position(min(width, used), file, _KONECT if konect else ())
    # Under `--window all` a third column is skipped as the time, but may hold weights.
    guessed = columns.get("time") == 2 and "time" not in (*layout.required, *layout.chosen)
    skipped = used == 3 and guessed and layout.what == "log" and layout.names["weight"]
    if skipped and all(re.fullmatch(r"\d{1,3}(\.\d*)?", row[-1]) for row in rows.values()):
        raise SwaysimError(
            f"{file} has no header, so its third column could hold weights or times. "
            "Add --weight 3 or --weight none."
        )
    return columns
