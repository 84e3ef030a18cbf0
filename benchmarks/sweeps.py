"""Sweeps against `mesa.batch_run` and a process pool over SciPy, with scaling and memory.

The work is M4 over 10 × 10 values of β and h, with 32 replicates on 20,000 synthetic users. Each
cell has a rule of its own, so swaysim can share no baseline. `--full` adds larger sweeps.
"""

import itertools
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import tomli_w
from timing import best_of, compare

import swaysim

REPLICATES, CORES = 32, 2
_dataset = None


def scenario(dataset, side=10):
    return {
        "dataset": str(dataset),
        "replicates": REPLICATES,
        "rule": {"model": "M4", "h": 0.0, "beta": 2.7, "lambda_k": 0.95},
        "sweep": {
            "rule.beta": {"from": 1.0, "to": 4.0, "points": side},
            "rule.h": {"from": -0.5, "to": 0.5, "points": side},
        },
    }


def _load(folder):
    global _dataset
    _dataset = swaysim.load_dataset(folder)


def _scipy_cell(cell):
    from peers import scipy_m4

    return np.array(scipy_m4(_dataset, REPLICATES, beta=cell[0], h=cell[1]))


def scipy_pool(folder, cells):
    """Seconds a cell, once the pool has started and loaded the data."""
    values = list(zip(np.linspace(1, 4, cells), np.linspace(-0.5, 0.5, cells), strict=True))
    with ProcessPoolExecutor(CORES, initializer=_load, initargs=[folder]) as pool:
        list(pool.map(_scipy_cell, values[:CORES]))
        return best_of(lambda: list(pool.map(_scipy_cell, values)), 1) / cells


def mesa_batch(dataset, runs=4):
    """Seconds a run on one process, divided by the cores: Mesa is taken to scale perfectly."""
    import mesa
    from peers import PlainModel

    values = {"dataset": [dataset], "beta": np.linspace(1, 4, runs).tolist()}
    options = {"number_processes": 1, "data_collection_period": 1, "display_progress": False}
    return best_of(lambda: mesa.batch_run(PlainModel, values, **options), 1) / runs / CORES


class Ours:
    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count()

    def out(self):
        return self.folder / f"out{next(self.numbers)}"

    def python(self, table, workers=CORES, repeats=2):
        work = lambda: swaysim.sweep(table, self.out(), workers=workers, report=False)  # noqa: E731
        return best_of(work, repeats)

    def command(self, table, workers=CORES):
        """Seconds and the largest process's peak MB, with start-up and the report."""
        file = self.folder / "scenario.toml"
        file.write_text(tomli_w.dumps(table))
        call = ["sweep", file, "--out", self.out(), "--workers", str(workers)]
        start, peaks = time.perf_counter(), {}
        process = psutil.Popen([sys.executable, "-m", "swaysim", *call], stdout=subprocess.DEVNULL)
        threading.Thread(target=_watch, args=[process, peaks], daemon=True).start()
        assert process.wait() == 0
        return time.perf_counter() - start, max(peaks.values()) / 1e6

    def command_time(self, table, workers=CORES):
        return min(self.command(table, workers)[0] for _ in range(2))


def _watch(process, peaks):
    try:
        while True:
            for each in (process, *process.children()):
                peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
            time.sleep(0.2)
    except psutil.Error:
        return


def against_peers(ours, users, side, mesa_runs, scipy_cells):
    folder, cells = ours.folder / f"data{users}", side**2
    dataset = swaysim.synth("climate", users=users, seed=11).dataset
    dataset.save(folder)
    table, work = scenario(folder, side), f"{cells:,} cells × {REPLICATES}, {users:,} users"
    ours.python(table, repeats=1)  # starts the workers, as is done for SciPy's pool
    times = {
        "Python, workers started": ours.python(table),
        "command with report": ours.command_time(table),
    }
    peers = {f"SciPy pool, scaled from {scipy_cells} cells": (scipy_pool(folder, scipy_cells), 8)}
    if mesa_runs:
        seconds = mesa_batch(dataset, mesa_runs) * REPLICATES
        peers[f"mesa.batch_run, scaled from {mesa_runs} runs"] = seconds, 1000
    for (how, seconds), (peer, (a_cell, target)) in itertools.product(times.items(), peers.items()):
        compare(f"{work}, {how}", seconds, peer, a_cell * cells, target if users == 20_000 else 2)
    if users == 20_000:
        bots = {"name": "bots", "kind": "bot_influx", "start": 5, "share": 0.1, "spin": -1}
        doses = {"bots.share": list(np.linspace(0.01, 0.1, 10)), "bots.start": range(2, 50, 5)}
        seconds = ours.python(table | {"interventions": [bots], "sweep": doses})
        peer, (a_cell, _) = next(iter(peers.items()))
        compare(f"{work} of bot share × start", seconds, f"{peer}, without bots", a_cell * cells, 8)
    return table, work, times


def main(full):
    with tempfile.TemporaryDirectory() as scratch:
        ours = Ours(Path(scratch))
        table, work, times = against_peers(ours, 20_000, 10, mesa_runs=4, scipy_cells=20)
        one_core = ours.python(table, 1), ours.command_time(table, 1)
        for (how, seconds), alone in zip(times.items(), one_core, strict=True):
            compare(f"{work}, {how}, two cores", seconds, "one core", alone, 1.7)
        larger = scenario(table["dataset"], 32)
        two, one = (ours.python(larger, workers, 1) for workers in (CORES, 1))
        compare("1,024 such cells, Python, two cores", two, "one core", one, 1.7)
        small, *_ = against_peers(ours, 1_000, 10, mesa_runs=0, scipy_cells=100)
        if full:
            against_peers(ours, 165_000, 10, mesa_runs=0, scipy_cells=4)
        for side in (10, 100):
            swept = scenario((table if full else small)["dataset"], side)
            seconds, memory = ours.command(swept)
            users = "20,000" if full else "1,000"
            print(f"{side**2:,} cells, {users} users: {seconds:.3g} s, {memory:.0f} MB a process")


if __name__ == "__main__":
    main("--full" in sys.argv)
