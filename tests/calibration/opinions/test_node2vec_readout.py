"""The whole node2vec readout. Slow, since UMAP compiles for most of a minute on first use."""

import sys

import networkx as nx
import numba
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import swaysim
from swaysim.calibration.opinions.node2vec import method
from swaysim.readout import ReadoutSettings, propagate, read_opinions

pytestmark = pytest.mark.slow


def read(graphs, anchors, **settings):
    settings = ReadoutSettings(**{"method": "node2vec", "min_visits": 300_000, **settings})
    return read_opinions(graphs, anchors, settings)


@pytest.fixture(scope="module")
def small(suite):
    return suite.planted(0, users=500)


def test_conover_agrees_with_its_labels_in_the_giant_component(weekly_conover, real_data):
    dataset = weekly_conover(method="node2vec")
    labels = pd.read_csv(real_data / "conover-2010" / "labels.csv", dtype=str, index_col="user")
    right = (labels["stance"].reindex(dataset.users) == "right").to_numpy()
    hits = []
    for step, spins in enumerate(dataset.spins):
        component = connected_components(dataset.network[step])[1]
        giant = (component == np.bincount(component).argmax()) & (dataset.anchors == 0)
        hits.extend(np.where(right, spins > 0, spins < 0)[giant])
    assert np.mean(hits) >= 0.95
    noise = pd.DataFrame(dataset.provenance["quality"])["seed_noise"]
    assert noise.between(0.0005, 0.015).all()
    assert dataset.provenance["settings"]["walks"] == ReadoutSettings().walks


def test_holds_up_on_planted_graphs_and_propagation_keeps_up(suite):
    for name, case in suite.CASES.items():
        graphs = [suite.planted(seed, **case) for seed in range(2)]
        found = suite.accuracy(suite.node2vec, graphs)
        assert 0.88 < found < suite.accuracy(propagate, graphs) + 0.01, name


def test_is_bit_identical_on_any_number_of_threads(suite):
    graphs, anchors = (
        [suite.planted(seed, users=400, ties=12)[0] for seed in range(3)],
        np.zeros(400),
    )
    anchors[:20] = np.resize([1, -1], 20)
    threads, readouts = numba.get_num_threads(), []
    try:
        for count in (1, numba.config.NUMBA_NUM_THREADS):
            numba.set_num_threads(count)
            readouts.append(read(graphs, anchors, seed=5))
    finally:
        numba.set_num_threads(threads)
    one, many = readouts
    assert one.x.tobytes() + one.y.tobytes() == many.x.tobytes() + many.y.tobytes()
    pd.testing.assert_frame_equal(one.quality, many.quality)
    assert not np.array_equal(read(graphs, anchors, seed=6).x, one.x)


def test_both_coordinates_are_kept_in_the_papers_frame(small):
    graph, anchors, _ = small
    axis, first = (read([graph], anchors, coordinate=name) for name in ("axis", "first"))
    np.testing.assert_allclose(axis.x, (first.x + first.y) / 2)
    for values in (axis.x, axis.y, first.x, first.y):
        for side in (1, -1):
            assert values[0, anchors == side].mean() == pytest.approx(2 * side)


def test_each_window_is_reflected_to_match_the_last_one_with_opinions(small):
    graph, anchors, _ = small
    graphs = [csr_array((graph.data**power, graph.indices, graph.indptr)) for power in range(6)]
    graphs[2] = csr_array(graph.shape)
    readout = read(graphs, anchors, seed_check_every=3)
    across = np.delete(readout.y - readout.x, 2, axis=0)
    assert (np.nansum(across[1:] * across[:-1], axis=1) > 0).all()
    assert np.isnan(readout.y[2]).all()
    assert list(np.flatnonzero(readout.quality["seed_noise"].notna())) == [0, 3]


def test_seed_noise_is_the_share_of_signs_that_another_seed_changes(suite):
    graph, anchors, _ = suite.planted(0, users=500, inside=0.8)
    one, other = read([graph], anchors, seed=0), read([graph], anchors, seed=1)
    changed = np.mean((one.x * other.x)[0, anchors == 0] < 0)
    assert changed > 0
    assert one.quality.loc[0, "seed_noise"] == pytest.approx(changed, abs=0.005)


@pytest.mark.parametrize(
    "settings",
    [{"umap_fit": "everyone"}, {"guide": 0}, {"umap_metric": "euclidean"}, {"p": 0.5, "q": 2}],
)
def test_other_settings_find_the_camps_too(small, settings):
    graph, anchors, camp = small
    assert np.mean(np.sign(read([graph], anchors, **settings).x[0]) == camp) > 0.9


def test_random_anchors_fail_when_held_out_though_umap_parts_them(suite):
    graph, anchors, _ = suite.planted(0, users=500, anchors=(20, 20), wrong=10)
    readout = read([graph], anchors)
    assert (np.sign(readout.x[0, anchors != 0]) == anchors[anchors != 0]).all()
    assert readout.warnings[0].startswith("The anchors do not separate")


@pytest.mark.parametrize("size", [1, 3, 4, 15])
def test_tiny_graphs_with_one_anchor_a_camp(size):
    graph = nx.disjoint_union(nx.complete_graph(size), nx.complete_graph(size))
    graph.add_edge(size - 1, size)
    anchors = np.array([1] + [0] * (2 * size - 2) + [-1])
    x = read([nx.to_scipy_sparse_array(graph)], anchors).x[0]
    assert list(np.sign(x)) == [1] * size + [-1] * size


def test_an_interrupted_import_resumes_from_its_finished_windows(tmp_path, monkeypatch):
    made, calls, real = swaysim.synth("climate", users=1000, steps=5), [], method._read_window
    flags = {"method": "node2vec", "min_visits": 0, "min_windows": 1, "seed_check_every": 0}

    def counted(*arguments):
        calls.append(arguments)
        if interrupt and len(calls) > 3:
            raise KeyboardInterrupt
        return real(*arguments)

    whole = swaysim.import_log(made.log, made.anchors, **flags)
    monkeypatch.setattr(method, "_read_window", counted)
    interrupt = True
    with pytest.raises(KeyboardInterrupt):
        swaysim.import_log(made.log, made.anchors, tmp_path / "out", **flags)
    finished, interrupt = len(list(tmp_path.rglob("*.window"))), False
    calls.clear()
    resumed = swaysim.import_log(made.log, made.anchors, tmp_path / "out", **flags)
    assert finished >= 2
    assert len(calls) == 5 - finished
    assert resumed.hash == whole.hash
    assert resumed.provenance["quality"] == whole.provenance["quality"]
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("python", ["", "no/such/python", sys.executable], ids=range(3))
def test_the_missing_back_end_is_named(small, monkeypatch, python):
    monkeypatch.setenv("SWAYSIM_NODE2VEC_PYTHON", python)
    with pytest.raises(swaysim.SwaysimError, match="pip install node2vec"):
        read([small[0]], small[1], backend="node2vec")
