"""The command: refusals, the dry run, exit codes, kills and clusters."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

import swaysim
from swaysim import SwaysimError

SCENARIO = """
dataset = { preset = "climate", users = 300, steps = 10 }
replicates = 6
rule = { model = "M4", h = 0, beta = 2.7, lambda_k = 0.5 }
interventions = [{ name = "bots", kind = "bot_influx", start = 3, share = 0.05, spin = -1 }]
[sweep]
"""
LONG = """
"bots.share" = { from = 0.01, to = 0.3, points = 20 }
"rule.beta" = { from = 1, to = 4, points = 80 }
replicates = [33]
"""


@pytest.fixture
def file(tmp_path):
    def write(sweep):
        (tmp_path / "s.toml").write_text(SCENARIO + sweep)
        return tmp_path / "s.toml"

    return write


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("", "sweeps nothing"),
        ('"bot.share" = [0.1]', "Did you mean 'bots'"),
        ('"bots.shar" = [0.1]', "Did you mean 'share'"),
        ('"bots.share" = [0.1, -1]', "bots.share = -1"),
        ('"bots.share" = [nan]', "bots.share = nan"),
        ('"rule.beta" = { from = 0, to = inf, points = 3 }', "must be a finite number"),
        ("replicates = [nan]", "replicates = nan"),
        ('replicates = ["many"]', "replicates = 'many'"),
        ('"bots.share" = [0.1, 0.2]\n"interventions.0.count" = [1]', "give the same scenario"),
        ('"bots.share" = []', "the list is empty"),
        ('"bots.share" = 0.1', "needs a list of values"),
        ('"bots.share" = { from = 0, to = 1 }', "needs points or step"),
        ('"bots.share" = { from = 0, points = 3 }', "to is missing"),
        ('"bots.share" = { from = 0, to = 1, point = 3 }', "Did you mean 'points'"),
        ('"bots.share" = { from = 0, to = 1, points = 3, log = true }', "must be above 0"),
        ('"bots.share" = { from = 0, to = 1, step = 1e-12 }', "past the limit"),
        ('"bots.share" = [0.1]\n"bots.count" = [1]', "the same dose"),
        ('"bots.share" = [0.1]\ndesing = "latin"', "Did you mean 'design'"),
        ('"bots.share" = [0.1]\ndesign = "sobel"', "Did you mean 'sobol'"),
        ('"bots.share" = [0.1]\nsamples = 8', "samples needs design"),
        ('"bots.share" = [0.1]\ndesign = "sobol"\nsamples = 100', "such as 128"),
        ('"bots.share" = [0.1]\ndesign = "search"', "exactly one range"),
        ('"bots.share" = [0.1]\ndesign = "latin"\nsamples = 2_000_000', "past the limit"),
        ('"bots.share" = [0.1]\nmetric = "fliprate"', "Did you mean 'flip_rate'"),
        ('"bots.share" = [0.1]\narm = "treat"', "Did you mean 'treated'"),
        ('"bots.start" = [50, 60]', "past the last step"),
        ('dataset = ["nowhere"]', "There is no dataset folder"),
        ("seed = { from = 0, to = 9999, step = 1 }\nreplicates = [99999]", "past the limit"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, file, tmp_path, sweep, message):
    code, output = cli("sweep", file(sweep), "--out", tmp_path / "out", "--workers", 1)
    assert code == 1
    assert message in output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--workers", 0], "between 1 and"),
        (["--workers", 2, "--scheduler", "x"], "not both"),
        (["--set", "bots.share=0.3"], "is swept"),
    ],
)
def test_bad_flags(cli, file, tmp_path, flags, message):
    code, output = cli("sweep", file('"bots.share" = [0.1]'), "--out", tmp_path / "out", *flags)
    assert code == 1
    assert message in output


def test_a_huge_list_from_python_is_refused_unread(make, quick):
    with pytest.raises(SwaysimError, match="past the limit"):
        quick(make({"seed": range(10**12)}))


@pytest.mark.parametrize("out", ["run:1", "~", 'it\'s "é" [x]* %s/a=b'])
def test_odd_paths(cli, file, tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    scenario = file('"bots.share" = [0.1]')
    assert cli("sweep", scenario, "--out", out, "--workers", 1, "--no-report")[0] == 0
    result = swaysim.load_sweep(out)
    assert len(result.trajectories([0, 0])) == 2 * 6 * 10
    assert (tmp_path / out / "cells.csv").is_file()
    with pytest.raises(SwaysimError, match="has no cell 1"):
        result.trajectories(1)


def test_a_refusal_loads_no_engine(file, tmp_path):
    script = (
        "import sys, swaysim\n"
        "try: swaysim.sweep(sys.argv[1], sys.argv[2])\n"
        "except swaysim.SwaysimError: print({'numba', 'mesa', 'pandas'} & set(sys.modules))"
    )
    call = [sys.executable, "-c", script, file('"bots.shar" = [0.1]'), tmp_path / "out"]
    assert subprocess.check_output(call, text=True).strip() == "set()"


def test_a_dry_run_knows_the_cells_and_the_disk(cli, file, tmp_path):
    scenario, out = file('"bots.share" = { from = 0, to = 0.3, points = 16 }'), tmp_path / "out"
    code, output = cli("sweep", scenario, "--out", out, "--dry-run")
    assert (code, out.exists()) == (0, False)
    assert "0.28" in output
    assert "16 cells to run, and 0 done. Estimated time" in output
    estimate = swaysim.estimate_sweep(scenario, out, workers=1)
    swaysim.sweep(scenario, out, workers=1, report=False)
    written = sum(part.stat().st_size for part in (out / "results").iterdir())
    assert written / 2.5 < estimate.disk < written * 2.5
    again = swaysim.estimate_sweep(scenario, out, {"sweep.bots.share": [0.02, 0.5]})
    assert (again.to_run, list(again.cells["done"])) == (1, [True, False])


def test_the_exit_code_says_that_a_cell_failed(cli, file, tmp_path):
    flags = "--out", tmp_path / "out", "--workers", 1, "--no-report"
    code, output = cli("sweep", file('"bots.start" = [3, 99]'), *flags)
    assert code == 3
    assert "1 of the 2 cells failed" in output
    assert cli("sweep", file('"bots.start" = [3]'), *flags)[0] == 0


def start(scenario, out, *flags):
    call = [sys.executable, "-m", "swaysim", "sweep", scenario, "--out", out, "--no-report", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(call, preexec_fn=heed, **pipes)


def saved(out):
    return {file.name for file in (out / "state").glob("[tl]*-*")}


def wait_for_more(process, out):
    before = saved(out)
    while saved(out) <= before and process.poll() is None:
        time.sleep(0.005)


@pytest.mark.slow
def test_killed_at_random_moments_it_resumes(file, quick, same, tmp_path):
    scenario, out, chance = file(LONG), tmp_path / "out", random.Random(1)
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        process = start(scenario, out, "--workers", "2")
        wait_for_more(process, out)
        time.sleep(chance.uniform(0, 0.15))
        helpers = psutil.Process(process.pid).children()
        process.send_signal(how)
        output, _ = process.communicate(timeout=60)  # ends only once the helper has gone too
        assert helpers
        assert process.returncode != 0
        assert "Traceback" not in output and "leaked" not in output
        assert ("Run the same command" in output) == (how == signal.SIGINT)
    with pytest.raises(SwaysimError, match="has not finished"):
        swaysim.load_sweep(out)
    same(quick(scenario), quick(scenario, "undisturbed"))
    assert len(list((out / "results").iterdir())) < 15


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_real_write_error_then_a_resume(file, quick, same, tmp_path):
    scenario, out = file('"bots.share" = { from = 0, to = 1, points = 300 }'), tmp_path / "out"
    process = start(scenario, out, "--workers", "1")
    wait_for_more(process, out)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
    output, _ = process.communicate(timeout=200)
    assert process.returncode == 1
    assert "The disk is full" in output
    assert saved(out)
    same(quick(scenario), quick(scenario, "undisturbed"))


def deadly_metric(marks, kills):
    """Register a metric that kills another process when `kills(share)`. Here, it waits for that."""
    here = os.getpid()

    @swaysim.metric
    def deadly(view):
        shares = [action.intervention.share for action in view.world.actions]
        if os.getpid() != here and shares and kills(shares[0], len(list(marks.iterdir()))):
            (marks / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return view.sums.users


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* failed")
@pytest.mark.parametrize("always", [False, True])
def test_a_killed_worker_is_replaced(make, quick, same, tmp_path, monkeypatch, always):
    from swaysim.scenarios.sweeps.running.local import LocalPool

    (marks := tmp_path / "marks").mkdir()
    deadly_metric(marks, lambda share, deaths: share == 0.2 and (always or not deaths))
    scenario = make({"bots.share": [0.1, 0.2, 0.3, 0.4]}, metrics=["deadly"])
    undisturbed = quick(scenario, "undisturbed")
    monkeypatch.setattr(LocalPool, "_serve_here", lambda *_: None)  # all goes to the helper
    result = quick(scenario, workers=2)
    assert len(list(marks.iterdir())) == (3 if always else 1)
    if always:
        assert list(result.failed["bots.share"]) == [0.2]
        assert "workers died" in result.failed["error"].item()
    else:
        same(result, undisturbed)


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **places) as started:
        yield started


@pytest.mark.slow
def test_dask_equals_run_and_needs_no_shared_disk(
    cluster, make, quick, equals_run, small, tmp_path, monkeypatch, cli
):
    from swaysim.scenarios.sweeps.running import cluster as dask_pool

    small.save(tmp_path / "data")
    (tmp_path / "plugin.py").write_text(
        "import os, swaysim\n"
        "@swaysim.metric\n"
        "def dask_users(view):\n"
        f"    open(os.path.join({str(tmp_path)!r}, f'pid{{os.getpid()}}'), 'w').close()\n"
        "    return view.sums.users\n"
    )
    swaysim.load_plugin(tmp_path / "plugin.py")
    sweep = {"bots.share": [0.1, 0.2, 0.3], "rule.beta": [1, 2, 3, 4]}
    scenario = make(sweep, dataset=str(tmp_path / "data"), rule="M4", metrics=["dask_users"])
    packed, pack = [], dask_pool.pack

    def pack_and_hide(inputs, shared_disk):
        packed.append(pack(inputs, shared_disk))
        (tmp_path / "data").rename(tmp_path / "hidden")
        (tmp_path / "plugin.py").unlink()
        return packed[-1]

    monkeypatch.setattr(dask_pool, "pack", pack_and_hide)
    result = quick(scenario, workers=None, scheduler=cluster.scheduler_address)
    assert len(packed) == 1
    assert len({file.name for file in tmp_path.glob("pid*")} - {f"pid{os.getpid()}"}) == 2
    assert not [name for name in cluster.scheduler.worker_plugins if "swaysim" in name]
    (tmp_path / "hidden").rename(tmp_path / "data")
    equals_run(result, scenario)


@pytest.mark.slow
def test_dask_survives_a_killed_worker(cluster, make, quick, same, tmp_path):
    (marks := tmp_path / "marks").mkdir()
    deadly_metric(marks, lambda share, deaths: share == 0.2 and not deaths)
    scenario = make({"bots.share": [0.1, 0.2, 0.3], "rule.beta": [1, 2]}, metrics=["deadly"])
    result = quick(scenario, workers=None, scheduler=cluster)
    assert list(marks.iterdir())
    same(result, quick(scenario, "undisturbed"))
