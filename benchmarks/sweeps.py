"""Sweeps against `mesa.batch_run` and a process pool over SciPy, with scaling and memory.

The work is M4 over 10 × 10 values of β and h, with 32 replicates on synthetic users. Each cell has
a rule of its own, so swaysim can share no baseline. `--full` adds 165,000 users and 10,000 cells.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import sweeps_peer as peer
import tomli_w
from timing import best_of, compare

import swaysim

SEED = int(time.time())
NUMBERS = itertools.count()
# Or glibc returns each temporary array to the system, and the peer takes over twice as long.
FOR_THE_PEER = dict.fromkeys(["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"], str(2**25))
FOR_THE_PEER["OPENBLAS_NUM_THREADS"] = "1"


def scenario(dataset, side=10):
    return {
        "dataset": str(dataset),
        "replicates": peer.REPLICATES,
        "rule": {"model": "M4", "h": 0.0, "beta": peer.BETA, "lambda_k": peer.LAMBDA_K},
        "sweep": {
            "rule.beta": {"from": 1.0, "to": 4.0, "points": side},
            "rule.h": {"from": -0.5, "to": 0.5, "points": side},
        },
    }


def with_bots(dataset):
    bots = {"name": "bots", "kind": "bot_influx", "start": 5, "share": 0.1, "spin": -1}
    doses = {"bots.share": peer.SHARES, "bots.start": peer.STARTS}
    return scenario(dataset) | {"interventions": [bots], "sweep": doses}


def new_folder(table):
    return Path(table["dataset"]).with_name(f"out{next(NUMBERS)}")


def from_python(table, workers=peer.CORES, repeats=3):
    """Seconds with no report, once the workers run."""
    return best_of(
        lambda: swaysim.sweep(table, new_folder(table), workers=workers, report=False), repeats
    )


def start_command(table, workers=peer.CORES):
    out = new_folder(table)
    out.with_suffix(".toml").write_text(tomli_w.dumps(table))
    call = ["sweep", out.with_suffix(".toml"), "--out", out, "--workers", str(workers)]
    return psutil.Popen([sys.executable, "-m", "swaysim", *call], stdout=subprocess.DEVNULL)


def as_command(table, workers=peer.CORES):
    """Seconds with start-up and the report."""

    def run():
        process = start_command(table, workers)
        process.communicate()
        assert process.returncode == 0

    return best_of(run)


def peak_megabytes(table):
    """Of the command's largest process."""
    process, peak = start_command(table), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.05)
    assert process.returncode == 0
    return peak / 1e6


def peer_pool(folder, work, cells):
    """Seconds for 100 cells, scaled from these, once the pool has started and loaded the data."""
    with patch.dict(os.environ, FOR_THE_PEER), peer.pool(folder) as pool:
        list(pool.map(work, cells[: peer.CORES]))
        return best_of(lambda: list(pool.map(work, cells)), 1) * 100 / len(cells)


def peer_script(table):
    call = [sys.executable, peer.__file__, table["dataset"]]
    env = os.environ | FOR_THE_PEER
    return best_of(lambda: subprocess.run([*call, new_folder(table)], check=True, env=env), 2)


def mesa_batch(dataset, runs=4):
    """Seconds for 100 cells, scaled from a few runs. Mesa is taken to scale perfectly."""
    import mesa
    from peers import PlainModel

    values = {"dataset": [dataset], "beta": np.linspace(1, 4, runs).tolist()}
    options = {"number_processes": 1, "data_collection_period": 1, "display_progress": False}
    seconds = best_of(lambda: mesa.batch_run(PlainModel, values, **options), 1)
    return seconds / runs * 100 * peer.REPLICATES / peer.CORES


def against_scipy(folder, users, target):
    """Print the rows for one size, and give our seconds from Python and as a command."""
    swaysim.synth("climate", users=users, seed=SEED).dataset.save(folder)
    table, every = scenario(folder), 1 if users <= 20_000 else 11
    row = partial(compare, target=target)
    work = f"100 cells × {peer.REPLICATES}, {users:,} users"
    pool = "SciPy pool, running" + ", scaled from 10 cells" * (every > 1)
    command, python = as_command(table), from_python(table, repeats=4)
    cells = list(itertools.product(peer.BETAS, peer.FIELDS))[::every]
    row(f"{work}, Python", python, pool, running := peer_pool(folder, peer.rule_cell, cells))
    row(f"{work}, command with report", command, pool, running)
    row(f"{work}, command with report", command, "SciPy pool, whole script", peer_script(table))
    cells = list(itertools.product(peer.SHARES, peer.STARTS))[::every]
    ours, theirs = from_python(with_bots(folder)), peer_pool(folder, peer.bot_cell, cells)
    row(f"{work}, bot share × start, Python", ours, pool, theirs)
    return python, command


def main(scratch, full):
    against_scipy(scratch / "small", 1_000, target=2)
    python, command = against_scipy(folder := scratch / "medium", 20_000, target=8)
    table, larger = scenario(folder), scenario(folder, 32)
    compare("The same β and h, Python", python, "one core", from_python(table, 1), 1.7)
    compare("The same, command", command, "one core", as_command(table, 1), 1.7)
    two, one = (from_python(larger, workers, repeats=1) for workers in (peer.CORES, 1))
    compare("1,024 such cells, Python", two, "one core", one, 1.7)
    mesa = mesa_batch(swaysim.load_dataset(folder))
    for how, ours in (("Python", python), ("command", command)):
        compare(f"100 such cells, {how}", ours, "mesa.batch_run, scaled from 4 runs", mesa, 1000)
    if full:
        against_scipy(scratch / "large", 165_000, target=2)
    for side in (10, 100 if full else 32):
        memory = peak_megabytes(scenario(folder, side))
        print(f"{side**2:,} cells, 20,000 users: {memory:.0f} MB in the largest process")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), "--full" in sys.argv)
