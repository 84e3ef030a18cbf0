"""Data that cannot support everything still gives a report, with reasons and without NaN."""

import re

import numpy as np
import pytest

from swaysim import SwaysimError, calibrate

RNG = np.random.default_rng(0)
WALK = RNG.normal(0, 0.4, (12, 120)).cumsum(axis=0) + RNG.normal(size=120)
GAPPY = np.where(RNG.random(WALK.shape) < 0.7, np.nan, WALK)
STAR = np.zeros((120, 120))
STAR[0, 1:] = STAR[1:, 0] = 1

# Opinions, ties, and an analysis that must be left out (if any).
CASES = {
    "no ties": (WALK, 0.0, "network_observables"),
    "spins only": (np.sign(WALK), 0.03, "drift_curves"),
    "spins and no ties": (np.sign(WALK), 0.0, "replays"),
    "two steps": (WALK[:2], 0.03, "turnover"),
    "three users": (WALK[:, :3], 1 - np.eye(3), "model_comparison"),
    "one user": (WALK[:, :1], 0.0, "model_comparison"),
    "one camp": (np.abs(WALK), 0.03, "flip_correlations"),
    "nobody moves": (np.tile(WALK[0], (12, 1)), 0.03, "flip_correlations"),
    "all the same": (np.ones((12, 120)), 0.03, "kernels"),
    "everyone flips": (WALK[0] * (-1.0) ** np.arange(12)[:, None], 0.03, None),
    "a scale with zeros": (np.clip(WALK.round(), -3, 3), 0.03, None),
    "mostly missing": (GAPPY, 0.03, "chapman_kolmogorov"),
    "an empty start": (np.where(np.arange(12)[:, None] < 5, np.nan, WALK), 0.03, None),
    "an empty end": (np.where(np.arange(12)[:, None] > 5, np.nan, WALK), 0.03, None),
    "a star": (WALK, STAR, None),
    "huge": (WALK * 1e10, STAR * 1e12, None),
    "tiny": (WALK * 1e-9, STAR * 1e-12, None),
    "an outlier": (np.where(np.equal(WALK, WALK.max()), 1e11, WALK), 0.03, None),
}  # fmt: skip
QUICK = ("spins and no ties", "nobody moves")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "case", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in CASES]
)
def test_the_report_survives(case, make_dataset, tmp_path):
    x, ties, missing = CASES[case]
    fit = calibrate(make_dataset(x, ties), tmp_path / "fit")
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "fit" / "report.html").read_text("utf-8"))
    assert not re.search(r"\b(nan|inf|None)\b|&lt;NA", page)
    assert "NaN" not in page and "Left out." in page
    assert missing is None or missing in fit.left_out
    for file in (tmp_path / "fit").glob("*.csv"):
        assert not re.search(r"\b(nan|inf)\b", file.read_text("utf-8"), re.IGNORECASE), file.name


@pytest.mark.parametrize("x", [WALK[:1], np.where(np.arange(12)[:, None] % 2, np.nan, WALK)])
def test_no_transition_is_an_error_and_writes_nothing(x, make_dataset, tmp_path):
    with pytest.raises(SwaysimError, match="two steps in a row"):
        calibrate(make_dataset(x, 0.03), tmp_path / "fit")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 2.5}, "whole number"),
        ({"seed": 1.5}, "whole number"),
        ({"periods": ["0..2", "4..6"]}, "two periods"),
    ],
)
def test_a_setting_of_the_wrong_kind_is_named(options, message, make_dataset):
    with pytest.raises(SwaysimError, match=message):
        calibrate(make_dataset(WALK, 0.03), **options)
