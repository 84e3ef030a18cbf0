"""The rows of a log's files as arrays of numbers, one entry a retweet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.abm.errors import SwaysimError
from swaysim.abm.progress import progress
from swaysim.calibration.reading.accounts import Accounts
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import as_text, matches
from swaysim.calibration.reading.clock import OTHER_ORDER, Clock
from swaysim.calibration.reading.columns import Layout
from swaysim.calibration.reading.direction import Columns
from swaysim.calibration.reading.faults import Faults
from swaysim.calibration.reading.ids import Names
from swaysim.calibration.reading.interactions import (
    SKIPPED,
    UNKNOWN,
    Types,
    unknown_beside_retweets,
)
from swaysim.calibration.reading.numbering import Numbering, fingerprints
from swaysim.calibration.reading.numbers import read_weights
from swaysim.calibration.reading.repeats import Rows
from swaysim.calibration.reading.sources import Table, faults_of, read_blocks

SIDES = ("source", "target")
_NO_ID = r"^\s*(NA|NaN|nan|None|null|NULL)?\s*$"  # where ids are numbers
_DEFAULTS = {  # for a block without the column
    "weight": 1,
    "tweet": 0,
    "type": UNKNOWN,
    "month_first": np.inf,
    "source_handle": -1,
    "target_handle": -1,
}


@dataclass
class Events:
    """Retweets in the order of the files.

    Attributes:
        rows: `source`, `target`, `time`, `line` and `file`, and `weight` and `tweet` if given.
        accounts: Whom `source` and `target` number.
        files: Each file's unusable rows.
        others: How many records of each file were no retweets.
        columns: What the first file calls the columns that were read.
        unsure: The files in which nothing says which column retweets, by their columns.
    """

    rows: Rows
    accounts: Accounts
    files: list[Faults]
    others: np.ndarray
    columns: dict[str, str]
    unsure: dict[Columns, set[int]]

    def __len__(self) -> int:
        return len(self.rows["line"])

    def drop(self, rows: np.ndarray) -> int:
        """Leave out the rows where a mask is true, and say how many they were."""
        if count := int(np.count_nonzero(rows)):
            kept = ~rows
            for role in self.rows:
                self.rows[role] = self.rows[role][kept]
        return count

    def by_file(self, rows: np.ndarray) -> list[tuple[Faults, np.ndarray]]:
        """The positions where a mask is true, file by file."""
        found = np.flatnonzero(rows)
        files, starts = np.unique(self.rows["file"][found], return_index=True)
        parts = np.split(found, starts)[1:]
        return [(self.files[file], part) for file, part in zip(files, parts, strict=True)]


class _Gathered:
    """Arrays that grow a block at a time. Joining kept blocks takes twice the memory."""

    def __init__(self) -> None:
        self._arrays: Rows = {}
        self.count = 0

    def append(self, part: Rows) -> None:
        start, stop = self.count, self.count + len(part["line"])
        for role in part.keys() - self._arrays.keys():
            self._arrays[role] = np.full(start, _DEFAULTS.get(role, 0), part[role].dtype)
        for role, array in self._arrays.items():
            if len(array) < stop:
                self._arrays[role] = np.empty(3 * stop, array.dtype)  # untouched pages are free
                self._arrays[role][:start] = array[:start]
            self._arrays[role][start:stop] = part[role] if role in part else _DEFAULTS[role]
        self.count = stop

    def rows(self) -> Rows:
        """Hand the arrays over."""
        return {role: self._arrays.pop(role)[: self.count] for role in [*self._arrays]}


def read_events(tables: Sequence[Table], layout: Layout, clock: Clock, types: Types) -> Events:
    """Read a log's files. Rows without a usable id, time or weight are recorded and left out."""
    ids, handles = Numbering(), Numbering()
    files, others = [faults_of(table, "log") for table in tables], np.zeros(len(tables), int)
    gathered = _Gathered()
    columns: dict[str, str] = {}
    starts: dict[int, Faults] = {}
    unsure, convert = defaultdict(set), partial(_convert, clock, types)
    with progress("Reading", None, " rows") as bar:
        for file, (table, faults) in enumerate(zip(tables, files, strict=True)):
            starts[gathered.count] = faults
            for block, part in read_blocks(table, layout, faults, convert):
                for role, texts in block.columns.items():
                    part[role] = (ids if role in SIDES else handles).codes(texts, part[role])
                part["file"] = np.full(len(block.lines), file, np.min_scalar_type(len(tables)))
                gathered.append(part)
                columns = columns or block.headings
                others[file] += block.skipped
                ends = Columns(*(block.headings[side] for side in SIDES if block.headings))
                if "tweet" not in part and not ends.tell():
                    unsure[ends].add(file)
                bar.update(len(block.lines) + block.skipped)
    types.check_chosen()
    rows = gathered.rows()
    rows["time"] = clock.settle(starts, rows["time"], rows.pop("month_first", None))

    names = Names(ids.texts())
    events = Events(rows, Accounts(names.ids), files, others, columns, unsure)
    if "type" in rows:
        unknown = unknown_beside_retweets(rows.pop("type"), rows["file"])
        others += np.bincount(rows["file"][unknown], minlength=len(files))
        events.drop(unknown)
    for side in SIDES:
        if (names.rows < 0).any():
            bad = (names.rows < 0)[rows[side]]
            for faults, at in events.by_file(bad):
                names.reject(rows[side][at], rows["line"][at], side, faults)
            events.drop(bad)
        rows[side] = names.rows[rows[side]]
    for faults, at in events.by_file(unread := np.isnan(rows["time"])):
        faults.add(rows["line"][at], OTHER_ORDER)
    events.drop(unread)
    events.accounts = _with_handles(names.ids, handles.texts(), rows)
    return events


