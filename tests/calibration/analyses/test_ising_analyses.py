import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swaysim import SwaysimError, analysis, checks
from swaysim.abm.engine.world import World
from swaysim.calibration.analyses.intervals import clustered_rate, correlation, wilson


@pytest.fixture(scope="module")
def fit(climate):
    return analysis.fit_rules(climate, ["M0", "M1", "M2", "M3", "M4"])


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from(["ones", "whole", "spread"]))
def test_observables_match_networkx(make_dataset, seed, ties, weights):
    rng, graph = np.random.default_rng(seed), nx.gnm_random_graph(25, ties, seed)
    for _, _, tie in graph.edges(data=True):
        weight = {"ones": 1, "whole": rng.integers(1, 5), "spread": rng.lognormal(0, 3)}[weights]
        tie.update(weight=weight, distance=1 / weight)
    dataset = make_dataset(np.ones((1, 25)), nx.to_scipy_sparse_array(graph))
    found = analysis.network_observables(dataset).iloc[0]
    graph.remove_nodes_from(list(nx.isolates(graph)))
    degrees = [degree for _, degree in graph.degree(weight="weight")]
    betweenness = list(nx.betweenness_centrality(graph, weight="distance").values())
    assert (found.mean_degree, found.degree_variance) == pytest.approx(
        (np.mean(degrees), np.var(degrees))
    )
    assert found.betweenness == pytest.approx(np.mean(betweenness))
    assert found.clustering == pytest.approx(nx.average_clustering(graph))


def test_pivots_estimate_the_exact_betweenness(small_climate):
    exact = analysis.network_observables(small_climate, pivots=10**6).betweenness
    estimates = [
        analysis.network_observables(small_climate, 64, seed).betweenness for seed in range(8)
    ]
    assert np.mean(estimates) == pytest.approx(exact.mean(), rel=0.04)
    assert estimates[0].equals(analysis.network_observables(small_climate, 64, 0).betweenness)


def test_directed_ties_are_measured_as_undirected(make_dataset):
    one_way = np.triu(np.ones((4, 4)), 1)
    found = analysis.network_observables(make_dataset(np.ones((1, 4)), one_way, directed=True))
    assert (found.mean_degree[0], found.clustering[0], found.ties[0]) == (3, 1, 6)


def test_flips_and_magnetization_by_hand(make_dataset):
    x = [[1, 1, -1, 1, np.nan, 1], [-1, 1, -1, np.nan, -1, -1]]
    table = analysis.opinion_observables(make_dataset(x, anchors=np.arange(6) == 5))
    first = table.iloc[0]
    assert table.magnetization.tolist() == pytest.approx([3 / 5, -3 / 5])
    assert (first.transitions, first.flips) == (3, 1)  # the anchor's flip does not count
    assert (first.by_exits, first.by_flips, first.by_entries) == pytest.approx((-0.1, -1, -0.1))


def test_turnover_by_hand(make_dataset):
    gone = np.nan
    x = [[1, -1, gone], [1, -1, gone], [1, gone, -1], [-1, gone, -1], [1, gone, -1]]
    dataset = make_dataset(x, np.array([[0, 2, 3], [2, 0, 0], [3, 0, 0]]))
    table = analysis.turnover(dataset, [(0, 1), ("2", "4")]).set_index(["period", "group", "camp"])
    assert table.users[table.users > 0].index.tolist() == [
        (1, "persistent", "positive"),
        (1, "leavers", "negative"),
        (2, "persistent", "positive"),
        (2, "newcomers", "negative"),
    ]
    newcomers, persistent = (
        table.loc[2, "newcomers", "negative"],
        table.loc[2, "persistent", "positive"],
    )
    assert (newcomers.mean_degree, newcomers.transitions, newcomers.flips) == (3, 2, 0)
    assert (persistent.mean_degree, persistent.flip_rate) == (5, 1)
    for periods, reason in {((0, 2), (2, 4)): "before", ((0, 1), (7, 9)): "two or more"}.items():
        with pytest.raises(SwaysimError, match=reason):
            analysis.turnover(dataset, periods)


def test_a_period_includes_its_last_step_however_that_is_written(small_climate):
    first, last = (small_climate.timeline.label(step) for step in (0, 3))
    for end in (
        3,
        last,
        pd.Timestamp(last),
        f"{last}T00:00",
        pd.Timestamp(last) + pd.Timedelta("1D"),
    ):
        assert analysis.turnover(small_climate, [(first, end), (8, 11)])["last"][0] == last


