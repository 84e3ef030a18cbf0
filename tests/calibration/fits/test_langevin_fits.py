import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaysim import SwaysimError
from swaysim.abm.engine.world import World
from swaysim.analysis import fit_rules
from swaysim.calibration.fits.moves import MIN_COUNT, Grid, pool_thin_bins


def simulate(dataset, rule):
    world, x = World(dataset, rule, seed=1), []
    for _ in range(dataset.n_steps):
        x.append(world.view().x[:, 0])
        world.advance()
    return np.array(x)


def test_un_matches_the_expected_moments(un, real_data):
    expected = json.loads((real_data / "un-ideal-points" / "expected.json").read_text())
    expected = pd.DataFrame(expected["langevin"])
    found = fit_rules(un, ["dmodd"], bin_width=0.5).drift_diffusion[expected.columns]
    pd.testing.assert_frame_equal(found, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["dmodd", "dmodd_kernel"])
def test_ornstein_uhlenbeck_is_recovered_and_simulated_again(name, make_dataset, autoregression):
    dataset = make_dataset(autoregression(5000, 30, a=0.8))
    fit = fit_rules(dataset, ["dmodd", name])
    bins = fit.drift_diffusion
    for column, truth in {"drift": -0.2 * bins.x, "diffusion": 0.4**2 / 2}.items():
        assert 0.6 < np.std((bins[column] - truth) / bins[f"{column}_error"]) < 1.5
    x = simulate(dataset, fit.rule(name).certain())
    assert x[15:].var() == pytest.approx(0.4**2 / (1 - 0.8**2), rel=0.05)
    assert np.corrcoef(x[15], x[18])[0, 1] == pytest.approx(0.8**3, abs=0.04)


@pytest.mark.parametrize("gamma", [0.0, 0.25])
def test_the_coupling_is_fitted_with_the_drift(gamma, make_dataset):
    rng, x = np.random.default_rng(1), np.zeros((30, 3000))
    graph = make_dataset(x, ties=0.001).network[0]
    k = graph.sum(axis=1)
    x[0] = rng.normal(size=3000)
    for step, now in enumerate(x[:-1]):
        pull = (graph @ now - k * now) / np.maximum(k, 1)
        x[step + 1] = 0.7 * now + gamma * pull + rng.normal(0, 0.3, 3000)
    # Wide bins would bias γ if the drift were level within each.
    rule = fit_rules(make_dataset(x, graph), ["dmodd_coupled"], bin_width=0.5).rule("dmodd_coupled")
    assert abs(rule.gamma - gamma) < 3 * rule.gamma_error < 0.02
    assert np.polyfit(rule.x[1:-1], rule.drift[1:-1], 1)[0] == pytest.approx(-0.3, abs=0.02)


def test_anchors_and_gaps_make_no_moves(make_dataset, autoregression):
    x = autoregression(200, 5, a=0.5)
    x[2, :50] = np.nan
    anchors = np.arange(200) >= 190
    fit = fit_rules(make_dataset(x, anchors=anchors), ["dmodd"], bin_width=5)
    assert fit.drift_diffusion.n.sum() == 4 * 190 - 2 * 50


def test_an_outlier_does_not_stretch_the_bins(make_dataset, autoregression):
    x = autoregression(2000, 5, a=0.5)
    x[0, 0] = 1e9
    bins = fit_rules(make_dataset(x), ["dmodd"]).drift_diffusion
    assert len(bins) > 10 and bins.right.max() < 4


def test_bad_bin_widths_are_refused(small_climate):
    for width, reason in {0: "positive", np.nan: "positive", 1e-9: "wider"}.items():
        with pytest.raises(SwaysimError, match=reason):
            fit_rules(small_climate, ["dmodd"], bin_width=width)


def test_an_edge_belongs_to_the_bin_on_its_right():
    x = np.arange(-30, 30) / 10
    assert (Grid.over(x, 0.1).index(x) == np.arange(60)).all()


@given(st.lists(st.integers(0, 60), max_size=30))
def test_no_thin_bin_is_used_by_itself(counts):
    counts = np.array([40, *counts, 40])
    pooled = pool_thin_bins(counts)
    used = pooled >= 0
    assert (np.bincount(pooled[used], counts[used]) >= MIN_COUNT).all()
    assert (np.diff(pooled[used]) >= 0).all()
    for full in np.flatnonzero(counts >= MIN_COUNT):
        assert (pooled == pooled[full]).sum() == 1


@pytest.mark.parametrize("spacing", [1, 0.1, 25])
def test_bins_are_no_finer_than_the_scale(spacing):
    x = np.tile(np.arange(-3, 4) * spacing, 500).astype(float)
    grid = Grid.over(x)
    assert (grid.width, np.bincount(grid.index(x)).tolist()) == (spacing, [500] * 7)


def test_every_bin_holds_as_many_points_of_a_scale():
    x = np.tile(np.arange(-30.0, 30), 500)
    grid = Grid.over(x)
    assert set(np.bincount(grid.index(x))) == {500 * grid.width} and set(grid.edges % 1) == {0.5}
