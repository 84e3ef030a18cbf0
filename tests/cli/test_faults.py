"""Kills, a full disk, odd data and stored formats, through whole commands."""

import random
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import swaysim
from swaysim.abm.files.folders import read_manifest, verify

FIXTURES = Path(__file__).parents[1] / "fixtures"
COMMANDS = {
    "synth": ["synth", "climate", "--users", "20000"],
    "import": ["import", "log", "made/log.csv", "--anchors", "made/anchors.csv"],
    "export": ["export", "made/dataset"],
    "calibrate": ["calibrate", "made/dataset", "--no-report"],
    "run": ["run", "starter", "--set", "dataset=made/dataset", "--set", "sensitivity=false"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's a földer")
    swaysim.synth("climate", users=3000, steps=15, out=folder / "made")
    return folder


def assert_whole(out):
    kind, files = read_manifest(out)
    verify(out, kind, files)
    assert files


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="limits file sizes with `resource`")
@pytest.mark.parametrize("name", COMMANDS)
def test_earlier_output_survives_a_kill_and_a_full_disk(folder, name):
    import resource

    call = [sys.executable, "-m", "swaysim", *COMMANDS[name], "--out", name]
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(call, check=True, **quiet)
    work = folder / f".{name}.swaysim-work" / "new"
    for pause in (0, random.Random(name).uniform(0, 0.1)):
        process = subprocess.Popen(call, **quiet)
        while process.poll() is None and not work.exists():
            time.sleep(0.001)
        time.sleep(pause)
        process.kill()
        process.wait()
        assert_whole(folder / name)

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    full = subprocess.run(call, cwd=folder, capture_output=True, text=True, preexec_fn=little_room)
    assert full.returncode == 1 and "Error:" in full.stderr and "Traceback" not in full.stderr
    assert_whole(folder / name)
    assert not work.parent.exists()


ODD = {
    "one camp": lambda rng: np.abs(rng.normal(2, 0.5, (6, 40))),
    "nobody flips": lambda rng: np.tile(rng.choice([-1, 1], 40), (6, 1)),
    "an empty last step": lambda rng: np.vstack([rng.normal(size=(5, 40)), np.full(40, np.nan)]),
    "nobody stays": lambda rng: np.where(np.arange(40) % 6 == np.arange(6)[:, None], 1.0, np.nan),
}


@pytest.mark.parametrize("case", ODD)
def test_odd_data_gives_a_report_with_no_nan(tiny, tmp_path, case):
    dataset = tiny(
        [(i, (i + 6) % 40, 1e12 if i else 1e-12) for i in range(40)],
        ODD[case](np.random.default_rng(0)),
    )
    rule = {"model": "M4", "h": 0, "beta": 2, "lambda_k": 0.02}
    shock = {"kind": "shock", "start": 1, "share": 0.5}
    table = {"dataset": dataset, "rule": rule, "replicates": 1, "interventions": [shock]}
    result = swaysim.run(table, tmp_path)
    assert np.isfinite(result.effects["effect"]).all()
    assert "nan" not in (tmp_path / "report.html").read_text("utf-8").replace(">", " ").split()


BOTS = {"kind": "bot_influx", "start": 1, "spin": 1, "count": 1}
TOO_MUCH = {
    "added ties": {"interventions": [BOTS | {"count": 10**9, "links": 0}]},
    "users": {"interventions": [BOTS | {"count": 10**8, "links": 1}], "replicates": 1},
    "result rows": {"arms": [{"name": str(n), "interventions": [BOTS]} for n in range(400)]},
}


@pytest.mark.parametrize("what", TOO_MUCH)
def test_a_run_past_a_limit_is_refused(climate, what):
    with pytest.raises(swaysim.SwaysimError, match=f"{what} is past the limit"):
        swaysim.run({"dataset": climate, "rule": "voter"} | TOO_MUCH[what])


@pytest.mark.parametrize("options", [{"steps": 10**9}, {"replicates": 0}, {"start": -1}])
def test_a_replay_out_of_range_is_refused(climate, options):
    with pytest.raises(swaysim.SwaysimError, match=r"past the limit|A replay needs"):
        swaysim.replay(climate, "voter", **options)


def test_a_control_character_in_a_name_leaves_the_figures_readable(climate, tmp_path):
    arms = [{"name": "a\x01$b", "interventions": [BOTS]}]
    swaysim.run({"dataset": climate, "rule": "voter", "steps": 3, "arms": arms}, tmp_path)
    assert (
        "a $b" in ElementTree.parse(tmp_path / "figures" / "magnetization.svg").getroot().itertext()
    )


def test_a_hub_with_a_million_ties_hears_them_all():
    users = np.arange(1_000_001)
    opinions = pd.DataFrame({"user": users, "step": 0, "x": np.where(users % 4, 1.0, -1.0)})
    dataset = swaysim.from_frames(
        opinions, pd.DataFrame({"source": 0, "target": users[1:], "step": 0})
    )
    hub = swaysim.OpinionModel(dataset, "majority").user("0")
    assert (hub.k, hub.u) == (1_000_000, 0.5)


def test_a_dataset_and_a_fit_of_format_1_open_whole():
    dataset = swaysim.load_dataset(FIXTURES / "dataset-1")
    stored = vars(dataset).pop("hash")
    assert dataset.hash == stored and dataset.synthetic and dataset.retweets.window(0).sum() > 0
    fit = swaysim.load_fit(FIXTURES / "fit-1")
    saved = pd.read_csv(FIXTURES / "fit-1" / "coefficients.csv")
    np.testing.assert_allclose(fit.coefficients["estimate"], saved["estimate"])
    assert fit.dataset_hash == stored and fit.real_change["verdict"] == "undetermined"
    for name in fit.models:
        assert swaysim.replay(dataset, fit.rule(name))["magnetization"].between(-1, 1).all()
