"""A sweep's results on disk. Each file appears whole or not at all, and is known by its checksum.

A finished task is saved at once under `state/`. Now and then those files are merged into one
under `results/`, which counts as done once its ledger, with the last values, is written too.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from swaysim.abm.files.folders import checksum
from swaysim.scenarios.sweeps.running.tasks import Span
from swaysim.scenarios.sweeps.storage import records
from swaysim.scenarios.sweeps.storage.folder import RESULTS, STATE, draft

PART = re.compile(r"part-\d{5,}\.parquet")  # and not a copy that someone left beside it
FIRST_MERGE = 2.0  # seconds. Each later wait is as long as all before it, so files stay few.
MERGE_BYTES = 250_000_000
GROUP_ROWS = 150_000


def write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, where: Any) -> None:
    """Stream trajectories into one file."""
    repeating = [each.name for each in schema if not pa.types.is_floating(each.type)]
    options = {"use_dictionary": repeating, "write_statistics": repeating}
    with pq.ParquetWriter(where, schema, compression="zstd", compression_level=1, **options) as out:
        held: list[pa.Table] = []
        for table in tables:
            held.append(table)
            if sum(map(len, held)) >= GROUP_ROWS:
                out.write_table(records.joined([schema.empty_table(), *held]))
                held = []
        if held:
            out.write_table(records.joined([schema.empty_table(), *held]))


class Parts:
    """The results in a folder. Opening it reads only.

    Attributes:
        done: The replicates that are saved, by the cell's number.
        damaged: The names of result files that were missing or changed. Their cells run again.
        misses: The interventions that reached nobody, as the fields of `records.Miss`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.damaged = folder, list[str]()
        self.done: dict[int, list[Span]] = defaultdict(list)
        self.misses: list[Any] = []
        self._ledgers: dict[Path, Path] = {}  # with the results of each
        self._pending: list[Path] = []
        self._facts = records.merged_facts([])
        for ledger in self._named("ledger"):
            results = folder / RESULTS / f"part-{ledger.name.split('-')[1]}.parquet"
            facts = records.facts_of(pq.read_schema(ledger)) if _intact(ledger) else None
            if facts and results.is_file() and checksum(results) == facts["results"]:
                self._ledgers[ledger] = results
                self._note(facts)
            else:
                self.damaged.append(results.name)
        for file in filter(_intact, self._named("task")):
            facts = records.facts_of(_finals(file).schema)
            # After a kill in the middle of a merge, a task can be in a ledger already.
            if not any(self._overlaps(*piece) for piece in facts["pieces"]):
                self._pending.append(file)
                self._note(facts)
        self._began = self._merged = time.monotonic()

    @property
    def notices(self) -> list[str]:
        """What to know before reading any of the results."""
        return self._facts["notices"]

    @property
    def about_people(self) -> bool:
        """Whether every cell's effects may be worded as findings."""
        return self._facts["about_people"]

    def _named(self, kind: str) -> list[Path]:
        return sorted((self.folder / STATE).glob(f"{kind}-*-*"))

    def _overlaps(self, number: int, first: int, count: int) -> bool:
        return any(a < first + count and first < a + n for a, n in self.done.get(number, ()))

    def _note(self, facts: dict[str, Any]) -> None:
        for number, first, count in facts["pieces"]:
            self.done[number].append((first, count))
        merged = records.merged_facts([self._facts, facts])
        self.misses += merged["misses"]
        self._facts = merged | {"pieces": [], "misses": []}

    def clear_leftovers(self) -> None:
        """Remove what a killed sweep left half done, and damaged files."""
        kept = {*self._ledgers, *self._ledgers.values(), *self._pending}
        results = (self.folder / RESULTS).glob("part-*.parquet")
        ours = [file for file in results if PART.fullmatch(file.name)]
        for file in {*self._named("ledger"), *self._named("task"), *ours} - kept:
            file.unlink()

    def _keep(self, file: Path, name: str, suffix: str) -> Path:
        return file.replace(file.with_name(f"{name}-{checksum(file)}{suffix}"))

    def add(self, record: bytes) -> None:
        """Save a task's results."""
        with draft(self.folder) as file:
            file.write_bytes(record)
            self._pending.append(self._keep(file, f"task-{len(self._pending):05}", ".arrows"))
        self._note(records.facts_of(next(records.decode(record)).schema))
        due = time.monotonic() - self._merged > max(FIRST_MERGE, self._merged - self._began)
        if due or len(self._pending) * len(record) > MERGE_BYTES:
            self.merge()

    def merge(self) -> None:
        """Move the saved tasks into one Parquet file."""
        if not self._pending:
            return
        number = 1 + max((int(file.name.split("-")[1]) for file in self._ledgers), default=-1)
        results = self.folder / RESULTS / f"part-{number:05}.parquet"
        results.parent.mkdir(exist_ok=True)
        finals = [_finals(file) for file in self._pending]
        facts = records.merged_facts([records.facts_of(table.schema) for table in finals])
        # Tasks with the same last values have the same columns, so one of each kind is enough.
        kinds = dict(zip((tuple(t.column_names) for t in finals), self._pending, strict=True))
        schema = pa.unify_schemas([_trajectories(file).schema for file in kinds.values()])
        with draft(self.folder) as file:
            write_parquet(map(_trajectories, self._pending), schema, file)
            facts["results"] = checksum(file)
            file.replace(results)
            pq.write_table(records.with_facts(records.joined(finals), facts), file)
            self._ledgers[self._keep(file, f"ledger-{number:05}", ".parquet")] = results
        for file in self._pending:
            file.unlink()
        self._pending, self._merged = [], time.monotonic()

    def finals(self, columns: list[str]) -> Iterator[pa.Table]:
        """The last values that are saved, a file at a time, in those columns that a file has."""
        for ledger in self._ledgers:
            yield pq.ParquetFile(ledger).read(columns, use_threads=False)
        yield from map(_finals, self._pending)


def _intact(file: Path) -> bool:
    return file.stem.rpartition("-")[2] == checksum(file)


def _finals(file: Path) -> pa.Table:
    return next(records.decode(file.read_bytes()))


def _trajectories(file: Path) -> pa.Table:
    _, table = records.decode(file.read_bytes())
    return table
