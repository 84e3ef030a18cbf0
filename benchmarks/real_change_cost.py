"""The default checks' time beside that of the rest of `calibrate`, figures included in both."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from timing import best_of, compare

from swaysim import calibrate, fit_rules, import_log, synth
from swaysim.checks import run_checks
from swaysim.viz.calibration.report import CHECKS
from swaysim.viz.calibration.results import Results
from swaysim.viz.report.page import write_page


def cost(users, folder):
    """Print the row for a climate log of this size."""
    made = synth("climate", users, seed=2000)
    dataset = import_log(made.log, made.anchors)
    fit = fit_rules(dataset)

    def checks():
        found = run_checks(dataset, fit)
        checked = replace(fit, checks=found, tables=found.tables, left_out=found.left_out)
        sections = [Results(dataset, checked).section(*entry) for entry in CHECKS]
        write_page(Path(tempfile.mkdtemp(dir=folder)), "Checks", [], [], "", sections)

    # A copy of the dataset each time, since calibrate keeps what it derives from one.
    whole = best_of(lambda: calibrate(replace(dataset), folder / "fit"), 2)
    ours = best_of(checks, 2)
    compare(f"default checks, {users:,} users", ours, "the rest of calibrate", whole - ours, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for users in (2_000, 20_000, 165_000, *[1_650_000] * ("--full" in sys.argv)):
            cost(users, Path(scratch))
