"""A task's results as bytes, which pass from a worker to the disk unopened."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

SOURCE = "\0"  # in a notice, it follows the name of the swept dataset or fit that gave it
_LZ4 = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


class Miss(NamedTuple):
    """An intervention that reached nobody in some consecutive replicates of a cell."""

    number: int
    arm: str
    first: int
    replicates: int
    name: str
    fired: bool


class Record(NamedTuple):
    """Results of some pieces.

    Attributes:
        facts: `pieces` (each a cell's number, a first replicate and a count), `notices` (see
            `SOURCE`), `misses` (see `Miss`) and `about_people`.
        finals: A row for each cell, arm and replicate, with the last value of each metric, and
            its paired difference from the baseline as `effect METRIC`.
        trajectories: As `run` gives them, with `cell`.
    """

    facts: dict[str, Any]
    finals: pa.Table
    trajectories: pa.Table


def with_facts(table: pa.Table, facts: dict[str, Any]) -> pa.Table:
    """A table that carries facts."""
    return table.replace_schema_metadata({"swaysim": json.dumps(facts)})


def facts_of(schema: pa.Schema) -> dict[str, Any]:
    """What `with_facts` put there."""
    return json.loads(schema.metadata[b"swaysim"])


def joined(tables: list[pa.Table]) -> pa.Table:
    """Tables end to end. Cells can differ in their metrics, and a missing one is empty."""
    return pa.concat_tables(tables, promote_options="default")


def merged_facts(all_facts: list[dict[str, Any]]) -> dict[str, Any]:
    """The facts of several records as those of one."""
    return {
        "pieces": [piece for facts in all_facts for piece in facts["pieces"]],
        "notices": list(dict.fromkeys(text for facts in all_facts for text in facts["notices"])),
        "misses": [miss for facts in all_facts for miss in facts.get("misses", ())],
        "about_people": all(facts["about_people"] for facts in all_facts),
    }


def encode(records: list[Record]) -> bytes:
    """Several records as one: two Arrow streams, the small one first."""
    facts, finals, trajectories = map(list, zip(*records, strict=True))
    sink = pa.BufferOutputStream()
    for table in (with_facts(joined(finals), merged_facts(facts)), joined(trajectories)):
        with pa.ipc.new_stream(sink, table.schema, options=_LZ4) as stream:
            stream.write_table(table)
    return sink.getvalue().to_pybytes()


def decode(content: bytes) -> Iterator[pa.Table]:
    """The finals with their facts, then the trajectories. Each is unpacked when it is asked for."""
    source = pa.BufferReader(content)
    for _ in range(2):
        yield pa.ipc.open_stream(source, options=_ONE_THREAD).read_all()
