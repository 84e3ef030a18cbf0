from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from swaysim import SwaysimError, fit_rules, import_log, synth
from swaysim.checks import forecast, run_checks, score_forecasts
from swaysim.viz.calibration.report import CHECKS
from swaysim.viz.calibration.results import Results


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.probabilities, other.probabilities, check_exact=True)
    pd.testing.assert_frame_equal(one.magnetization, other.magnetization, check_exact=True)


@pytest.mark.parametrize("flags", [{}, {"min_weight": 1, "min_windows": 1, "directed": True}])
def test_a_log_that_changes_after_the_origin_gives_the_same_forecast(flags):
    made, other = synth("climate", 3000, 16, seed=1), synth("frozen", 4000, 20, seed=2)
    dataset, origin = import_log(made.log, made.anchors, **flags), 7
    end = dataset.timeline.ends[origin]
    # The other future comes first in the file, so that accounts are also numbered differently.
    log = pd.concat([other.log[other.log.time >= end], made.log[made.log.time < end]])
    changed = import_log(log, made.anchors, **flags)
    assert set(changed.users) != set(dataset.users)
    assert_same(forecast(dataset, origin), forecast(changed, origin))
    earlier, later = (forecast(data, origin + 1, [1], ["M4"]) for data in (dataset, changed))
    assert not earlier.probabilities.equals(later.probabilities)


def test_a_panel_that_changes_after_the_origin_gives_the_same_forecast(small_climate):
    x = small_climate.x.copy()
    x[6:] = np.random.default_rng(0).normal(size=x[6:].shape)
    assert_same(forecast(small_climate, 5), forecast(replace(small_climate, x=x), 5))


def test_a_markov_chain_is_forecast_at_its_closed_form(make_dataset):
    flips = np.where(np.random.default_rng(0).random((60, 4000)) < 0.03, -1, 1)
    dataset = make_dataset(np.resize([1, -1], 4000) * flips.cumprod(axis=0))
    found = score_forecasts(dataset, models=["M0"], origins=20)
    change = (1 - 0.94 ** np.array([1, 4, 12])) / 2
    entropy = -change * np.log(change) - (1 - change) * np.log1p(-change)
    for model in ("M0", "nobody changes"):
        loss = found.scores[found.scores.model == model].log_loss
        assert loss.to_numpy() == pytest.approx(entropy, rel=0.02)
    assert found.scores.coverage.mean() > 0.85
    bins = found.reliability[found.reliability.n > 10_000]
    assert bins.observed.to_numpy() == pytest.approx(bins.predicted.to_numpy(), rel=0.08)


def test_scores_are_those_of_the_forecast_and_the_planted_rule_wins(climate):
    found = score_forecasts(climate, [1], ["M0", "M1", "M4"], origins=1)
    loss, origin = found.scores.set_index("model").log_loss, found.origins.origin[0]
    assert loss.idxmin() == "M4"
    chance = forecast(climate, origin, [1], ["M4"]).probabilities["M4", 1]
    rows = pd.Index(climate.users).get_indexer(chance.index)
    later = climate.spins[origin + 1, rows]
    scored = (later != 0) & (climate.anchors[rows] == 0)
    assert loss["M4"] == pytest.approx(log_loss(later[scored] > 0, chance[scored]))


def test_the_majority_forecasts_the_neighbours_side(make_dataset):
    ties = np.array([[0, 1, 1, 0], [1, 0, 2, 0], [1, 2, 0, 0], [0, 0, 0, 0]])
    dataset = make_dataset([[-1, 1, 1, -1], [1, 1, 1, -1], [-1, 1, 1, -1]], ties)
    chance = forecast(dataset, horizons=[1], models=["M0"]).probabilities
    assert list(chance["majority", 1] > 0.5) == [True, True, True, False]
    assert list(chance["nobody changes", 1] > 0.5) == [False, True, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"origin": 0}, "from 1 to 11"), ({"horizons": [0]}, "from 1 up"), ({"models": ["M9"]}, "M9")],
)
def test_bad_options_are_named(small_climate, options, message):
    with pytest.raises(SwaysimError, match=message):
        forecast(small_climate, **options)


@settings(max_examples=15)
@given(st.integers(2, 16), st.integers(2, 60), st.floats(0, 0.7), st.booleans(), st.integers(0, 99))
def test_any_small_panel_gives_finite_checks_or_reasons(
    make_dataset, steps, users, missing, still, seed
):
    rng = np.random.default_rng(seed)
    x = np.broadcast_to(rng.normal(size=(1 if still else steps, users)), (steps, users)).copy()
    x[2:][rng.random((steps - 2, users)) < missing] = np.nan
    x[3:4] = np.nan
    dataset = make_dataset(x, 0.2)
    checks = run_checks(dataset, fit := fit_rules(dataset))
    fit = replace(fit, checks=checks, tables=checks.tables, left_out=checks.left_out)
    if "forecast_scores" not in checks.left_out:
        assert np.isfinite(checks.tables["forecast_scores"].log_loss).all()
    for section in (Results(dataset, fit).section(*entry) for entry in CHECKS):
        assert section.parts or section.left_out
        texts = [getattr(part, "reading", part) for part in section.parts]
        assert not any("nan" in text for text in texts if isinstance(text, str))


def test_a_baseline_is_no_coin_toss_where_its_lag_falls_on_an_empty_step(make_dataset):
    x = np.tile(np.resize([1.0, -1.0], 100), (5, 1))
    x[0] = np.nan
    chance = forecast(make_dataset(x), horizons=[4], models=["M0"]).probabilities
    assert chance["nobody changes", 4].min() == pytest.approx(0.5 / 101)
