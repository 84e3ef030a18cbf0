"""`swaysim import log` by both methods, at two sizes a factor of ten apart, on synthetic logs.

With --full the larger is the papers' size: 32 M retweets, 700,000 users, 50 windows. That takes
about a quarter of an hour of CPU time, and 2 GB of disk.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import run_python

import swaysim

# More retweets a tie than the preset has, which gives the papers' 46 a user.
MAKE = """
import sys, swaysim
users, out = int(sys.argv[1]), sys.argv[2]
print(len(swaysim.synth("climate", users=users, seed=77, activity=(1.2, 1.83), out=out).log))
"""


def agreement(found, truth):
    """The share of read signs that match the true ones."""
    found, truth = swaysim.load_dataset(found), swaysim.load_dataset(truth)
    rows = pd.Index(truth.users).get_indexer(found.users)
    product = found.spins * truth.spins[:, rows] * (found.anchors == 0)
    return np.count_nonzero(product > 0) / np.count_nonzero(product)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--method", choices=["propagation", "node2vec"])
    options = parser.parse_args()
    print("| method | users | retweets | wall | CPU | peak memory | signs right |")
    for users in (70_000, 700_000) if options.full else (2_000, 20_000):
        with tempfile.TemporaryDirectory() as scratch:
            made, out = Path(scratch, "synthetic"), Path(scratch, "imported")
            # In a process of its own, since a child's peak memory starts from its parent's.
            retweets = int(subprocess.check_output([sys.executable, "-c", MAKE, str(users), made]))
            for method in [options.method] if options.method else ["propagation", "node2vec"]:
                flags = "--anchors", made / "anchors.csv", "--method", method, "--out", out
                command = "-m", "swaysim", "import", "log", made / "log.csv"
                wall, cpu, memory, _ = run_python([*command, *flags])
                print(
                    f"| {method} | {users:,} | {retweets:,} | {wall:.1f} s | {cpu:.1f} s "
                    f"| {memory:.2f} GB | {agreement(out, made / 'dataset'):.1%} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
