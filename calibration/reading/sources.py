"""One way to read any table: a DataFrame, or a file of Parquet, JSON Lines or delimited text."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow.parquet import ParquetFile

from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location, read_manifest
from swaysim.abm.threads import thread_map
from swaysim.calibration.reading import SYNTHETIC_NOTE
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import to_arrow
from swaysim.calibration.reading.columns import Layout
from swaysim.calibration.reading.delimited import parse_delimited
from swaysim.calibration.reading.faults import Faults
from swaysim.calibration.reading.header import SAMPLE_LINES, find_shape
from swaysim.calibration.reading.interactions import find_type_column
from swaysim.calibration.reading.jsonlines import json_parser
from swaysim.calibration.reading.text import read_chunks

type Table = Location | pd.DataFrame
Jobs = Iterator[Callable[[], Block]]

BLOCK_ROWS = 1 << 17
_PARQUET, _JSON = {".parquet", ".pq"}, {".json", ".jsonl", ".ndjson"}
_TEXT = re.compile(r"(dictionary<values=)?(large_)?string")  # as Arrow names its types


def _suffixes(file: Location) -> set[str]:
    return {suffix.lower() for suffix in Path(file).suffixes}


def faults_of(table: Table, what: str) -> Faults:
    """An empty record of a table's unusable rows. `what` names a table that is no file."""
    if isinstance(table, pd.DataFrame):
        return Faults(f"the {what} table", "row")
    if not isinstance(table, str | PathLike):
        raise SwaysimError(
            f"The {what} must be a path or a pandas DataFrame, not {name_of(table)}."
        )
    return Faults(f"'{table}'", "row" if _PARQUET & _suffixes(table) else "line")


def name_of(table: object) -> str:
    """What a dataset records of its source: a file's name, without the folders above it."""
    return Path(table).name if isinstance(table, str | PathLike) else type(table).__name__


def is_synthetic(table: Table) -> bool:
    """Whether swaysim generated a table, or exported it from generated data."""
    if isinstance(table, pd.DataFrame):
        return bool(table.attrs.get("synthetic"))
    file = Path(table).resolve()
    kind, files = read_manifest(file.parent) or ("", {})
    return file.name in files and (kind == "synth" or SYNTHETIC_NOTE in files)


def read_blocks[Out](
    table: Table, layout: Layout, faults: Faults, convert: Callable[[Block], Out]
) -> Iterator[Out]:
    """Parse and convert a table's blocks on threads, and yield at least one, in order."""
    if isinstance(table, pd.DataFrame):
        jobs = _frame_jobs(table, layout, faults)
    elif not (file := Path(table)).exists():
        raise SwaysimError(f"There is no {layout.what} file at '{file}'.")
    elif file.is_dir():
        raise SwaysimError(f"'{file}' is a folder. Name the {layout.what} files in it.")
    else:
        jobs = (_parquet_jobs if faults.unit == "row" else _text_jobs)(file, layout, faults)
    return thread_map(lambda job: convert(job()), jobs, streaming=True)


def read_table(table: Table, layout: Layout) -> Block:
    """A whole table as one block."""
    faults = faults_of(table, layout.what)
    first, *others = blocks = list(read_blocks(table, layout, faults, lambda block: block))
    if not others:
        return first
    columns = {role: _joined([block.columns[role] for block in blocks]) for role in first.columns}
    lines = np.concatenate([block.lines for block in blocks])
    return Block(columns, lines, faults, first.headings, semicolons=first.semicolons)


def _joined(parts: list[pa.Array]) -> pa.Array:
    """JSON may hold numbers in one block and text in the next."""
    if len({part.type for part in parts}) > 1:
        return to_arrow([cell for part in parts for cell in part.to_pylist()])
    return pa.concat_arrays(parts)


def _text_jobs(file: Path, layout: Layout, faults: Faults) -> Jobs:
    chunks = read_chunks(file)
    if (head := next(chunks, None)) is None:
        raise SwaysimError(f"{faults.name} is empty.")
    if head.data[:1000].count(0) > 2:
        raise SwaysimError(
            f"{faults.name} is not UTF-8 text. Save a workbook or UTF-16 text as 'CSV UTF-8'. "
            "Unpack a zip file, and end a Parquet file's name in .parquet."
        )
    if _JSON & _suffixes(file) or head.data.startswith(b'{"'):
        parse = json_parser(head, layout, faults)
    else:
        shape = find_shape(head, layout, faults.name)
        parse, head = partial(parse_delimited, shape=shape, faults=faults), head.after(shape.skip)
    return (partial(parse, chunk) for chunk in chain([head], chunks))


def _typed_jobs(
    batches: Iterable[dict[str, pa.Array]], headings: dict[str, str], faults: Faults
) -> Jobs:
    first, named = 1, not all(map(str.isdecimal, headings.values()))
    for batch in batches:
        columns = {role: to_arrow(batch[name]) for role, name in headings.items()}
        rows = len(next(iter(columns.values())))
        lines = np.arange(first, first + rows, dtype=np.uint32)
        yield partial(Block, columns, lines, faults, headings if named else {})
        first += rows


def _frame_jobs(frame: pd.DataFrame, layout: Layout, faults: Faults) -> Jobs:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    names = list(map(str, frame.columns))
    if names == list(map(str, range(len(names)))):
        columns = layout.by_position(len(names), faults.name)
    else:
        columns = layout.by_name(names, faults.name)
    if layout.seeks_type(columns):
        columns |= find_type_column(frame[:SAMPLE_LINES].to_numpy(object).tolist(), columns)
    batches = (
        {names[at]: frame.iloc[start : start + BLOCK_ROWS, at] for at in columns.values()}
        for start in range(0, len(frame) or 1, BLOCK_ROWS)
    )
    return _typed_jobs(batches, {role: names[at] for role, at in columns.items()}, faults)


def _parquet_jobs(file: Path, layout: Layout, faults: Faults) -> Jobs:
    pa.array(pd.PeriodIndex([], freq="D").array)  # until Arrow has met periods, it reads counts
    try:
        with file.open("rb") as stream:
            parquet = ParquetFile(stream)
            names = parquet.schema_arrow.names
            columns = layout.by_name(names, faults.name)
            if layout.seeks_type(columns):
                texts = [f.name for f in parquet.schema_arrow if _TEXT.match(str(f.type))]
                for head in islice(parquet.iter_batches(SAMPLE_LINES, columns=texts), 1):
                    rows = [[*map(row.get, names)] for row in head.to_pylist()]
                    columns |= find_type_column(rows, columns)
            headings = {role: names[at] for role, at in columns.items()}
            batches = parquet.iter_batches(BLOCK_ROWS, columns=sorted({*headings.values()}))
            if not parquet.metadata.num_rows:
                batches = [parquet.schema_arrow.empty_table()]
            yield from _typed_jobs(batches, headings, faults)
    except (pa.ArrowException, OSError) as error:
        raise SwaysimError(f"{faults.name} cannot be read as Parquet: {error}") from None
