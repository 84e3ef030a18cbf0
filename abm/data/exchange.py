"""Datasets as DataFrames and NetworkX graphs, and back."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import networkx as nx
lazy from scipy.sparse import coo_array, csr_array

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Network
from swaysim.abm.data.storage import as_dataset
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location
from swaysim.abm.limits import check_size

Columns = dict[str, np.ndarray]
ID_COLUMNS = ("user", "source", "target")


class Frames(NamedTuple):
    """A dataset as tables, which `from_frames(*frames)` takes back.

    Attributes:
        opinions: `user`, `step`, `x`, `spin`, and `y` if there is one. No row where x is unknown.
        edges: `step`, `source`, `target`, `weight`. Each pair once, unless the dataset is directed.
        anchors: `user`, `stance`.
    """

    opinions: pd.DataFrame
    edges: pd.DataFrame
    anchors: pd.DataFrame


def network_of(
    users: int,
    steps: int,
    pairs: np.ndarray,
    weight: np.ndarray,
    step: np.ndarray | None,
    directed: bool,
) -> Network:
    """Sum ties (2 × ties), without self-loops. With no `step`, they hold at every step."""
    kept = np.flatnonzero((pairs[0] != pairs[1]) & (weight != 0))

    def matrix(rows: np.ndarray) -> csr_array:
        ends = pairs[0, rows], pairs[1, rows]
        counts = coo_array((weight[rows], ends), shape=(users, users)).tocsr()
        return counts if directed else counts + counts.T

    if step is None:
        return Network.of([matrix(kept)] * steps)
    kept = kept[np.argsort(step[kept], kind="stable")]
    return Network.of(map(matrix, np.split(kept, np.searchsorted(step[kept], range(1, steps)))))


def opinion_rows(dataset: Dataset, step: int) -> Columns:
    """A step's known opinions, with users by their row."""
    users = np.flatnonzero(~np.isnan(dataset.x[step]))
    x = dataset.x[step, users]
    rows = {
        "user": users,
        "step": np.full(len(x), step),
        "x": x,
        "spin": np.sign(x).astype(np.int8),
    }
    return rows if dataset.y is None else rows | {"y": dataset.y[step, users]}


def edge_rows(dataset: Dataset, step: int) -> Columns:
    """A step's ties, with users by their row."""
    indptr, target, weight = dataset.network.arrays(step)
    source = np.repeat(np.arange(dataset.n_users, dtype=np.int32), np.diff(indptr))
    once = slice(None) if dataset.directed else source < target
    rows = {"source": source[once], "target": target[once], "weight": weight[once]}
    return {"step": np.full(len(rows["source"]), step)} | rows


def anchor_frame(dataset: Dataset) -> pd.DataFrame:
    """The anchors as `user` and `stance`."""
    rows = np.flatnonzero(dataset.anchors)
    return pd.DataFrame({"user": dataset.users[rows], "stance": dataset.anchors[rows]})


def to_frames(dataset: Dataset | Location) -> Frames:
    """A dataset's opinions, edges and anchors as DataFrames."""
    dataset = as_dataset(dataset)
    ids, tables = pd.array(dataset.users, dtype="string[pyarrow]"), []
    for rows_of in (opinion_rows, edge_rows):
        steps = [rows_of(dataset, step) for step in range(dataset.n_steps)]
        columns: dict[str, Any] = {
            name: np.concatenate([rows[name] for rows in steps]) for name in steps[0]
        }
        columns |= {name: ids.take(columns[name]) for name in ID_COLUMNS if name in columns}
        tables.append(pd.DataFrame(columns, copy=False))
        tables[-1].attrs = {"synthetic": dataset.synthetic, "directed": dataset.directed}
    return Frames(tables[0], tables[1], anchor_frame(dataset))


