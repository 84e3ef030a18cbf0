from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import block_diag, coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from swaysim import SwaysimError, synth
from swaysim.calibration.opinions.graph import anchored_part
from swaysim.readout import propagate


def read(graph, anchors):
    stances = np.array([anchors.get(user, 0) for user in graph])
    return propagate(nx.to_scipy_sparse_array(graph), stances)


def test_conover_agrees_with_its_labels(weekly_conover, real_data):
    dataset = weekly_conover()
    labels = pd.read_csv(real_data / "conover-2010" / "labels.csv", dtype=str, index_col="user")
    truth = labels["stance"].map({"left": -1, "right": 1}).reindex(dataset.users).to_numpy()
    hits = []
    for step in range(dataset.n_steps):
        component = connected_components(dataset.network[step])[1]
        reached = np.isin(component, component[dataset.anchors != 0]) & (dataset.anchors == 0)
        hits.extend((dataset.spins[step] == truth)[reached])
    assert len(hits) > 30_000
    assert np.mean(hits) >= 0.955
    assert not any("separate" in sentence for sentence in dataset.warnings)


def test_is_within_a_point_of_harmonic_and_spectral_on_every_planted_graph(suite):
    for name, case in suite.CASES.items():
        graphs = [suite.planted(seed, **case) for seed in range(4)]
        best = max(suite.accuracy(method, graphs) for method in (suite.harmonic, suite.spectral))
        assert suite.accuracy(propagate, graphs) >= max(best - 0.01, 0.9), name


@pytest.mark.parametrize("noise", [0.05, 0.5])
def test_reads_a_complete_graph_whose_camps_show_in_the_weights_alone(noise):
    rng, camp = np.random.default_rng(0), np.resize([1, -1], 80)
    weights = np.where(np.outer(camp, camp) > 0, 1.5, 1) * rng.gamma(noise**-2, size=(80, 80))
    upper = np.triu(weights, 1)
    x = propagate(csr_array(upper + upper.T), camp * (np.arange(80) < 10))
    assert (np.sign(x) == camp).all()


def test_many_anchors_do_not_make_a_small_camp_look_large(suite):
    case = {"users": 300, "ties": 2, "inside": 0.8, "skew": 0.5, "minority": 0.15}
    graphs = [suite.planted(seed, anchors=(5, 25), **case) for seed in range(20)]
    assert suite.accuracy(propagate, graphs) > 0.75


def test_a_large_unrelated_community_does_not_take_the_place_of_a_camp(suite):
    graph, anchors, camp = suite.planted(0, users=100, ties=60, inside=0.7, skew=0)
    graph = suite.with_outsiders(0, graph, ties=60)
    x = propagate(graph, np.pad(anchors, (0, graph.shape[0] - 100)))
    assert np.mean(np.sign(x[:100]) == camp) > 0.95


def test_camps_that_barely_show_are_still_read_beside_an_unrelated_community(suite):
    graphs = [suite.planted(seed, users=150, ties=40, inside=0.6, skew=0) for seed in range(4)]

    def beside(graph, anchors):
        graph = suite.with_outsiders(0, graph, ties=40)
        return propagate(graph, np.pad(anchors, (0, graph.shape[0] - len(anchors))))[:150]

    assert suite.accuracy(beside, graphs) > suite.accuracy(propagate, graphs) - 0.01


@pytest.mark.parametrize(("fans", "hubs"), [(15_000, 2), (300_000, 1)])
def test_an_anchors_crowd_of_fans_does_not_take_the_place_of_a_camp(crowded, fans, hubs):
    for seed in range(2):
        graph, anchors, camp = crowded(seed, fans, hubs)
        right = np.sign(propagate(graph, anchors)) == camp
        assert right[:-fans].mean() > 0.97
        assert right[-fans:].all()


def test_flickers_no_more_than_a_harmonic_spread_when_nobody_changes(suite):
    truth, signs = synth("frozen", users=6000, steps=8).dataset, []
    for step in range(truth.n_steps):
        graph, x = truth.network[step], np.zeros((2, truth.n_users))
        x[0] = propagate(graph, truth.anchors)
        known = anchored_part(graph, truth.anchors).users
        x[1, known] = suite.harmonic(graph[known][:, known], truth.anchors[known])
        signs.append(np.sign(x))
    ours, harmonic = (np.array(signs[1:]) * signs[:-1] < 0).sum(axis=(0, 2))
    assert ours < 1.1 * harmonic


def test_each_camp_lies_at_two_with_some_spread(suite):
    graph, anchors, _ = suite.planted(0, minority=0.15)
    x = propagate(graph, anchors)
    assert np.median(x[x > 0]) == pytest.approx(2, abs=0.01)
    assert np.median(x[x < 0]) == pytest.approx(-2, abs=0.01)
    assert len(np.unique(x.round(6))) > len(x) / 4


