"""Every feature, as a command, through Python and in the app, at four sizes and on real data.

The synthetic data is `climate` on a fresh seed. The real data is in the folder that SWAYSIM_DATA
names. Cold is a command's first use, with an empty kernel cache, at the smallest size. The app
needs Chromium. `--full` adds ten times the full size, and then runs every comparison with a peer.
"""

import argparse
import math
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from live_browser import CHROMIUM
from live_timing import time_app
from timing import run_python

SIZES, TENFOLD = [1000, 20_000, 165_000], 1_650_000
PEER_BENCHMARKS = ("engine", "interventions", "classics", "reading", "readout")
PEER_BENCHMARKS += ("calibration_speed", "real_change_cost", "sweeps", "live")
SCENARIO = """
dataset = "data"
rule = { model = "M4", fit = "fit" }
interventions = [
  { name = "bots", kind = "bot_influx", start = 2, share = 0.05, spin = -1 },
  { kind = "hub_removal", start = 3, count = 10, camp = -1 },
]
sweep = { "bots.share" = { from = 0.01, to = 0.1, points = 10 } }
"""


class Feature(NamedTuple):
    name: str
    command: str | None  # its arguments
    twin: str  # the same work in Python, with no files to write
    largest: float = math.inf  # users


def from_a_log(log, anchors, **options):
    """What starts from a log. It leaves the dataset in `data`."""
    flags = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
    files, call = shlex.join([log, "--anchors", anchors]), f"{log!r}, {anchors!r}"
    return [
        Feature("anchors", f"anchors {shlex.quote(log)} --out out", f"suggest_anchors({log!r})"),
        Feature(
            "import log, node2vec",
            f"import log {files} {flags} --method node2vec --out out",
            f"import_log({call}, method='node2vec', **{options})",
            largest=SIZES[-1],
        ),
        Feature(
            "robustness",
            f"robustness {files} --window 7d,21d --step 7d --min-weight 1 --out out",
            f"robustness({call}, windows=['7d', '21d'], steps=['7d'], min_weights=[1])",
        ),
        Feature(
            "import log",
            f"import log {files} {flags} --out data",
            f"import_log({call}, **{options})",
        ),
    ]


def panel(opinions, edges, out):
    command = shlex.join(["import", "panel", opinions, "--edges", edges, "--out", out])
    return Feature("import panel", command, f"import_panel({opinions!r}, {edges!r})")


EXPORT = [
    Feature("info", "info data", "info('data')"),
    Feature("export", "export data --out tables", "to_frames(swaysim.load_dataset('data'))"),
]
SIMULATE = [
    Feature("calibrate", "calibrate data --out fit", "calibrate('data')"),
    Feature("run", "run scenario.toml --out out", "run('scenario.toml').effects"),
    Feature("Mesa model", None, "model('scenario.toml').run_model()"),
    Feature("sweep", "sweep scenario.toml --out out", "sweep('scenario.toml', mkdtemp(dir='.'))"),
]


def synthetic(users, seed):
    command = f"synth climate --users {users} --seed {seed} --out made"
    return [
        Feature("synth", command, f"synth('climate', {users}, seed={seed})"),
        *from_a_log("made/log.csv", "made/anchors.csv"),
        *EXPORT,
        panel("tables/opinions.csv", "tables/edges.csv", "out"),
        *SIMULATE,
    ]


def real(folder):
    log = (f"{folder}/conover-2010/{name}.csv" for name in ("retweets", "anchors"))
    weekly = from_a_log(*log, window="7d", min_weight=1, min_windows=1)
    yield "conover-2010", [*weekly, *EXPORT, *SIMULATE]
    files = (f"{folder}/un-ideal-points/{name}.csv" for name in ("panel", "edges"))
    yield "un-ideal-points", [panel(*files, "data"), *EXPORT, *SIMULATE]


def command(arguments, folder, code=0, **environment):
    shutil.rmtree(out := Path(folder, "out"), ignore_errors=True)  # or a sweep would only resume
    out.unlink(missing_ok=True)
    return run_python(["-m", "swaysim", *shlex.split(arguments)], folder, code, **environment)


def python(twin, folder, calls):
    """The last of several calls, so that imports are done."""
    timer = f"timeit.repeat(lambda: swaysim.{twin}, number=1, repeat={calls})"
    code = f"import swaysim, timeit; from tempfile import mkdtemp; print({timer}[-1])"
    return float(run_python(["-c", code], folder).output.split()[-1])


def short(number):
    return f"{number:.2g}" if number < 10 else f"{number:.0f}"


def measure(tables, column, features, users, cold):
    """Fill a column of each table. A twin runs before its command, and so compiles the kernels."""
    with tempfile.TemporaryDirectory() as folder:
        (scenario := Path(folder, "scenario.toml")).write_text(SCENARIO)
        for name, arguments, twin, largest in features:
            if users > largest:
                continue
            seconds = f"({short(python(twin, folder, 2 if users < TENFOLD else 1))})"
            if arguments:
                if cold:
                    first = command(arguments, folder, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))
                    tables["seconds"][name]["cold"] = short(first.seconds)
                runs = [command(arguments, folder) for _ in range(2 if users < 100_000 else 1)]
                seconds = f"{short(min(runs).seconds)} {seconds}"
                tables["peak GB"][name][column] = short(runs[-1].peak_gb)
            tables["seconds"][name][column] = seconds
            print(column, name, seconds, sep=", ", file=sys.stderr)
        if CHROMIUM:
            if cold:
                with patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)):
                    tables["app"]["first_frame"]["cold"] = short(time_app(scenario).first_frame)
                time_app(scenario)  # compiles what only the app uses
            for name, value in time_app(scenario)._asdict().items():
                tables["app"][name][column] = short(value)


def small_commands():
    """The commands whose time does not depend on any data."""
    with tempfile.TemporaryDirectory() as folder:
        for arguments, code in (
            ("--help", 0),
            ("new out", 0),
            ("schema", 0),
            ("run starter --set bots.shar=1 --out out", 1),
            ("demo --out out", 0),
        ):
            seconds = min(command(arguments, folder, code).seconds for _ in range(2))
            print(f"`swaysim {arguments}`: {short(seconds)} s")


def show(title, rows):
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n| {' | '.join([title, *columns])} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in rows.items():
        print(f"| {' | '.join([name, *(row.get(column, '') for column in columns)])} |")


def main(full, sizes):
    seed, tables = secrets.randbelow(10**6), defaultdict(lambda: defaultdict(dict))
    print(f"Seed {seed}. Seconds are of the command, and in brackets of Python.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"NUMBA_CACHE_DIR": cache, "TQDM_DISABLE": "1"}
        for users in sizes + [TENFOLD] * full:
            measure(tables, f"{users:,}", synthetic(users, seed), users, users == sizes[0])
        if folder := os.environ.get("SWAYSIM_DATA"):
            for name, features in real(Path(folder).resolve()):
                measure(tables, name, features, 0, False)
        small_commands()
        for title, rows in tables.items():
            show(title, rows)
        sys.stdout.flush()
        for name in PEER_BENCHMARKS * full:
            subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    main(**vars(parser.parse_args()))