def test_intervals_for_rates():
    expected = stats.binomtest(3, 40).proportion_ci(method="wilson")
    assert wilson(np.array(3 / 40), np.array(40)) == pytest.approx(tuple(expected))
    trials = np.full(100, 10)
    _, low, high = clustered_rate(np.ones(100), trials)
    _, wide_low, wide_high = clustered_rate(np.repeat([10, 0], [10, 90]), trials)
    assert (wide_high - wide_low) / (high - low) == pytest.approx(10**0.5, rel=0.05)


@pytest.mark.parametrize(("memory", "least"), [(0.0, 0.02), (0.9, 0.0)])
def test_unrelated_series_are_rarely_called_related(memory, least, autoregression):
    pairs = autoregression(1000, 49, a=memory).T.reshape(500, 2, 49)
    results = [correlation(a, b) for a, b in pairs]
    assert least < np.mean([r["low"] > 0 or r["high"] < 0 for r in results]) < 0.075


def test_correlations_match_scipy(climate, fit):
    network = analysis.network_observables(climate, pivots=2)
    rate, shape = analysis.opinion_observables(climate).flip_rate[:-1], network.clustering[:-1]
    rule = fit.rule("M3").coefficients

    def found(table):
        return table.query("observable == 'clustering'").correlation.item()

    assert found(analysis.flip_correlations(climate, network)) == pytest.approx(
        stats.spearmanr(rate, shape)[0]
    )
    for table, column in (
        (analysis.coupling_correlations, 1),
        (analysis.persistence_correlations, 2),
    ):
        expected = stats.pearsonr(rule[:, column], shape)[0]
        assert found(table(climate, fit, network).query("model == 'M3'")) == pytest.approx(expected)


def test_m4_wins_on_climate(climate, fit):
    losses = analysis.model_comparison(climate, fit).query("fit == 'per step'").set_index("model")
    assert losses.in_sample.idxmin() == losses.held_out.idxmin() == "M4"
    assert losses.level_with_best.sum() == 1
    replays = analysis.replays(climate, fit)
    errors = replays.errors.set_index("model").drop("M0")
    assert errors.flips_one_step.idxmin() == errors.flips_replay.idxmin() == "M4"
    ends = replays.response_curves.query("abs(u) > 0.95").groupby(["model", "source"]).p_up
    for source, tolerance in {"one step": 0.001, "replay": 0.01}.items():
        predicted, seen = ends.get_group(("M4", source)), ends.get_group(("data", "observed"))
        assert predicted.to_numpy() == pytest.approx(seen.to_numpy(), abs=tolerance)


def test_a_replays_response_is_to_the_field_that_the_engine_heard(small_climate):
    fit, heard = analysis.fit_rules(small_climate, ["M4"]), []
    world = World(small_climate, fit.rule("M4").certain(), 0, 16)
    for staying in (
        small_climate.spins[:-1] * small_climate.spins[1:] * (small_climate.anchors == 0)
    ):
        heard.append(world.view().u[(staying != 0) & world.view().connected[:, 0]])
        world.advance()
    curve = analysis.replays(small_climate, fit).response_curves.query("source == 'replay'")
    assert curve.n @ curve.u == pytest.approx(np.concatenate(heard).sum(dtype=float), rel=1e-5)


def test_flips_by_degree_counts_every_transition(climate):
    table, steps = analysis.flips_by_degree(climate), analysis.opinion_observables(climate)
    assert table.n.sum() == steps.transitions.sum()
    assert table.n @ table.flip_rate == pytest.approx(steps.flips.sum())
    assert ((table.k_from <= table.k) & (table.k <= 2 * table.k_from)).all()


def test_the_implied_drift(climate, fit):
    common = analysis.implied_drift(climate, fit).query("model == 'M4' and n > 3000")
    assert common.drift.to_numpy() == pytest.approx(common.observed.to_numpy(), abs=0.03)
    curve, m1 = analysis.mean_field_drift(climate, fit).query("model == 'M1'"), fit.rule("M1", True)
    h, beta = m1.coefficients[0]
    assert np.allclose(
        curve.drift, np.tanh((h + beta * curve.magnetization) / 2) - curve.magnetization
    )
    assert curve.stable.sum() == 2


def test_a_fit_of_another_dataset_is_refused(small_climate, fit):
    for function in (analysis.replays, checks.run_checks):
        with pytest.raises(SwaysimError, match="another dataset"):
            function(small_climate, fit)
