"""Data that cannot support everything still gives a report, with reasons and without NaN."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

from swaysim import SwaysimError, analysis, calibrate, import_log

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
    "one camp": (np.abs(WALK), 0.03, "model_comparison"),
    "nobody moves": (np.tile(WALK[0], (12, 1)), 0.03, "chapman_kolmogorov"),
    "all the same": (np.ones((12, 120)), 0.03, "kernels"),
    "everyone flips": (WALK[0] * (-1.0) ** np.arange(12)[:, None], 0.03, "replays"),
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
    fit = calibrate(make_dataset(x, ties), tmp_path / "fit", forecasts=case != "nobody moves")
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "fit" / "report.html").read_text("utf-8"))
    assert not re.search(r"\b(nan|inf|None)\b|&lt;NA", page)
    assert "NaN" not in page and "Left out." in page
    assert missing is None or missing in fit.left_out
    for file in (tmp_path / "fit").glob("*.csv"):
        assert not re.search(r"\b(nan|inf)\b", file.read_text("utf-8"), re.IGNORECASE), file.name


@pytest.mark.parametrize(
    "x", [WALK[:1], 0 * WALK, np.nan * WALK, np.where(np.arange(12)[:, None] % 2, np.nan, WALK)]
)
def test_no_transition_is_an_error_and_writes_nothing(x, make_dataset, tmp_path):
    with pytest.raises(SwaysimError, match="two steps in a row"):
        calibrate(make_dataset(x, 0.03), tmp_path / "fit")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 2.5}, "whole number"),
        ({"seed": 1.5}, "whole number"),
        ({"bin_width": "wide"}, "positive number"),
        ({"periods": ["0..2", "4..6"]}, "two periods"),
    ],
)
def test_a_setting_of_the_wrong_kind_is_named(options, message, make_dataset):
    with pytest.raises(SwaysimError, match=message):
        calibrate(make_dataset(WALK, 0.03), **options)


@pytest.mark.parametrize("case", ["one camp", "nobody moves", "everyone flips"])
def test_no_rule_is_called_best_where_the_prior_would_decide(case, make_dataset):
    fit = calibrate(make_dataset(*CASES[case][:2]), forecasts=False)
    assert "no rule is best" in fit.findings[0] and "±" not in " ".join(fit.findings)
    assert {"model_comparison", "replays", "mean_field_drift"} <= set(fit.left_out)


def test_a_separated_fit_says_that_a_prior_sets_its_sizes(make_dataset):
    x = RNG.choice([-1.0, 1.0], (5, 200))
    graph = make_dataset(x, 0.02).network[0]
    for step in range(4):
        x[step + 1] = np.where(graph @ x[step] > 0, 1, -1)
    fit = calibrate(make_dataset(x, graph), models=["M0", "M1"], forecasts=False)
    assert "does not fix their sizes" in fit.findings[2] and "chance of" not in fit.findings[2]
    wells = fit.tables["mean_field_drift"].query("model == 'M1' and stable").magnetization
    assert wells.tolist() == pytest.approx([-1, 1], abs=0.03)


def test_ties_that_do_nothing_give_no_finding_about_neighbours_or_degree(make_dataset):
    flips = np.where(np.random.default_rng(1).random((6, 500)) < 0.1, -1, 1)
    dataset = make_dataset(np.resize([1, -1], 500) * flips.cumprod(axis=0), 0.01)
    text = " ".join(calibrate(dataset, models=["M4"], forecasts=False).findings)
    assert "neighbours" not in text and "better-connected" not in text
    assert "users tend to keep their opinion" in text


def test_nobody_changes_does_not_win_by_betting_against_itself(make_dataset):
    scores = calibrate(make_dataset(*CASES["everyone flips"][:2]), models=["M0"]).tables
    first = scores["forecast_scores"].query("horizon == 1").set_index("model").log_loss
    assert first["nobody changes"] == pytest.approx(np.log(2)) and first["M0"] < 0.1


def test_a_log_with_no_flip_is_not_called_noise():
    ties = [(i, j) for i in range(200) for j in range(i // 100 * 100, i // 100 * 100 + 100, 10)]
    log = pd.DataFrame(
        [(*tie, t) for tie in ties for t in range(7)], columns=["source", "target", "time"]
    )
    anchors = pd.DataFrame({"user": [0, 100], "stance": ["a", "b"]})
    dataset = import_log(log, anchors, window=1, step=1, min_weight=1)
    change = calibrate(dataset, models=["M0"], forecasts=False).real_change
    assert change["verdict"] == "not_detected" and "noise" not in change["sentence"]


def test_a_hub_with_a_million_ties_is_measured_exactly(make_dataset):
    leaves = np.arange(1, 1_000_001)
    star = coo_array((np.ones(len(leaves)), (0 * leaves, leaves)), shape=(len(leaves) + 1,) * 2)
    users = np.full(len(leaves) + 1, "", object)
    dataset = make_dataset(np.ones((1, len(users))), star + star.T, users=users)
    found = analysis.network_observables(dataset).iloc[0]
    assert (found.betweenness, found.clustering) == (pytest.approx(1 / len(users), rel=1e-5), 0)


def planted(make_dataset, field, up=0.5, users=6000, steps=5):
    """Spins on a fixed graph under H = field(step, s, k, u)."""
    rng = np.random.default_rng(0)
    x = np.where(rng.random((steps, users)) < up, 1.0, -1.0)
    graph = make_dataset(x, 2 / users).network[0]
    k = graph.sum(axis=1)
    for step, s in enumerate(x[:-1]):
        x[step + 1] = np.sign(
            field(step, s, k, graph @ s / np.maximum(k, 1)) + rng.logistic(size=users)
        )
    return make_dataset(x, graph)


def test_steady_users_are_not_said_to_flip_for_a_negative_lambda_in_m5(make_dataset):
    dataset = planted(make_dataset, lambda t, s, k, u: 0.5 + u + s * (1.5 * np.log1p(k) - 1))
    text = calibrate(dataset, models=["M5"], forecasts=False, replicates=1).findings[1]
    assert re.search(r"λ = -[^(]*\(outweighed by λ_k", text) and "are steadier" in text
    assert "a lean toward the positive camp" in text


def test_an_h_that_only_pooling_makes_is_no_lean(make_dataset):
    dataset = planted(make_dataset, lambda t, s, k, u: (0.2 if t else 3) * u, up=0.9)
    fit = calibrate(dataset, models=["M1"], forecasts=False, replicates=1)
    assert "the single steps show no clear lean" in fit.findings[1]


def test_users_who_are_on_neither_side_do_not_swell_the_positive_camp(make_dataset):
    x = np.clip(WALK[:6].round(), -3, 3)
    dataset = make_dataset(np.hstack([x, -x, np.zeros((6, 1))]))
    camps = analysis.volatility(dataset).camp.value_counts()
    assert camps["positive"] == camps["negative"] and camps["neutral"] == 1 + 2 * sum(x.sum(0) == 0)
    flipping = make_dataset(np.outer([1, -1, 1, -1], [1, -1]))
    assert analysis.turnover(flipping).query("group == 'persistent'").users.tolist() == [1] * 4
