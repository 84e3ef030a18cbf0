import json
from importlib.metadata import version

import pandas as pd
import pytest

import swaysim

TRAJECTORIES = ["arm", "replicate", "step", "active", "magnetization", "mean_x", "flip_rate"]
EFFECTS = ["metric", "step", "effect", "low", "high", "mc_error"]
REAL = """
dataset = "data"
[rule]
model = "M4"
fit = "fit"
[[interventions]]
kind = "bot_influx"
start = {start}
share = 0.2
spin = -1
[[interventions]]
kind = "hub_removal"
start = 3
count = 10
"""


def test_new_then_run(cli, tmp_path):
    file, out = tmp_path / "my 'scenario' é.toml", tmp_path / "out"
    assert cli("new", file)[0] == 0
    assert cli("new", file) == (1, f"Error: '{file}' exists already. Choose another name.")
    small = "--set", "dataset.users=2000", "--set", "replicates=4", "--set", "bots.share=0.5"
    code, output = cli("run", file, "--out", out, *small)
    assert code == 0 and "synthetic" in output and "lowers the magnetization" in output
    assert list(pd.read_parquet(out / "trajectories.parquet"))[:7] == TRAJECTORIES
    assert list(pd.read_csv(out / "effects.csv"))[:6] == EFFECTS
    assert (
        json.loads((out / "run.json").read_bytes())["scenario"]["interventions"][0]["share"] == 0.5
    )
    assert "nan" not in (out / "report.html").read_text("utf-8").split()


def test_no_report_writes_the_tables_alone(cli, tmp_path):
    small = "--set", "dataset.users=500", "--set", "sensitivity=false"
    assert cli("run", "starter", *small, "--no-report", "--out", tmp_path)[0] == 0
    assert len(swaysim.load_run(tmp_path).effects)
    assert not (tmp_path / "report.html").exists() and not (tmp_path / "figures").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["startr"], "Did you mean 'starter'"),
        (["starter", "--set", "seed"], "KEY=VALUE"),
        (["starter", "--set", "dataset=nowhere"], "no dataset folder"),
        (["starter", "--set", "bots.start=50", "--set", "dataset.users=500"], "past the last step"),
        (["starter", "--plugin", "nothing.py"], "no Python file"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(cli, tmp_path, arguments, message):
    code, output = cli("run", *arguments, "--out", tmp_path / "out")
    assert code == 1 and message in output and output.count("\n") == 0
    assert not list(tmp_path.iterdir())


def test_a_foreign_folder_is_left_alone(command, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    done = command("run", "starter", "--out", tmp_path)
    assert (
        done.returncode == 1 and "did not write" in done.stderr and "Traceback" not in done.stderr
    )
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.slow
def test_the_demo_leaves_a_scenario_that_repeats_it(cli, tmp_path):
    demo = tmp_path / "demo"
    assert cli("demo", "--out", demo)[0] == 0
    assert cli("run", demo / "scenario.toml", "--out", tmp_path / "again")[0] == 0
    assert (demo / "run/effects.csv").read_bytes() == (tmp_path / "again/effects.csv").read_bytes()


def real_run(cli, folder, start):
    assert cli("calibrate", folder / "data", "--out", folder / "fit", "--no-report")[0] == 0
    (folder / "s.toml").write_text(REAL.format(start=start))
    code, output = cli("run", folder / "s.toml", "--out", folder / "run")
    assert code == 0 and "properties of the model" in output
    return (
        pd.read_csv(folder / "run/effects.csv").query("metric == 'magnetization'").set_index("step")
    )


def test_from_a_real_retweet_log_to_an_effect(cli, real_data, tmp_path):
    source = real_data / "conover-2010"
    weekly = "--window", "7d", "--step", "7d", "--min-weight", "1", "--min-windows", "1"
    files = source / "retweets.csv", "--anchors", source / "anchors.csv", "--out", tmp_path / "data"
    assert cli("import", "log", *files, *weekly)[0] == 0
    effects = real_run(cli, tmp_path, "2010-09-28")
    assert not effects.loc[:2, "effect"].any() and effects.loc[3, "high"] < 0


def test_from_a_real_panel_with_a_missing_year(cli, real_data, tmp_path):
    source = real_data / "un-ideal-points"
    files = source / "panel.csv", "--edges", source / "edges.csv", "--out", tmp_path / "data"
    assert cli("import", "panel", *files)[0] == 0
    effects = real_run(cli, tmp_path, '"1960"')
    assert 1964 - 1946 not in effects.index and effects["effect"].notna().all()


def test_version(cli):
    assert cli("--version") == (0, f"swaysim {version('swaysim')}\n")
