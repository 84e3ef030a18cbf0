"""Every command, through the command line and through Python, at several sizes, with peak memory.

The first call of a command uses an empty Numba cache (cold). The data is synthetic `climate` on a
fresh seed, and `conover-2010` if SWAYSIM_DATA is set. `--full` adds ten times the full size, and
runs every other benchmark too, the app's among them.
"""

import argparse
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER_BENCHMARKS = ("engine", "interventions", "classics", "reading", "readout")
PEER_BENCHMARKS += ("calibration_speed", "real_change_cost", "sweeps", "live")
WEEKLY = {"window": "7d", "min_weight": 1, "min_windows": 1}
SCENARIO = """
dataset = "data"
rule = { model = "M4", fit = "fit" }
interventions = [
  { name = "bots", kind = "bot_influx", start = 2, share = 0.05, spin = -1 },
  { kind = "hub_removal", start = 3, count = 10, camp = -1 },
]
sweep = { "bots.share" = { from = 0.01, to = 0.1, points = 10 } }
"""


def commands(users, seed, log, anchors, options):
    """Each command's name, its arguments, and its Python twin without files to write."""
    flags = [
        part for key, value in options.items() for part in ("--" + key.replace("_", "-"), value)
    ]
    if users:
        yield (
            "synth",
            ["climate", "--users", users, "--seed", seed, "--out", "made"],
            f"synth('climate', {users}, seed={seed})",
        )
    yield (
        "import",
        ["log", log, "--anchors", anchors, *flags, "--out", "data"],
        f"import_log({str(log)!r}, {str(anchors)!r}, **{options})",
    )
    yield "info", ["data"], "info('data')"
    yield "export", ["data", "--out", "tables"], "to_frames(swaysim.load_dataset('data'))"
    yield "calibrate", ["data", "--out", "fit"], "calibrate('data')"
    yield "run", ["scenario.toml", "--out", "run"], "run('scenario.toml').effects"
    yield (
        "sweep",
        ["scenario.toml", "--out", "swept"],
        "sweep('scenario.toml', tempfile.mkdtemp(dir='.'))",
    )


def process(arguments, folder):
    """Seconds, peak gigabytes of the largest process, and the output."""
    start = time.perf_counter()
    call = [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(call, cwd=folder, stdout=subprocess.PIPE)
    output, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    assert status == 0, call
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, output


def measure(label, work, cold, repeat):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scenario.toml").write_text(SCENARIO)
        for name, arguments, twin in work:
            command = ["-m", "swaysim", name, *arguments]
            first = f"{process(command, folder)[0]:.1f} s" if cold else ""
            shutil.rmtree(Path(folder, "swept"), ignore_errors=True)  # or it would only resume
            seconds, memory, _ = process(command, folder)
            timer = f"timeit.repeat(lambda: swaysim.{twin}, number=1, repeat={repeat})"
            code = f"import swaysim, tempfile, timeit; print(min({timer}))"
            python = float(process(["-c", code], folder)[2])
            row = label, name, first, f"{seconds:.2f} s", f"{memory:.2f} GB", f"{python:.3g} s"
            print(f"| {' | '.join(row)} |", flush=True)


def main(full, sizes):
    seed = secrets.randbelow(10**6)
    print(f"seed {seed}\n| users | command | cold | warm | peak memory | Python, no files |")
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"NUMBA_CACHE_DIR": cache, "TQDM_DISABLE": "1"}
        for users in sizes + [1_650_000] * full:
            work = commands(users, seed, "made/log.csv", "made/anchors.csv", {})
            measure(f"{users:,}", work, users == sizes[0], 2 if users < 100_000 else 1)
        if real := os.environ.get("SWAYSIM_DATA"):
            files = (
                Path(real, "conover-2010", name).resolve()
                for name in ("retweets.csv", "anchors.csv")
            )
            measure("conover-2010", commands(None, seed, *files, WEEKLY), False, 2)
        for name in PEER_BENCHMARKS * full:
            subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 20_000, 165_000])
    main(**vars(parser.parse_args()))
