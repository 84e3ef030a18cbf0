import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from swaysim.calibration.opinions.graph import anchored_part
from swaysim.calibration.opinions.node2vec.alignment import align, along, resolve_reflection
from swaysim.calibration.opinions.node2vec.embedding import embed, visit_shares
from swaysim.calibration.opinions.node2vec.guide import features, guide, unit_length
from swaysim.calibration.opinions.node2vec.resume import load_or_compute, window_file
from swaysim.calibration.opinions.node2vec.sampling import alias_table
from swaysim.calibration.opinions.node2vec.skipgram import train
from swaysim.calibration.opinions.node2vec.walks import walk
from swaysim.readout import ReadoutSettings


@pytest.fixture(scope="module")
def club():
    return anchored_part(nx.to_scipy_sparse_array(nx.karate_club_graph()), np.ones(34))


def one_row_table(weights):
    items = np.arange(len(weights), dtype=np.int32)
    return alias_table(np.array([0, len(weights)], np.int32), items, np.array(weights, float))


def walks_on(window, p, q, length, each):
    ties = window.indptr, window.indices, window.weights
    walks = np.empty((length, each * len(window.users)), np.int32)
    walks[0] = np.arange(walks.shape[1]) % len(window.users)
    walk((*ties, alias_table(*ties)), float(p), float(q), np.uint64(7), walks)
    return walks


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=30))
def test_an_alias_table_holds_the_weights(weights):
    threshold, under, over = one_row_table(weights).T
    share = threshold / 2**32
    mass = np.bincount(under, share, len(weights)) + np.bincount(over, 1 - share, len(weights))
    np.testing.assert_allclose(mass / len(weights), np.divide(weights, sum(weights)), atol=1e-8)


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (2, 1), (100, 100)])
def test_walks_follow_the_second_order_law(club, p, q):
    weights, walks = club.matrix().toarray(), walks_on(club, p, q, 6, 6000)
    alpha = np.where(np.eye(34), 1 / p, np.where(weights > 0, 1, 1 / q))
    law = alpha[:, None, :] * weights  # before, here, after
    counts = np.zeros_like(law)
    np.add.at(counts, (walks[:-2], walks[1:-1], walks[2:]), 1)
    expected = counts.sum(axis=2, keepdims=True) * law / law.sum(axis=2, keepdims=True)
    assert not counts[expected == 0].any()
    common = expected > 20
    assert 0.6 < np.mean((counts - expected)[common] ** 2 / expected[common]) < 1.15


def test_visit_shares_match_the_walks(club):
    walks = walks_on(club, 1, 1, 5, 6000)
    np.testing.assert_allclose(np.bincount(walks.ravel()) / walks.size, visit_shares(club, 5), 0.03)


def test_a_step_is_the_gradient_of_the_skip_gram_objective():
    # The walk 0, 1, 2 with a reach of one. Every negative is user 3.
    rng, rate, negatives = np.random.default_rng(0), 1e-3, 2
    vectors, contexts = before = rng.normal(0, 0.4, (2, 4, 32)).astype(np.float32)
    wanted = np.zeros_like(before)
    for user, near in ((0, 1), (1, 0), (1, 2), (2, 1)):
        for other, label in [(near, 1)] + [(3, 0)] * negatives:
            error = label - expit(vectors[user] @ contexts[other])
            wanted[0, user] += error * contexts[other]
            wanted[1, other] += error * vectors[user]
    after, walks = before.copy(), np.arange(3, dtype=np.int32)[:, None].copy()
    keep, noise = np.ones(4, np.float32), one_row_table([0, 0, 0, 1])
    scratch = np.zeros((3, negatives), np.int32)
    train((0,) * 32, tuple(after), walks, keep, noise, 1, rate, np.uint64(1), scratch)
    np.testing.assert_allclose((after - before) / rate, wanted, atol=0.02)


def test_a_seed_fixes_the_vectors_and_every_setting_counts(club):
    def vectors(**change):
        return embed(club, ReadoutSettings(**{"min_visits": 0, "dimensions": 20, **change}))

    usual = vectors()
    assert usual.shape == (34, 20)
    np.testing.assert_array_equal(vectors(), usual)
    changes = {"seed": 1, "walks": 11, "min_visits": 10**4, "walk_length": 9, "context": 2, "p": 2}
    changes |= {"q": 2, "negatives": 2, "subsample": 0, "epochs": 2, "learning_rate": 0.05}
    for name, value in changes.items():
        assert not np.array_equal(vectors(**{name: value}), usual), name


def test_the_guide_does_not_depend_on_the_unit_of_weight(club):
    vectors = unit_length(embed(club, ReadoutSettings()))
    for unit in (1e-60, 1e60):
        scaled = features(club._replace(weights=club.weights * unit), vectors)
        np.testing.assert_allclose(np.abs(scaled), np.abs(features(club, vectors)), atol=1e-4)


def test_the_guide_places_a_hub_by_its_other_ties_and_its_leaves_with_it(crowded):
    graph, anchors, camp = crowded(0, 5000, 1)
    window = anchored_part(graph, anchors)
    vectors = np.random.default_rng(0).normal(camp[:, None], size=(len(camp), 8))
    vectors[-5000:] = -1
    place = guide(window, features(window, unit_length(vectors)), anchors)
    assert place[graph.sum(axis=1).argmax()] > 0.5
    assert (place[-5000:] > 0.5).all()


def test_the_guide_finds_the_camps_of_every_planted_graph(suite):
    def method(graph, anchors):
        window = anchored_part(graph, anchors)
        vectors = unit_length(embed(window, ReadoutSettings()))
        return guide(window, features(window, vectors), anchors)

    for name, case in suite.CASES.items():
        assert suite.accuracy(method, [suite.planted(0, **case)]) > 0.85, name


@given(st.integers(0, 1000), st.floats(0, 7), st.floats(0.01, 100), st.booleans())
def test_alignment_undoes_any_similarity_and_reflection(seed, angle, scale, mirror):
    points, stances = (
        np.random.default_rng(seed).normal(size=(30, 2)) @ [1, 1j],
        np.resize([1, -1, 0], 30),
    )
    aligned = align(points, stances)
    assert aligned[stances > 0].mean() == pytest.approx(2 + 2j)
    assert aligned[stances < 0].mean() == pytest.approx(-2 - 2j)
    moved = align((points.conj() if mirror else points) * scale * np.exp(1j * angle) + 5, stances)
    np.testing.assert_allclose(along(moved), along(aligned), atol=1e-6)
    before = np.where(stances > 0, np.nan, aligned)
    np.testing.assert_allclose(resolve_reflection(moved, before), aligned, atol=1e-6)


def test_a_saved_window_is_found_only_by_the_same_input(club, tmp_path):
    stances, settings = np.resize([1, -1], 34), ReadoutSettings()
    files = {
        window_file(tmp_path, *given)
        for given in 2 * [(club, stances, settings)]
        + [
            (club._replace(weights=club.weights + 1), stances, settings),
            (club, -stances, settings),
            (club, stances, ReadoutSettings(seed=1)),
        ]
    }
    assert len(files) == 4


def test_a_damaged_window_is_read_again(tmp_path):
    file, values = tmp_path / "new" / "a.window", np.arange(100) * 1j
    load_or_compute(file, lambda: values)
    whole = file.read_bytes()
    np.testing.assert_array_equal(load_or_compute(file, pytest.fail), values)
    flipped = [
        whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :] for at in range(0, len(whole), 7)
    ]
    for damaged in (b"", whole[:500], *flipped):
        file.write_bytes(damaged)
        np.testing.assert_array_equal(load_or_compute(file, lambda: values), values)