def to_networkx(dataset: Dataset | Location, step: int | None = None) -> nx.Graph | list[nx.Graph]:
    """A step's graph, or without `step` a list with each step's.

    Nodes are the users with an opinion or a tie. They carry `x` and `spin` where those are known,
    and `anchor` and `handle` where they have one. A directed edge runs from the listener.
    """
    dataset = as_dataset(dataset)
    if step is None:
        return [to_networkx(dataset, step) for step in range(dataset.n_steps)]
    if not isinstance(step, Integral) or not -dataset.n_steps <= step < dataset.n_steps:
        raise SwaysimError(f"There is no step {step}: the steps are 0 to {dataset.n_steps - 1}.")
    kind, users = nx.DiGraph if dataset.directed else nx.Graph, dataset.users
    graph = kind(start=dataset.timeline.label(step), synthetic=dataset.synthetic)
    known, ties = opinion_rows(dataset, step), edge_rows(dataset, step)
    states = zip(users[known["user"]], known["x"].tolist(), known["spin"].tolist(), strict=True)
    graph.add_nodes_from((user, {"x": x, "spin": spin}) for user, x, spin in states)
    ends = users[ties["source"]], users[ties["target"]]
    graph.add_weighted_edges_from(zip(*ends, ties["weight"].tolist(), strict=True))
    for name, values in (("anchor", dataset.anchors), ("handle", dataset.handles)):
        if values is not None:
            rows = np.flatnonzero(values)
            nx.set_node_attributes(
                graph, dict(zip(users[rows], values[rows].tolist(), strict=True)), name
            )
    return graph


