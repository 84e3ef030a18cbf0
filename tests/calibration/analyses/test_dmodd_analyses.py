import numpy as np
import pandas as pd
import pytest
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MaximumLikelihoodMSM
from scipy import stats

import swaysim
from swaysim import analysis
from swaysim.abm.engine.world import World

CHAIN = np.array([[0.8, 0.15, 0.05], [0.2, 0.5, 0.3], [0.1, 0.1, 0.8]])


@pytest.fixture(scope="module")
def states():
    """Steps × users of a three-state chain. State i has the opinion i − 0.5."""
    rng, states = np.random.default_rng(0), np.zeros((40, 300), int)
    for step in range(1, 40):
        states[step] = (rng.random((300, 1)) > CHAIN.cumsum(axis=1)[states[step - 1]]).sum(axis=1)
    return states


def deeptime_model(states, lag=1):
    counts = TransitionCountEstimator(lag, "sliding").fit_fetch(list(states.T))
    return MaximumLikelihoodMSM(reversible=False).fit_fetch(counts)


@pytest.mark.parametrize("lag", [1, 3])
def test_the_kernel_matches_deeptime(lag, states, make_dataset):
    kernel = analysis.transition_kernel(make_dataset(states - 0.5), lag).probability
    assert np.allclose(kernel, deeptime_model(states, lag).transition_matrix.ravel())


def test_the_spectrum_matches_deeptime(states, make_dataset):
    dataset, model = make_dataset(states - 0.5), deeptime_model(states)
    spectra = analysis.compare_kernels(dataset, analysis.fit_rules(dataset)).spectra
    spectrum = spectra.query("model == 'data'")
    assert np.allclose(spectrum.modulus, np.abs(model.eigenvalues()))
    assert np.allclose(spectrum.timescale[1:], model.timescales())


def test_chapman_kolmogorov_matches_deeptime(states, make_dataset):
    states = states[1:]  # at the first step everyone is in one state
    test = analysis.chapman_kolmogorov(make_dataset(states - 0.5), 4, bin_width=1)
    for row in test.itertuples():
        starts = len(states) - row.lag
        direct = deeptime_model(states, row.lag)
        links = [
            deeptime_model(states[at : at + starts + 1]).transition_matrix for at in range(row.lag)
        ]
        rows = zip(direct.transition_matrix, np.linalg.multi_dot(links), strict=True)
        gaps = [stats.wasserstein_distance(range(3), range(3), *pair) for pair in rows]
        assert row.paths == starts * 300
        assert row.distance == pytest.approx(
            np.average(gaps, weights=direct.count_model.count_matrix.sum(1))
        )
    assert test.passes.all()


@pytest.mark.parametrize(
    ("a", "b", "misread", "markov"),
    [(0.5, 0, 0, True), (0.95, 0, 0, True), (0.5, 0.3, 0, False), (0.9, 0, 0.3, False)],
)
def test_the_test_tells_markov_from_memory(a, b, misread, markov, make_dataset, autoregression):
    rng, x = np.random.default_rng(1), autoregression(1000, 25, a, b)
    x += rng.normal(0, misread, x.shape)
    x[rng.random(x.shape) < 0.05] = np.nan
    test = analysis.chapman_kolmogorov(make_dataset(x))
    assert test.lag.tolist() == list(range(2, 13))
    assert test.passes.all() if markov else not test.passes[0]


@pytest.fixture(scope="module")
def bistable():
    dataset = swaysim.synth("bistable", users=20_000, seed=5).dataset
    return dataset, analysis.fit_rules(dataset, ["dmodd", "dmodd_eq4"])


def test_bistable_has_its_three_fixed_points(bistable):
    points = analysis.fixed_points(bistable[1])
    assert points.x.tolist() == pytest.approx([-2, 0, 2], abs=0.15)
    assert points.stable.tolist() == [True, False, True]
    assert points.significant.all() and points.in_data.all()
    curves = analysis.drift_curves(bistable[1])
    for name in ("drift", "diffusion", "eq4"):
        assert curves[name].between(curves[f"{name}_low"], curves[f"{name}_high"]).mean() > 0.9


def test_two_full_bins_do_not_move_a_zero_to_where_the_drift_is_negative(make_dataset):
    rng, counts = np.random.default_rng(0), [40, 40, 40, 60, 3000, 3000]
    x = np.repeat([-1.7, -0.6, 1.2, 1.7, 1.96, 2.04], counts)
    drift = np.repeat([0.8, 1.3, -0.4, -0.3, -0.05, -0.13], counts)
    after = x + drift + np.resize([1, -1], len(x)) * np.where(x < 1.9, 1.7, 0.5)
    dataset = make_dataset(np.array([x + rng.normal(0, 1e-3, len(x)), after]))
    fit = swaysim.calibrate(dataset, models=["dmodd"], bin_width=0.25)
    assert fit.tables["fixed_points"].x.tolist() == pytest.approx([0.78], abs=0.02)
    assert "does not tell where users gather" in fit.findings[-1]


def test_a_random_walk_has_no_clear_fixed_point(make_dataset, autoregression):
    walks = (make_dataset(autoregression(1000, 10, a=1, seed=seed)) for seed in range(20))
    found = [analysis.fixed_points(analysis.fit_rules(walk, ["dmodd"])) for walk in walks]
    assert not any(points.significant.any() for points in found)


def test_either_variant_gives_the_drift(bistable):
    alone = analysis.fit_rules(bistable[0], ["dmodd_eq4"])
    pd.testing.assert_frame_equal(analysis.fixed_points(alone), analysis.fixed_points(bistable[1]))


