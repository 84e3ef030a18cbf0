import networkx as nx
import pandas as pd
import pytest

import swaysim


@pytest.fixture
def log():
    """Two fan clubs. `=1+1` is retweeted 9 times, once from outside, and `me` only by itself."""
    rows = [(f"a{fan}", "=1+1") for fan in range(8)] + [("a0", "a1")] + [("me", "me")] * 20
    rows += [(f"b{fan}", "007") for fan in range(5)] + [("b0", "=1+1")]
    return pd.DataFrame(rows, columns=["source", "target"])


def test_lists_each_communitys_most_retweeted(log):
    table = swaysim.suggest_anchors(log, top=1)
    assert list(table["user"][[0, 1]]) == ["=1+1", "007"]
    assert list(table["retweets"][[0, 1]]) == [9, 5]
    assert table.loc[1, ["community", "size", "inside"]].tolist() == [2, 6, 1]
    assert "me" not in set(table["user"])
    assert set(swaysim.suggest_anchors(log, communities=1)["community"]) == {1}


def test_the_saved_list_serves_as_anchors_once_filled_in(log, cli, tmp_path):
    file, out = tmp_path / "log.csv", tmp_path / "new folder" / "anchors.csv"
    log.to_csv(file, index=False)
    code, output = cli("anchors", file, "--out", out)
    assert code == 0
    assert "Community 2: 6 accounts" in output
    filled = out.read_text().replace("'=1+1,,", "'=1+1,yes,").replace("007,,", "007,no,")
    out.write_text(filled)

    code, output = cli("anchors", file, "--out", out)
    assert code == 1
    assert "may hold your labels" in output
    assert out.read_text() == filled
    dataset = swaysim.import_log(file, out, window="all", min_weight=1)
    spins = dict(zip(dataset.users, dataset.spins[0], strict=True))
    assert (spins["a5"], spins["b3"]) == (1, -1)


def test_conovers_two_largest_communities_are_its_camps(real_data):
    folder = real_data / "conover-2010"
    log = swaysim.data.read_log(folder / "retweets.csv")
    table = swaysim.suggest_anchors(log, communities=2, top=10)
    labels = pd.read_csv(folder / "labels.csv", dtype=str, index_col="user")["stance"]
    sides = table["user"].map(labels).groupby(table["community"]).unique()
    assert sorted(map(list, sides)) == [["left"], ["right"]]
    pd.testing.assert_frame_equal(swaysim.suggest_anchors(log, communities=2, top=10), table)


def test_communities_are_as_good_as_networkxs():
    from swaysim.calibration.opinions.communities import find_communities

    graph = nx.les_miserables_graph()
    found = find_communities(nx.to_scipy_sparse_array(graph, dtype=float))
    groups = pd.Series(list(graph)).groupby(found).agg(set)
    theirs = nx.community.louvain_communities(graph, seed=0)
    assert nx.community.modularity(graph, groups) > nx.community.modularity(graph, theirs) - 0.01
    assert groups.map(len).is_monotonic_decreasing


def test_bad_input_is_refused(log):
    with pytest.raises(swaysim.SwaysimError, match="--top must be"):
        swaysim.suggest_anchors(log, top=0)
    with pytest.raises(swaysim.SwaysimError, match="Nobody in this log"):
        swaysim.suggest_anchors(log[log["source"] == "me"])
