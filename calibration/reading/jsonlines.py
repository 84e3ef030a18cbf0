"""Rows of JSON Lines: a known export, or records whose keys name the columns."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading import exports
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import to_arrow
from swaysim.calibration.reading.columns import Layout
from swaysim.calibration.reading.faults import Faults
from swaysim.calibration.reading.header import SAMPLE_LINES
from swaysim.calibration.reading.interactions import find_type_column
from swaysim.calibration.reading.text import Chunk

_BROKEN = "it is not a whole JSON record of the kind in this file"


def json_parser(head: Chunk, layout: Layout, faults: Faults) -> Callable[[Chunk], Block]:
    """The parser for a file that starts with this chunk."""
    sample, _, _ = _decode(head.lines(1000), 1, dict)
    if not sample:
        raise SwaysimError(
            f"{faults.name} is not JSON Lines, which has one whole record a line. "
            "`jq -c '.[]'` turns a JSON array into that."
        )
    export = next(filter(None, map(exports.recognise, sample)), None)
    if export and layout.what == "log" and not layout.chosen.keys() & {"source", "target", "type"}:
        return partial(_parse_export, *export, faults)
    paths = list(dict.fromkeys(path for record in sample for path in _paths(record)))
    columns = layout.by_name([".".join(path) for path in paths], faults.name)
    if layout.seeks_type(columns):
        rows = [[record.get(path[0]) for path in paths] for record in sample[:SAMPLE_LINES]]
        columns |= find_type_column(rows, columns)
    return partial(_parse_records, {role: paths[at] for role, at in columns.items()}, faults)


def _paths(record: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for key, value in record.items():
        inner = _paths(value) if isinstance(value, dict) else [()]
        yield from ((key, *path) for path in inner)


def _decode(texts: list[str], first: int, kind: type) -> tuple[list[Any], np.ndarray, list[int]]:
    """The records in some lines, their line numbers, and those of the lines that are broken."""
    decode: Any = msgspec.json.Decoder(kind).decode
    records, lines, broken = [], [], []
    for line, text in enumerate(texts, first):
        try:
            records.append(decode(text))
            lines.append(line)
        except msgspec.DecodeError, RecursionError:
            if text.strip() and not text.startswith(("```", "//", "#")):
                broken.append(line)
    return records, np.array(lines, dtype=np.uint32), broken


def _parse_export(
    kind: type, read: Callable[[Any], exports.Posts], faults: Faults, chunk: Chunk
) -> Block:
    records, lines, broken = _decode(chunk.lines(), chunk.first, kind)
    posts = [(post, at) for at, record in enumerate(records) for post in read(record)]
    # A broken page loses as many tweets as a whole one holds.
    faults.add(np.repeat(broken, max(1, round(len(posts) / max(1, len(records))))), _BROKEN)
    retweets = [post for post, _ in posts if post]
    columns = {
        role: to_arrow([retweet[at] for retweet in retweets])
        for at, role in enumerate(exports.ROLES)
    }
    lines = lines[[at for post, at in posts if post]]
    return Block(columns, lines, faults, {}, skipped=len(posts) - len(retweets))


def _parse_records(paths: dict[str, tuple[str, ...]], faults: Faults, chunk: Chunk) -> Block:
    fields = {key: f"field{at}" for at, key in enumerate({path[0] for path in paths.values()})}
    kind = msgspec.defstruct(
        "Row",
        [(name, Any, None) for name in fields.values()],
        rename={name: key for key, name in fields.items()},
        gc=False,
    )
    records, lines, broken = _decode(chunk.lines(), chunk.first, kind)
    faults.add(broken, _BROKEN)
    columns = {}
    for role, (first, *inner) in paths.items():
        cells = list(map(attrgetter(fields[first]), records))
        for key in inner:
            cells = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
        columns[role] = to_arrow(cells)
    return Block(columns, lines, faults, {role: ".".join(path) for role, path in paths.items()})
