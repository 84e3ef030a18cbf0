"""Designs, indices and searches against known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import swaysim
from swaysim.scenarios.sweeps.design.cells import first_cells, latin_hypercube
from swaysim.scenarios.sweeps.design.spec import read_spec
from swaysim.scenarios.sweeps.summary.sensitivity import (
    explained_shares,
    grid_indices,
    partial_rank_correlations,
)

# Ishigami's function with a = 7 and b = 0.1: the variance due to x1, x2, and x1 with x3.
PARTS = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225])
FIRST = np.array([PARTS[0], PARTS[1], 0]) / PARTS.sum()
TOTAL = np.array([PARTS[0] + PARTS[2], PARTS[1], PARTS[2]]) / PARTS.sum()


def ishigami(x1, x2, x3):
    return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)


def to_ishigami(view, x1=0.0, x2=0.0, x3=0.0):
    return np.full(view.x.shape, ishigami(x1, x2, x3))


def to_dose(view, dose=0.0, noise=0.0):
    """Everybody's x becomes the dose, plus one normal draw for each replicate."""
    return np.full(view.x.shape, dose) + noise * view.normal()[0]


def cells(make, sweep, **keys):
    return first_cells(read_spec(swaysim.load_scenario(make(sweep, **keys))))


@pytest.fixture
def pair(tiny):
    return {"dataset": tiny([(0, 1)], [-1, -1], steps=2), "replicates": 1}


@pytest.mark.parametrize(
    ("key", "given", "values"),
    [
        ("rule.beta", {"from": 1, "to": 4, "points": 3}, [1, 2.5, 4]),
        ("rule.h", {"from": -0.3, "to": 0.3, "step": 0.1}, [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]),
        ("bots.share", {"from": 0.001, "to": 1, "points": 4, "log": True}, [0.001, 0.01, 0.1, 1]),
        ("bots.share", {"from": 1, "to": 0, "points": 3}, [1, 0.5, 0]),
        ("bots.count", {"from": 0, "to": 10, "points": 4}, [0, 3, 7, 10]),
        ("bots.start", {"from": 1, "to": 3, "points": 9}, [1, 2, 3]),
        ("bots.share", [0.1, 0.2, 0.1], [0.1, 0.2]),
        ("bots.count", np.array([1, 5]), [1, 5]),
        ("bots.count", range(2), [0, 1]),
    ],
)
def test_values_of_an_axis(make, key, given, values):
    assert cells(make, {key: given}) == [(value,) for value in values]


def test_a_key_without_quotes_means_the_same(make):
    nested = {"bots": {"share": [0.1, 0.2]}, "rule": {"beta": {"from": 1, "to": 2, "points": 2}}}
    assert cells(make, nested) == [(0.1, 1), (0.1, 2), (0.2, 1), (0.2, 2)]


def test_set_changes_part_of_a_range(make):
    scenario = make({"rule.beta": {"from": 1, "to": 2, "points": 2}})
    changed = swaysim.load_scenario(scenario, {"sweep.rule.beta.points": 3})
    assert first_cells(read_spec(changed)) == [(1,), (1.5,), (2,)]


@given(samples=st.integers(2, 200), keys=st.integers(1, 5), seed=st.integers(0, 99))
def test_a_latin_hypercube_fills_each_slice_and_doubles_in_place(samples, keys, seed):
    points = latin_hypercube(samples, keys, seed)
    assert (np.arange(samples) == np.sort(np.floor(points * samples), axis=0).T).all()
    assert (latin_hypercube(2 * samples, keys, seed)[:samples] == points).all()


def test_a_latin_hypercube_is_as_even_as_scipys():
    ours = [stats.qmc.discrepancy(latin_hypercube(64, 3, seed)) for seed in range(30)]
    theirs = [
        stats.qmc.discrepancy(stats.qmc.LatinHypercube(3, seed=s).random(64)) for s in range(30)
    ]
    assert np.mean(ours) < 1.1 * np.mean(theirs)


def test_samples_treat_whole_numbers_and_lists_evenly(make):
    sweep = {"bots.start": {"from": 1, "to": 4}, "bots.targets.by": ["random", "degree"]}
    starts, orders = zip(*cells(make, sweep | {"design": "latin", "samples": 40}), strict=True)
    assert np.bincount(starts).tolist() == [0, 10, 10, 10, 10]
    assert orders.count("degree") == 20


