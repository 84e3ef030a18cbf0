"""Writing a run's tables."""

import json
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from swaysim.abm.files.tables import write_csv
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.result import Result
from swaysim.scenarios.rule_choice import described
from swaysim.scenarios.stored_run import FORMAT, RERUNS, TABLES


def describe(plan: Plan) -> dict[str, Any]:
    """What it takes to repeat a run, as JSON values."""
    versions = {name: version(name) for name in ("swaysim", "mesa", "numba", "numpy")}
    scenario = plan.scenario.model_dump(mode="json", exclude_none=True, exclude={"sweep"})
    return {
        "format": FORMAT,
        "scenario": scenario | {"rule": described(plan.scenario.rule)},
        "seed": plan.scenario.seed,
        "dataset_hash": plan.dataset.hash,
        "synthetic": plan.dataset.synthetic,
        "times": [plan.timeline.label(step) for step in range(plan.steps)],
        "projected_from": plan.projected_from,
        "rule": plan.rule.name,
        "corrected": plan.corrected,
        "ties": "follow" if plan.follow_rate else "recorded",
        "follow_rate": plan.follow_rate,
        "versions": versions | {"python": python_version()},
    }


def write_tables(result: Result, folder: Path) -> None:
    """Write everything but the report."""
    scenario = result.plan.scenario
    result.trajectories.to_parquet(folder / "trajectories.parquet", index=False)
    result.reached.to_parquet(folder / "reached.parquet", index=False)
    for name in TABLES + RERUNS * scenario.sensitivity:
        write_csv(getattr(result, name), folder / f"{name}.csv")
    if scenario.user_trajectories:
        _write_users(result, folder / "users.parquet")
    sentences = {"notices": result.notices, "findings": result.findings}
    text = json.dumps(describe(result.plan) | sentences, indent=1, ensure_ascii=False)
    (folder / "run.json").write_text(text, "utf-8")


def _write_users(result: Result, file: Path) -> None:
    types = pa.string(), pa.int32(), pa.int32(), pa.string(), pa.float32(), pa.int8()
    schema = pa.schema(zip(("arm", "replicate", "step", "user", "x", "spin"), types, strict=True))
    with pq.ParquetWriter(file, schema) as writer:
        for table in result.users(result.plan.scenario.user_trajectories):
            writer.write_table(pa.Table.from_pandas(table, preserve_index=False).cast(schema))