def test_the_model_kernel_is_what_the_engine_simulates(bistable, make_dataset):
    dataset, fit = bistable
    result = analysis.compare_kernels(dataset, fit)
    distances = result.distances.set_index("model").kernel_distance
    assert 2 * distances["dmodd"] < distances["dmodd_eq4"]
    start = dataset.x[10:13][np.isfinite(dataset.x[10:13])]
    for name, kernel in list(result.kernels.groupby("model"))[1:]:
        world = World(make_dataset([start, start]), fit.rule(name).certain(), replicates=16)
        world.advance()
        row = kernel[(kernel.left <= 2.1) & (kernel.right > 2.1)]
        ends = world.view().x[(row.left.iloc[0] <= start) & (start < row.right.iloc[0])]
        shares = np.histogram(ends, np.union1d(kernel.left, kernel.right))[0] / ends.size
        assert np.allclose(shares, row.probability, atol=0.015)


def test_the_steady_state_of_ornstein_uhlenbeck_is_normal(make_dataset, autoregression):
    dataset = make_dataset(autoregression(10_000, 20, a=0.9))
    fit = analysis.fit_rules(dataset)
    density, variance = analysis.stationary_density(dataset, fit), 0.4**2 / 2 / 0.1  # D / θ
    assert np.allclose(density.stationary, stats.norm.pdf(density.x, 0, variance**0.5), atol=0.025)
    assert density.shared.sum() > 0.95
    well = analysis.effective_potential(fit).query("abs(x) < 2")
    assert np.polyfit(well.x, well.potential, 2)[0] == pytest.approx(0.5 / variance, rel=0.06)
    assert analysis.fixed_points(fit).query("significant").x.tolist() == pytest.approx(
        [0], abs=0.05
    )


def test_volatility_matches_pandas(make_dataset, autoregression):
    x = 1e6 + autoregression(100, 8, a=0.5)
    x[np.random.default_rng(0).random(x.shape) < 0.3] = np.nan
    table = analysis.volatility(make_dataset(x, anchors=np.arange(100) == 0))
    expected = pd.DataFrame(x).iloc[:, 1:].dropna(axis=1, thresh=5).std().sort_values()
    assert table.user.tolist() == list(map(str, expected.index))
    assert np.allclose(table.sigma_x, expected)


def test_among_still_users_the_longest_seen_is_the_steadiest(make_dataset, autoregression):
    x = autoregression(100, 12, a=0.5)
    x[:, 0], x[:, 1], x[6:, 1] = 0.1, 0.5, np.nan
    table = analysis.volatility(make_dataset(x))
    assert table.user[:2].tolist() == ["0", "1"] and not table.sigma_x[:2].any()


def test_the_plane_has_its_peaks_and_flows_toward_them(make_dataset, autoregression):
    camp = np.resize([2.0, -2.0], 3000)
    x, y = (camp + autoregression(3000, 6, a=0.5, seed=seed) for seed in (1, 2))
    dataset = make_dataset(x, y=y, anchors=np.sign(camp) * (np.arange(3000) < 200))
    plane, tracks = analysis.opinion_landscape(dataset), analysis.attractors(dataset)
    assert np.allclose(plane[plane.peak][["x", "y"]], [[-2, -2], [2, 2]], atol=0.15)
    cell = np.diff(plane.x.unique())[0] * np.diff(plane.y.unique())[0]
    assert plane.density.sum() * cell == pytest.approx(1, abs=0.01)
    near = plane.query("density > 0.05 and x > 0")
    assert np.polyfit(near.x, near.dx, 1)[0] == pytest.approx(-0.5, abs=0.1)
    side = tracks.camp.map({"positive": 2, "negative": -2})
    assert len(tracks) == 12
    assert np.allclose(tracks[["x", "y", "anchor_x", "anchor_y"]].T, side, atol=0.4)


def test_a_bin_that_one_user_fills_is_not_certain(make_dataset):
    x = np.random.default_rng(0).normal(0, 0.1, (101, 2)) + np.array([0.5, 5.5])
    bins = analysis.fit_rules(make_dataset(x), ["dmodd"], bin_width=1).drift_diffusion
    change = np.diff(x, axis=0)
    squares = (change - change.mean(axis=0)) ** 2
    assert bins.drift_error.tolist() == pytest.approx(change.std(axis=0) / 10)
    assert bins.diffusion_error.tolist() == pytest.approx(squares.std(axis=0) / 20, rel=0.02)


def test_a_few_long_random_walks_seldom_have_a_clear_fixed_point(make_dataset):
    steps = (np.random.default_rng(seed).normal(0, 0.1, (200, 10)) for seed in range(20))
    fits = (analysis.fit_rules(make_dataset(step.cumsum(axis=0)), ["dmodd"]) for step in steps)
    assert sum(analysis.fixed_points(fit).significant.any() for fit in fits) <= 1


def test_a_scale_with_a_neutral_point_is_analysed_like_one_without(states, make_dataset):
    def tables(dataset):
        fit = analysis.fit_rules(dataset, ["dmodd"])
        yield analysis.compare_kernels(dataset, fit).distances.iloc[:1]
        yield analysis.stationary_density(dataset, fit).drop(columns="x")
        yield analysis.chapman_kolmogorov(dataset)

    for pair in zip(*(tables(make_dataset(states - mid)) for mid in (1, 0.5)), strict=True):
        pd.testing.assert_frame_equal(*pair)