def from_networkx(
    graphs: nx.Graph | Iterable[nx.Graph],
    opinions: str | Mapping[Hashable, float] | Sequence[float] | np.ndarray | None = None,
    *,
    steps: int | None = None,
    weight: str | None = "weight",
    anchors: Mapping[Hashable, int] | None = None,
    synthetic: bool = False,
) -> Dataset:
    """A dataset from one graph for each step, or from one graph that holds for `steps` steps.

    Ids are the nodes as text. In a directed graph, a node listens to those that it points to.
    Parallel edges are summed, and self-loops are dropped.

    Args:
        graphs: A graph, or several.
        opinions: The node attribute that holds x (by default `x`, `opinion` or `spin`), a mapping
            from node to x, or the values in the order of the nodes. x is taken as it is: its sign
            is the side.
        steps: How many steps a single graph holds for. Its opinions stand at each of them.
        weight: The edge attribute that holds the weight. An edge without it weighs 1.
        anchors: Nodes that hold their stance, -1 or 1. By default the node attribute `anchor`.
        synthetic: Mark the data as generated.
    """
    single = isinstance(graphs, nx.Graph) or not isinstance(graphs, Iterable)
    series: list[nx.Graph] = [graphs] if single else list(graphs)
    if not series or not all(isinstance(graph, nx.Graph) for graph in series):
        raise SwaysimError("from_networkx needs a NetworkX graph, or a list of them.")
    if steps is not None and (len(series) > 1 or not isinstance(steps, Integral) or steps < 1):
        raise SwaysimError("steps is for a single graph, and must be a whole number from 1 up.")
    if len({graph.is_directed() for graph in series}) > 1:
        raise SwaysimError("The graphs must be all directed or all undirected.")
    nodes = dict.fromkeys(node for graph in series for node in graph)
    rows, users = {node: row for row, node in enumerate(nodes)}, list(map(str, nodes))
    if len(set(users)) < len(users):
        twice = pd.Series(users).mode()[0]
        raise SwaysimError(f"Two different nodes both read '{twice}' as text. Relabel one.")
    steps = steps or len(series)
    check_size(len(users), steps)

    x = np.full((len(series), len(users)), np.nan)
    for step, given in enumerate(_opinions(series, opinions, list(nodes))):
        x[step, _rows_of(given, rows, "opinions")] = _numbers(given.values(), "Opinions")
    if not (np.abs(x) > 0).any():
        raise SwaysimError(
            "No node has an opinion. Give nodes the attribute 'x', or pass opinions= as an "
            "attribute's name or as a mapping from node to x."
        )
    refuse_0_and_1(x)
    if anchors is None:
        anchors = {node: spin for graph in series for node, spin in graph.nodes("anchor") if spin}
    # True equals 1, but marks an anchor of either camp.
    if not isinstance(anchors, Mapping | pd.Series) or not all(
        isinstance(spin, Real) and spin is not True and spin in (-1, 1)
        for _, spin in anchors.items()
    ):
        raise SwaysimError("Anchors must map each node to its stance, which is -1 or 1.")
    stances = np.zeros(len(users), np.int8)
    stances[_rows_of(anchors, rows, "anchors")] = [spin for _, spin in anchors.items()]

    named = (weight in data for graph in series for *_, data in graph.edges(data=True))
    if weight not in (None, "weight") and not any(named):
        raise SwaysimError(f"No edge has the attribute '{weight}', which should hold its weight.")
    ties = [tie for graph in series for tie in graph.edges(data=weight or "", default=1)]
    pairs = np.array([[rows[tie[end]] for tie in ties] for end in (0, 1)], dtype=np.int32)
    weights = _numbers((tie[2] for tie in ties), "Weights")
    if not (weights >= 0).all():
        raise SwaysimError(f"The edge {ties[np.argmin(weights >= 0)]} needs a weight from 0 up.")
    step_of = np.repeat(range(len(series)), [graph.number_of_edges() for graph in series])
    directed, static = series[0].is_directed(), len(series) == 1
    return Dataset(
        users=np.array(users, dtype=object),
        x=x.repeat(steps // len(series), axis=0),
        network=network_of(
            len(users), steps, pairs, weights, None if static else step_of, directed
        ),
        timeline=Timeline.numbered(steps),
        anchors=stances,
        directed=directed,
        synthetic=synthetic or any(graph.graph.get("synthetic") for graph in series),
        provenance={"source": "graph", "settings": {"static": static, "directed": directed}},
    )


def refuse_0_and_1(x: np.ndarray) -> None:
    """Where x is taken as it is, camps written as 0 and 1 would lose one side."""
    if (x == 0).any() and (x == 1).any() and ((x == 0) | (x == 1) | np.isnan(x)).all():
        raise SwaysimError("Opinions of 0 and 1 would leave the 0s with no side. Use -1 and 1.")


def _opinions(
    series: list[nx.Graph], opinions: Any, nodes: list[Hashable]
) -> Iterator[dict[Hashable, Any]]:
    """Each step's opinions, by node."""
    if opinions is None:
        names = {name for graph in series for _, data in graph.nodes(data=True) for name in data}
        if "x" in names and (others := names & {"y", "opinion"}):
            raise SwaysimError(
                f"The nodes have 'x' and '{min(others)}', so 'x' may be a place in a drawing. "
                "Name the attribute that holds the opinions with opinions=."
            )
        opinions = next((name for name in ("x", "opinion", "spin") if name in names), "x")
    elif not isinstance(opinions, Iterable) or isinstance(opinions, pd.DataFrame):
        raise SwaysimError("opinions must be an attribute's name, a mapping, a Series or an array.")
    for graph in series:
        if isinstance(opinions, str):
            yield {node: x for node, x in graph.nodes(opinions) if x is not None}
        elif isinstance(opinions, Mapping | pd.Series):
            yield dict(opinions.items())
        elif len(opinions := list(opinions)) == len(nodes):
            yield dict(zip(nodes, opinions, strict=True))
        else:
            raise SwaysimError(f"There are {len(opinions):,} opinions for {len(nodes):,} nodes.")


def _rows_of(given: Mapping[Hashable, Any], rows: dict[Hashable, int], what: str) -> list[int]:
    try:
        return [rows[node] for node, _ in given.items()]
    except KeyError as error:
        raise SwaysimError(f"The {what} name {error}, which is no node.") from None


def _numbers(values: Iterable[Any], what: str) -> np.ndarray:
    try:
        return np.fromiter(values, float)
    except (TypeError, ValueError) as error:
        raise SwaysimError(f"{what} must be numbers: {error}.") from None
