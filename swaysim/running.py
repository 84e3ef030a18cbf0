"""Scenario runs and the demo, from Python."""

import tomllib
from collections.abc import Mapping
from typing import Any

import tomli_w

from swaysim.abm.files.folders import Location, check_writable, output_folder
from swaysim.scenarios.files import ScenarioLike, examples, load_scenario
lazy from swaysim import calibrate, import_log, synth
lazy from swaysim.abm.agents.model import OpinionModel
lazy from swaysim.scenarios.plan import make_plan
lazy from swaysim.scenarios.result import Result, simulate
lazy from swaysim.scenarios.storage import write_tables
lazy from swaysim.viz.run.report import write_report

DEMO_USERS = 20_000


def run(
    scenario: ScenarioLike,
    out: Location | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    report: bool = True,
) -> Result:
    """Simulate the baseline and every arm of a scenario on shared noise.

    Args:
        scenario: A file, a shipped example's name, a `Scenario` or a dictionary like the file.
        out: A folder for the tables and `report.html`.
        changes: New values by dotted key, as `--set` takes them: `{"bots.share": 0.1}`.
        report: Whether `out` gets the report and figures, which take longer than a small run.
    """
    checked = load_scenario(scenario, changes)
    if out is not None:
        check_writable(out, "run")
    plan = make_plan(checked)
    result = simulate(plan)
    if out is not None:
        save_run(result, out, report=report)
    return result


def save_run(result: Result, out: Location, *, report: bool = True) -> None:
    """Write a run's tables and report."""
    with output_folder(out, "run") as folder:
        write_tables(result, folder)
        if report:
            write_report(result, folder)


def model(scenario: ScenarioLike, arm: str | None = None, replicate: int = 0) -> OpinionModel:
    """One replicate of a scenario's arm as a Mesa model. By default, the first treated arm."""
    return make_plan(scenario).model(arm, replicate)


def demo(out: Location = "swaysim-demo") -> Result:
    """Go from a synthetic retweet log to an intervention's report, keeping every stage's files."""
    with output_folder(out, "demo") as folder:
        made = synth("climate", users=DEMO_USERS, out=folder / "synthetic")
        dataset = import_log(made.log, made.anchors, folder / "dataset")
        fit = calibrate(dataset, folder / "fit")
        result = run("demo", folder / "run", {"dataset": dataset, "rule.fit": fit})
        table = tomllib.loads(examples()["demo"].read_text("utf-8"))
        table["dataset"], table["rule"]["fit"] = "dataset", "fit"
        text = tomli_w.dumps(table)
        (folder / "scenario.toml").write_text(text, "utf-8")
    return result
