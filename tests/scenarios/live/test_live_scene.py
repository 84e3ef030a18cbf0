import networkx as nx
import numpy as np
import pytest

import swaysim
from swaysim.scenarios.live import scene as scenes
from swaysim.scenarios.live.layout import layout
from swaysim.scenarios.live.scene import REMOVED, UNCHANGED, Scene
from swaysim.scenarios.live.snapshot import Snapshot


def test_the_layout_repeats_and_puts_neighbours_near_each_other():
    graph = nx.connected_caveman_graph(12, 20)
    dataset = swaysim.from_networkx(graph, np.ones(len(graph)))
    places = layout(dataset)
    assert np.array_equal(places, layout(dataset))
    assert 0 < places.min() < places.max() <= 1
    ties = np.array(graph.edges)
    tied = np.hypot(*(places[ties[:, 0]] - places[ties[:, 1]]).T).mean()
    assert tied < 0.5 * np.hypot(*(places[:, None] - places).T).mean()


@pytest.mark.parametrize("graph", [nx.empty_graph(1), nx.empty_graph(30), nx.complete_graph(30)])
def test_a_scene_needs_neither_ties_nor_a_second_step(graph):
    scene = Scene(swaysim.from_networkx(graph, np.ones(len(graph))))
    picture = scene.picture(5, Snapshot.observed(scene.dataset, 0))
    assert np.isfinite(scene.positions).all()
    assert (len(picture.hubs), len(picture.ties)) == (0, graph.number_of_edges())
    assert scene.observed["magnetization"].tolist() == [1]
    assert "two steps in a row" in scene.potential


def test_a_picture_marks_hubs_bots_removals_and_differences(session):
    session.add("bot_influx", count=40, spin=-1, start=1)
    session.add("deplatform", share=0.5, accounts="bots", start=3)
    session.add("hub_removal", count=3, start=3)
    session.seek(3)
    scene, graph = session.scene, swaysim.to_networkx(session.scene.dataset, 3)
    baseline, arm = (session.recording.snapshot(name, 3) for name in ("baseline", "treated"))
    picture = scene.picture(3, arm)
    degrees = sorted(dict(graph.degree(weight="weight")).values(), reverse=True)
    assert picture.degrees.tolist() == degrees[: len(picture.hubs)]
    assert set(np.flatnonzero(picture.codes == REMOVED)) == set(picture.hubs[:3])
    assert not np.isin(picture.ties, picture.hubs[:3]).any()
    assert len(scene.picture(3, baseline).ties) == graph.number_of_edges()
    assert 5 < picture.bots[:, 3].sum() == picture.counts["bots"] < len(picture.bots) == 40
    assert picture.counts["positive"] - picture.counts["negative"] == arm.spin.sum()
    changed = scene.picture(3, arm, baseline)
    same = np.count_nonzero(arm.spin == baseline.spin)
    assert np.count_nonzero(changed.codes == UNCHANGED) == same < len(arm.spin) - 3


def test_large_data_is_a_density_with_no_ties(session, monkeypatch):
    monkeypatch.setattr(scenes, "MAX_POINTS", 100)
    scene = Scene(session.scene.dataset)
    picture = scene.picture(0, session.recording.snapshot("baseline", 0))
    assert scene.dense
    assert len(picture.ties) == 0 < len(picture.hubs)


def test_the_histogram_and_the_record_match_the_data(session):
    scene, dataset = session.scene, session.scene.dataset
    x = dataset.x[4, dataset.active(4)]
    expected, _ = np.histogram(x.clip(*scene.edges[[0, -1]]), scene.edges)
    assert scene.histogram(Snapshot.observed(dataset, 4)) == pytest.approx(expected / len(x))
    before, after = dataset.spins[3:5, dataset.anchors == 0]
    flip_rate = (before != after)[before * after != 0].mean()
    assert [by_step[4] for by_step in scene.observed.values()] == pytest.approx(
        [np.sign(x).mean(), flip_rate]
    )


def test_the_potential_comes_from_a_fit_of_the_same_data_only(session, monkeypatch):
    dataset = session.scene.dataset
    own, other = (
        swaysim.fit_rules(d, ["dmodd"]) for d in (dataset, swaysim.synth("frozen", 1500, 6).dataset)
    )
    expected = Scene(dataset).potential
    assert Scene(dataset, other).potential.equals(expected)
    monkeypatch.delattr(scenes, "fit_rules")
    assert Scene(dataset, own).potential.equals(expected)
