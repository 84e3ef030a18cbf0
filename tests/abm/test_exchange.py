"""DataFrames and NetworkX graphs, in and out."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import swaysim
from swaysim import SwaysimError
from swaysim.data import from_frames, from_networkx, info, to_frames, to_networkx


def pair(**attributes):
    graph = nx.path_graph(2)
    for name, values in attributes.items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    return graph


def random_graphs(directed):
    rng, graphs = np.random.default_rng(1), []
    for step in range(3):
        graph = nx.gnm_random_graph(10 + step, 25, seed=step, directed=directed)
        nx.set_edge_attributes(graph, {tie: rng.random() for tie in graph.edges}, "weight")
        nx.set_node_attributes(graph, {node: rng.normal() for node in range(9)} | {9: 0.0}, "x")
        graphs.append(graph)
    return graphs


@pytest.mark.parametrize("directed", [False, True])
def test_graphs_and_frames_go_out_and_come_back(directed):
    graphs = random_graphs(directed)
    dataset = from_networkx(graphs, anchors={3: -1}, synthetic=True)
    for step, graph in enumerate(graphs):
        size, back = len(graph), to_networkx(dataset, step)
        assert np.array_equal(
            dataset.network[step].toarray()[:size, :size], nx.to_numpy_array(graph)
        )
        assert nx.utils.edges_equal(
            back.edges(data=True), nx.relabel_nodes(graph, str).edges(data=True)
        )
        assert back.nodes["3"]["anchor"] == -1
        assert back.nodes["9"] == {"x": 0, "spin": 0}
    frames = to_frames(dataset)
    assert (len(frames.opinions), len(frames.edges)) == (30, 75)
    for back in (from_frames(*frames), from_networkx(to_networkx(dataset))):
        assert (back.hash, back.directed, back.synthetic) == (dataset.hash, directed, True)


def test_one_graph_holds_for_many_steps():
    graph = nx.karate_club_graph()
    sides = {node: 1 if club == "Officer" else -1 for node, club in graph.nodes("club")}
    dataset = from_networkx(graph, sides, steps=4, weight=None)
    assert info(dataset).steps["ties"].tolist() == [78] * 4
    assert dataset.field(3)[0].tolist() == [degree for _, degree in graph.degree]
    assert from_networkx(graph, [*sides.values()], steps=4, weight=None).hash == dataset.hash


def test_parallel_edges_are_summed_and_loops_dropped():
    graph = nx.MultiGraph([(0, 1), (1, 0), (1, 1)])
    assert from_networkx(graph, [1, -1]).network[0].toarray().tolist() == [[0, 2], [2, 0]]
    assert from_networkx(nx.empty_graph(2), [1, -1], steps=2).network[1].nnz == 0


@pytest.mark.parametrize(
    ("graphs", "options", "message"),
    [
        ([], {}, "needs a NetworkX graph"),
        (nx.path_graph(2), {}, "No node has an opinion"),
        (nx.karate_club_graph(), {"opinions": "club"}, "must be numbers"),
        (nx.path_graph(2), {"opinions": [1]}, "1 opinions for 2 nodes"),
        (nx.path_graph(2), {"opinions": {5: 1}}, "no node"),
        (nx.path_graph(2), {"opinions": [1, np.inf]}, "must be finite"),
        (nx.path_graph(2), {"opinions": [1, 1], "steps": 10**6}, "past the limit"),
        (nx.path_graph(2), {"opinions": [1, 1], "anchors": {0: "left"}}, "-1 or 1"),
        (nx.Graph([(1, "1")]), {}, "both read '1'"),
        (nx.Graph([(0, 1, {"weight": -1})]), {"opinions": [1, 1]}, "weight from 0 up"),
        (None, {}, "needs a NetworkX graph"),
        (pair(x=[-310, 42], y=[7, 9]), {}, "place in a drawing"),
        (pair(x=[-310, 42], opinion=[1, -1]), {}, "'x' and 'opinion'"),
        (pair(x=[1, -1], anchor=[True, True]), {}, "-1 or 1"),
        (pair(x=[1, -1]), {"anchors": [0]}, "map each node"),
        (pair(x=[1, -1]), {"weight": "count"}, "No edge has the attribute 'count'"),
        (pair(), {"opinions": pd.DataFrame([[1, -1], [1, 1]])}, "a Series or an array"),
        ([nx.Graph(), nx.DiGraph()], {}, "all directed"),
        ([nx.Graph(), nx.Graph()], {"steps": 3}, "single graph"),
    ],
)
def test_bad_graphs_name_the_cause(graphs, options, message):
    with pytest.raises(SwaysimError, match=message):
        from_networkx(graphs, **options)


def test_camps_written_as_0_and_1_are_refused():
    with pytest.raises(swaysim.SwaysimError, match="Use -1 and 1"):
        swaysim.from_networkx(nx.path_graph(3), [0, 1, 1])
    with pytest.raises(swaysim.SwaysimError, match="Use -1 and 1"):
        from_frames(pd.DataFrame({"user": [*"abc"], "step": 0, "x": [0, 1, 1]}))


def test_a_drawn_graph_gives_the_opinions_that_are_named():
    graph = pair(x=[-310, 42], y=[7, 9], opinion=[1, -1])
    assert from_networkx(graph, "opinion").x.tolist() == [[1, -1]]


def test_ids_that_were_wrapped_for_excel_are_unwrapped(tmp_path):
    (tmp_path / "p.csv").write_text('user,step,x\n"=""007""",0,1\n007,1,-1\n')
    assert swaysim.import_panel(tmp_path / "p.csv").users.tolist() == ["007"]
