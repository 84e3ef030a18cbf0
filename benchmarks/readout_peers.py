"""The peers' side of `readout.py`, which runs this file in an environment that holds them.

    python3.12 -m venv peers
    peers/bin/pip install node2vec pecanpy fastnode2vec umap-learn pandas "pyarrow<26"

Imports and compilation are left out of the peers' times.
"""

import json
import sys
import time

import numpy as np
from scipy.sparse import coo_array, load_npz, triu
from scipy.sparse.csgraph import connected_components

DIMENSIONS, WALKS, LENGTH, CONTEXT = 64, 10, 40, 5


def pecanpy(graph, threads, p=1, q=1):
    from gensim.models import Word2Vec
    from pecanpy.pecanpy import PreCompFirstOrder, SparseOTF

    # The modes that PecanPy advises for weighted graphs with hubs.
    model = (PreCompFirstOrder if p == q == 1 else SparseOTF)(p=p, q=q, workers=threads)
    model.indptr, model.indices = graph.indptr.astype(np.uint32), graph.indices.astype(np.uint32)
    model.data = graph.data.astype(np.float32)
    model.set_node_ids([str(user) for user in range(graph.shape[0])])
    walks = model.simulate_walks(WALKS, LENGTH - 1)  # it counts steps, not users
    fit = Word2Vec(
        walks, vector_size=DIMENSIONS, window=CONTEXT, min_count=0, sg=1, workers=threads, epochs=1
    )
    return fit.wv[model.nodes]


def fastnode2vec(graph, threads, p=1, q=1):
    from fastnode2vec import Graph, Node2Vec

    ties = triu(graph).tocoo()
    edges = list(zip(map(str, ties.row), map(str, ties.col), ties.data, strict=True))
    network = Graph(edges, directed=False, weighted=True, verbose=False)
    model = Node2Vec(network, DIMENSIONS, LENGTH, CONTEXT, p=p, q=q, workers=threads)
    model.train(epochs=WALKS, verbose=False)
    return model.wv[[str(user) for user in range(graph.shape[0])]]


def node2vec(graph, threads, p=1, q=1):
    from networkx import from_scipy_sparse_array
    from node2vec import Node2Vec

    network = from_scipy_sparse_array(graph)
    walks = Node2Vec(network, DIMENSIONS, LENGTH, WALKS, p=p, q=q, workers=threads, quiet=True)
    model = walks.fit(window=CONTEXT, min_count=1, epochs=1)
    return model.wv[[str(user) for user in range(graph.shape[0])]]


def embedding(job, clock):
    """Time one library's walks and skip-gram."""
    embed, graph = globals()[job["peer"]], load_npz(job["graph"]).tocsr()
    tiny = coo_array(1.0 - np.eye(5)).tocsr()

    def timed(graph):
        start = clock()
        return embed(graph, job["threads"], job["p"], job["q"]), clock() - start

    timed(tiny)
    overhead = timed(tiny)[1]  # PecanPy compiles afresh for each graph
    vectors, seconds = timed(graph)
    np.save(job["out"], vectors)
    return {"seconds": seconds - overhead}


def script(job, clock):
    """A researcher's script from a log to opinions, on some windows, scaled to all of them."""
    import pandas as pd
    from umap import UMAP

    def project(vectors, stances):
        # Fitting on the anchors alone is UMAP's quickest use, and its most accurate here.
        model = UMAP(metric="cosine").fit(vectors[stances != 0], stances[stances != 0] > 0)
        plane = model.transform(vectors)
        positive, negative = plane[stances > 0].mean(axis=0), plane[stances < 0].mean(axis=0)
        return (plane - (positive + negative) / 2) @ (positive - negative)

    warm = np.random.default_rng(0).random((60, DIMENSIONS), np.float32)
    project(warm, np.resize([1, -1, 0], 60))

    start = clock()
    log = pd.read_csv(job["log"], engine="pyarrow", parse_dates=["time"])
    codes, users = pd.factorize(pd.concat([log["source"], log["target"]]))
    source, target = codes.reshape(2, -1)
    day = (log["time"] - log["time"].min().normalize()).dt.days.to_numpy()
    stances = pd.Series(job["anchors"]).reindex(users.astype(str), fill_value=0).to_numpy()
    reading, start, signs = clock() - start, clock(), []
    for step in job["timed"]:
        rows = (day >= 7 * step) & (day < 7 * step + 21) & (source != target)
        counts = coo_array((np.ones(rows.sum()), (source[rows], target[rows])), (len(users),) * 2)
        graph = (counts + counts.T).tocsr()
        graph.data[graph.data < 2] = 0
        graph.eliminate_zeros()
        component = connected_components(graph)[1]
        giant = component == np.bincount(component).argmax()
        x = project(node2vec(graph[giant][:, giant], job["threads"]), stances[giant])
        signs.append(dict(zip(users[giant].astype(str), np.sign(x).tolist(), strict=True)))
    return {"seconds": reading + (clock() - start) * job["steps"] / len(signs), "signs": signs}


if __name__ == "__main__":
    if len(sys.argv) < 2:
        print(__doc__)
    else:
        job = json.loads(sys.argv[1])
        work = script if job["peer"] == "script" else embedding
        print(json.dumps(work(job, getattr(time, job["clock"]))))