def test_a_path_is_antisymmetric_and_its_middle_has_no_opinion():
    x = read(nx.path_graph(7), {0: 1, 6: -1})
    assert np.isnan(x[3])
    assert (np.diff(x[:3]) < 0).all()
    np.testing.assert_allclose(x[:3], -x[:3:-1], atol=0.01)


def test_the_karate_club_splits_as_it_did():
    club = nx.karate_club_graph()
    with_instructor = [club.nodes[member]["club"] == "Mr. Hi" for member in club]
    assert np.sum((read(club, {0: 1, 33: -1}) > 0) == with_instructor) >= 32


def test_a_component_follows_its_only_stance_and_one_without_anchors_has_none():
    graph = nx.disjoint_union_all([nx.path_graph(300), nx.star_graph(9), nx.path_graph(3)])
    graph.add_node(313)
    x = read(graph, {0: -1, 301: 1, 313: 1})
    np.testing.assert_allclose(x[:310], [-2] * 300 + [2] * 10)
    assert np.isnan(x[310:]).all()


def test_a_window_that_lacks_a_camp_has_no_opinions():
    graph = nx.path_graph(4)
    graph.add_node(4)
    assert np.isnan(read(graph, {0: 1, 4: -1})).all()
    assert np.isnan(read(nx.empty_graph(3), {0: 1, 1: -1})).all()


def test_a_wrong_hub_keeps_its_stance_but_not_its_followers(suite):
    graph, anchors, camp = suite.planted(1)
    hub = graph.sum(axis=1).argmax()
    anchors[hub] = -camp[hub]
    x = propagate(graph, anchors)
    assert x[hub] == 2 * anchors[hub]
    leaves = (graph[[hub]].toarray()[0] > 0) & (np.diff(graph.indptr) == 1)
    assert leaves.any()
    assert (np.sign(x[leaves]) == camp[hub]).all()


def test_hubs_with_very_many_ties_and_extreme_weights():
    star = coo_array(
        (np.ones(200_000), (np.zeros(200_000, int), np.arange(1, 200_001))), (200_001,) * 2
    )
    graph = block_diag([star, star], "coo") + coo_array(
        ([1e-12, 1e12], ([0, 1], [200_001, 2])), (400_002,) * 2
    )
    anchors = np.zeros(400_002)
    anchors[[0, 200_001]] = 1, -1
    x = propagate((graph + graph.T).tocsr(), anchors)
    assert (np.sign(x) == np.repeat([1, -1], 200_001)).all()


def test_weights_as_far_apart_as_floats_go(suite):
    graph, anchors, camp = suite.planted(0, users=300)
    heavy = coo_array(([1e300], np.flatnonzero(camp > 0)[:2, None]), graph.shape)
    x = propagate(graph * 1e-300 + heavy + heavy.T, anchors)
    assert np.mean(np.sign(x) == camp) > 0.95


def test_the_unit_of_weight_the_order_of_users_and_threads_do_not_matter(suite):
    graph, anchors, _ = suite.planted(2, repeats=1)
    x, order = propagate(graph, anchors), np.random.default_rng(0).permutation(len(anchors))
    np.testing.assert_allclose(propagate(graph * 1e-6, anchors), x, atol=1e-6)
    assert np.mean(propagate(graph[order][:, order], anchors[order]) * x[order] > 0) > 0.997
    with ThreadPoolExecutor(4) as pool:
        for again in pool.map(propagate, [graph] * 8, [anchors] * 8):
            np.testing.assert_array_equal(again, x)


@given(st.integers(2, 40), st.floats(0.02, 1), st.floats(0, 6), st.integers(0, 1000))
def test_any_graph_gives_finite_opinions_that_mirror_with_the_anchors(users, density, spread, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(
        (rng.random((users, users)) < density) * rng.lognormal(0, spread, (users, users))
    )
    graph, anchors = csr_array(upper + upper.T), rng.choice([-1, 0, 0, 0, 1], users)
    x, tied = propagate(graph, anchors), (anchors != 0) & (graph.sum(axis=1) > 0)
    assert not np.isinf(x).any()
    assert not (x == 0).any()
    if len(set(anchors[tied])) == 2:
        assert (np.sign(x[tied]) == anchors[tied]).all()
    assert not (propagate(graph, -anchors) * x > 0.01).any()


@pytest.mark.parametrize(
    ("rows", "anchors", "message"),
    [
        ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], [1, 0, -1], "symmetric"),
        ([[0, 1, 1], [0, 0, 0], [0, 0, 0]], [1, 0, -1], "symmetric"),
        ([[0, -1], [-1, 0]], [1, -1], "not negative"),
        ([[0, np.nan], [np.nan, 0]], [1, -1], "finite"),
        ([[0, 1], [1, 0]], [1, 0, -1], "does not fit"),
        ([[0, 1], [1, 0]], [1, 2], "1, -1 or 0"),
    ],
)
def test_bad_input_is_refused(rows, anchors, message):
    with pytest.raises(SwaysimError, match=message):
        propagate(csr_array(np.array(rows, float)), anchors)