def _convert(clock: Clock, types: Types, block: Block) -> tuple[Block, Rows]:
    """A block's usable rows. What is left in the block is text, whose fingerprints are given."""
    block, part = _retweets(block, types)
    cells, usable = block.columns, np.ones(len(block.lines), dtype=bool)
    if "weight" in cells:
        part["weight"] = read_weights(block, usable)
    if {"day", "time"} <= cells.keys():
        block = _join_day(block)
    part |= clock.read(block, usable) if "time" in cells else {"time": np.zeros(len(usable))}
    if not usable.all():
        block, part = block.keep(usable), {role: part[role][usable] for role in part}
    if "tweet" in cells:
        tweets = as_text(block.columns["tweet"])
        part["tweet"] = fingerprints(tweets)[:, 0] * ~matches(tweets, rf"{_NO_ID}|[eE]\+")
    texts = {role: as_text(block.columns[role]) for role in cells if role.startswith(SIDES)}
    part |= {role: fingerprints(column) for role, column in texts.items()}
    part["line"] = block.lines
    return replace(block, columns=texts), part


def _retweets(block: Block, types: Types) -> tuple[Block, Rows]:
    """A block without the rows that are known to be no retweets, and the others' types."""
    cells, kept, part = block.columns, np.ones(len(block.lines), dtype=bool), {}
    if "retweeted" in cells:
        kept &= ~matches(as_text(cells["retweeted"]), _NO_ID)
    if "type" in cells:
        meanings = types.read(cells["type"])
        kept &= meanings != SKIPPED
        part["type"] = meanings[kept]
    elif types.keep:
        raise SwaysimError(f"{block.faults.name} has no column of types. Name it with --type.")
    return replace(block.keep(kept), skipped=block.skipped + int(np.count_nonzero(~kept))), part


def _join_day(block: Block) -> Block:
    """Spreadsheets often hold the date in one column, and the time of day in the next."""
    if not matches(as_text(block.columns["time"][:20]), r"^\s*\d\d?:\d\d").any():
        return block
    joined = pc.binary_join_element_wise(
        *(as_text(block.columns[role]) for role in ("day", "time")), " "
    )
    return replace(block, columns=block.columns | {"time": joined})


def _with_handles(ids: pa.Array, handles: pa.Array, rows: Rows) -> Accounts:
    """Take the handle columns out of `rows`, and keep each account's distinct handles."""
    handles = pc.utf8_ltrim(pc.utf8_trim_whitespace(handles), "@")
    filled = np.append(pc.binary_length(handles).to_numpy() > 0, False)  # -1 is no handle
    seen: dict[str, list[np.ndarray]] = defaultdict(list)
    for side in SIDES:
        if (codes := rows.pop(f"{side}_handle", None)) is not None:
            for role, column in (("owner", rows[side]), ("handle", codes), ("time", rows["time"])):
                seen[role].append(column[filled[codes]])
    if not filled.any():
        return Accounts(ids)
    table = pa.table({role: pa.chunked_array(columns) for role, columns in seen.items()})
    used = table.group_by(["owner", "handle"]).aggregate([("time", "max")])
    used = used.sort_by([("time_max", "ascending"), ("handle", "ascending")])
    return Accounts(ids, handles.take(used["handle"].to_numpy()), used["owner"].to_numpy())