@pytest.mark.parametrize(
    ("samples", "error"), [(32, 0.3), pytest.param(2048, 0.02, marks=pytest.mark.slow)]
)
def test_sobol_indices_of_ishigamis_function(quick, pair, samples, error):
    swaysim.numpy_rule(to_ishigami)
    ranges = {f"rule.x{n}": {"from": -np.pi, "to": np.pi} for n in (1, 2, 3)}
    options = {"design": "sobol", "metric": "mean_x"}
    scenario = pair | {"rule": "to_ishigami", "sweep": ranges | options | {"samples": samples // 2}}
    first = quick(scenario)
    result = quick(scenario, changes={"sweep.samples": samples})
    assert len(result.cells) == samples * 5  # the first half was kept
    assert result.cells[: len(first.cells)].equals(first.cells)
    table = result.sensitivity
    if samples > 100:  # the bootstrap is too narrow below that
        assert (np.abs(table["first_order"] - FIRST) < table["first_order_ci"]).all()
        assert (np.abs(table["total"] - TOTAL) < table["total_ci"]).all()
    np.testing.assert_allclose(table[["first_order", "total"]].T, [FIRST, TOTAL], atol=error)


def test_grid_indices_of_ishigamis_function():
    x = np.linspace(-np.pi, np.pi, 201)[1::2]
    found = grid_indices(ishigami(*np.meshgrid(x, x, x, indexing="ij")))
    np.testing.assert_allclose([found["first_order"], found["total"]], [FIRST, TOTAL], atol=2e-3)


def test_partial_rank_correlations_match_the_precision_matrix():
    inputs = np.random.default_rng(0).random((300, 3))
    values = inputs[:, 0] ** 3 - 0.3 * inputs[:, 1] + np.random.default_rng(1).normal(0, 0.1, 300)
    precision = np.linalg.inv(stats.spearmanr(inputs, values).statistic)
    expected = -precision[-1, :-1] / np.sqrt(np.diag(precision)[:-1] * precision[-1, -1])
    found = partial_rank_correlations(inputs, values)
    np.testing.assert_allclose(found["rank_correlation"], expected, atol=1e-9)
    assert found["low"][2] < 0 < found["high"][2]


def test_m1_orders_at_beta_2_on_a_complete_graph(quick):
    scenario = {
        "dataset": {"graph": "complete", "n": 400, "positive": 1.0},
        "rule": {"model": "M1", "h": 0, "beta": 2},
        "replicates": 16,
        "steps": 40,
        "sweep": {"rule.beta": [1.0, 1.6, 1.8, 2.3, 2.5, 2.8, 3.2]},
    }
    beta, m = quick(scenario).cells[["rule.beta", "magnetization_baseline"]].to_numpy().T
    assert np.abs(m[beta < 2]).max() < 0.07
    exact = [optimize.brentq(lambda m, b=b: np.tanh(b * m / 2) - m, 0.01, 1) for b in beta[3:]]
    np.testing.assert_allclose(m[3:], exact, atol=0.05)
    # m = tanh(βm / β_c), so each ordered cell gives the critical point.
    assert np.mean(beta[3:] * m[3:] / np.arctanh(m[3:])) == pytest.approx(2, abs=0.05)


def test_a_search_finds_a_known_dose_and_its_intervals(quick, pair):
    swaysim.numpy_rule(to_dose)
    sweep = {"design": "search", "metric": "mean_x", "level": 1.0, "tolerance": 0.001}
    sweep |= {"rule.dose": {"from": 0, "to": 3}, "rule.noise": [0.2, 0.0]}
    result = quick(pair | {"rule": "to_dose", "replicates": 64, "sweep": sweep})
    noisy, exact = result.doses.to_dict("records")
    assert all(1 <= exact[name] <= 1.001 for name in ("dose", "low", "high", "mc_low", "mc_high"))
    # Each replicate gets there at a dose of 1 less its own draw.
    needed = 1 - result.trajectories(0).query("step == 1")["mean_x"].to_numpy()
    ends = stats.t.interval(0.95, 63, needed.mean(), stats.sem(needed))
    expected = [needed.mean(), *np.percentile(needed, [2.5, 97.5]), *ends]
    np.testing.assert_allclose(list(noisy.values())[1:], expected, rtol=0.0011)
    assert "the smallest rule.dose that takes" in result.findings[0]


def test_a_descending_search_gives_its_interval_in_rising_order(quick, pair):
    swaysim.numpy_rule(to_dose)
    sweep = {"design": "search", "metric": "mean_x", "level": 1.0, "rule.noise": [0.5]}
    sweep |= {"rule.dose": {"from": 3, "to": 0}}
    result = quick(pair | {"rule": "to_dose", "replicates": 8, "sweep": sweep})
    smaller, larger = sorted(result.doses.loc[0, ["mc_low", "mc_high"]])
    assert f"interval {smaller:.4g} to {larger:.4g})" in result.findings[0]


def test_how_many_bots_tip_the_majority(make, quick):
    dataset = {"graph": "barabasi_albert", "n": 200, "m": 3, "positive": 0.8}
    sweep = {"design": "search", "bots.count": {"from": 0, "to": 600}}
    scenario = make(sweep, dataset=dataset, steps=15)
    (found,) = quick(scenario).doses.to_dict("records")

    def final(count):
        return swaysim.run(scenario, changes={"bots.count": count}).band("treated", "magnetization")

    assert final(found["dose"])["effect"][-1] <= 0 < final(found["dose"] - 1)["effect"][-1]
    assert found["low"] < found["dose"] < found["high"]


def test_a_search_says_when_the_range_has_no_answer(make, quick):
    sweep = {"design": "search", "effect": 0.5, "bots.share": {"from": 0, "to": 0.2}}
    result = quick(make(sweep))
    assert result.doses["dose"].isna().all()
    assert "no bots.share from 0 to 0.2" in result.findings[0]
    result = quick(make(sweep | {"effect": -0.01}))  # the scan is kept
    assert result.cells.set_index("bots.share")["effect"][result.doses["dose"][0]] <= -0.01


@pytest.mark.filterwarnings("ignore:.* failed")
def test_a_search_for_the_latest_start_closes_in_past_failed_cells(make, quick):
    sweep = {"design": "search", "effect": -0.001, "bots.start": {"from": 48, "to": 0}}
    result = quick(make(sweep), changes={"bots.share": 1})
    assert result.doses["dose"][0] == 8  # from the last step, 9, nobody has time to move


@pytest.mark.parametrize(
    "mixed", [{"bots.start": ["2019-01-15", 4]}, {"bots.targets.newcomers": [True, 2]}]
)
def test_values_of_mixed_kinds_are_shown_as_text(make, quick, mixed):
    ((key, values),) = mixed.items()
    search = {"design": "search", "effect": -0.9, "bots.count": {"from": 0, "to": 2}}
    result = swaysim.load_sweep(quick(make(search | mixed)).folder)
    assert list(result.doses[key]) == list(result.cells[key].unique()) == list(map(str, values))


def test_a_latin_hypercube_names_the_strongest_key_only_if_it_can_tell(quick, pair):
    swaysim.numpy_rule(to_ishigami)

    def finding(samples):
        ranges = {"rule.x1": {"from": -1, "to": 1}, "rule.x2": {"from": -1, "to": 1}}
        sweep = ranges | {"design": "latin", "metric": "mean_x", "samples": samples}
        return quick(pair | {"rule": "to_ishigami", "sweep": sweep}, str(samples)).findings[-1]

    assert "too few samples" in finding(5)
    # x2's curve turns back, so it has no rank correlation, but 90% of the variance.
    assert "rule.x2 matters most" in finding(100)


def test_a_samples_first_order_indices_of_ishigamis_function():
    inputs = (2 * latin_hypercube(2048, 3, 0) - 1) * np.pi
    np.testing.assert_allclose(explained_shares(inputs, ishigami(*inputs.T)), FIRST, atol=0.03)


def test_a_grid_names_no_strongest_key_among_equals(make, quick):
    result = quick(make({"bots.share": [0, 0.5], "bots.start": [3, 9]}))  # one cell has an effect
    assert "too close to tell" in result.findings[-1]
