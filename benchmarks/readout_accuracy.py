"""Both readouts on planted graphs, beside a plain harmonic spread and a spectral split.

The tests use these graphs too. With --full it also reads 600 hard graphs of random kinds, and
compares node2vec's settings.
"""

import sys
import time

import numpy as np
from scipy.sparse import block_diag, coo_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg, eigsh

import swaysim
from swaysim.readout import ReadoutSettings, propagate, read_opinions

DENSE = {"users": 200, "ties": 40, "inside": 0.6, "skew": 0}
CASES = {
    "sparse, with hubs": {},
    "small and dense, 60% inside": DENSE,
    "the same, heavy-tailed weights": DENSE | {"ties": 60, "repeats": 0.7},
    "camps of 85 to 15": {"minority": 0.15},
    "40 anchors against 4": {"anchors": (40, 4)},
    "hubs against ordinary anchors": {"anchors": (20, 5), "hubs": (True, False)},
    "4 of 20 anchors wrong": {"wrong": 2},
    "20 components": {"groups": 20, "anchors": (60, 60)},
    "4 languages, each with both camps": {"groups": 4, "abroad": 0.02, "anchors": (20, 20)},
}


def planted(
    seed,
    *,
    users=2000,
    ties=3,
    inside=0.95,
    minority=0.5,
    skew=0.8,
    repeats=0,
    groups=1,
    abroad=0,
    anchors=(10, 10),
    hubs=(True, True),
    wrong=0,
):
    """A graph with two camps, cut to the users whom an anchor reaches; its anchors; the camps.

    A user has `ties` ties on average. One stays in its camp with probability `inside`, leaves its
    group with probability `abroad`, and picks its target by popularity rank^-skew.
    """
    rng = np.random.default_rng(seed)
    camp = np.where(rng.random(users) < minority, -1, 1)
    group, popularity = rng.integers(groups, size=users), (1.0 + rng.permutation(users)) ** -skew
    source = np.repeat(np.arange(users), rng.poisson(ties * rng.lognormal(0, 0.9 * skew, users)))
    to_camp = np.where(rng.random(len(source)) < inside, 1, -1) * camp[source]
    anywhere = rng.integers(groups, size=len(source))
    to_group = np.where(rng.random(len(source)) < abroad, anywhere, group[source])
    target = source.copy()
    for side, place in {*zip(camp.tolist(), group.tolist(), strict=True)}:
        pool = np.flatnonzero((camp == side) & (group == place))
        rows = (to_camp == side) & (to_group == place)
        target[rows] = rng.choice(pool, rows.sum(), p=popularity[pool] / popularity[pool].sum())
    weight = np.ceil(np.exp(repeats * np.abs(rng.normal(size=len(source))))) * (source != target)
    counts = coo_array((weight, (source, target)), shape=(users, users))
    graph = (counts + counts.T).tocsr()

    degree, stances = graph.sum(axis=1), np.zeros(users, np.int8)
    for side, count, by_degree in zip((1, -1), anchors, hubs, strict=True):
        pool = rng.permutation(np.flatnonzero((camp == side) & (degree > 0)))
        chosen = (pool[np.argsort(-degree[pool], kind="stable")] if by_degree else pool)[:count]
        stances[chosen] = side
        stances[rng.choice(chosen, wrong, replace=False)] = -side
    component = connected_components(graph)[1]
    reached = np.isin(component, component[stances != 0])
    return graph[reached][:, reached], stances[reached], camp[reached]


def with_outsiders(seed, graph, ties):
    """The graph, followed by a loosely joined community of twice its size that has no camps."""
    rng, users = np.random.default_rng(seed), graph.shape[0]
    both = block_diag([graph, planted(seed, users=2 * users + 100, inside=0.5, ties=ties)[0]])
    ends = rng.integers(users, size=users // 5), rng.integers(users, both.shape[0], users // 5)
    bridges = coo_array((np.ones(users // 5), ends), both.shape)
    return (both + bridges + bridges.T).tocsr()


def hard(seed):
    """A planted graph of a random kind, whose camps may barely show. Outsiders' camp is 0."""
    rng = np.random.default_rng([seed, 1])
    dense = {"users": (60, 150, 400), "ties": (20, 40, 100), "inside": (0.6, 0.6, 0.7)}
    sparse = {"users": (300, 1500), "ties": (1.2, 2, 5, 10), "inside": (0.8, 0.9, 0.98)}
    sparse |= {"minority": (0.5, 0.3, 0.15), "groups": (1, 1, 1, 4), "abroad": (0, 0.05)}
    choices = dense | {"skew": (0, 0.3)} if seed % 2 else sparse | {"skew": (0, 0.5, 1)}
    choices["repeats"] = 0, 0, 0.8
    choices["anchors"] = (10, 10), (5, 5), (15, 3), (3, 15)
    choices["hubs"] = (True, True), (True, False), (False, False)
    case = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    graph, anchors, camp = planted(seed, wrong=rng.integers(1 + (min(case["anchors"]) > 3)), **case)
    if rng.random() < 0.25:
        graph = with_outsiders(seed, graph, case["ties"])
    return graph, *(np.pad(values, (0, graph.shape[0] - len(camp))) for values in (anchors, camp))


def harmonic(graph, anchors):
    """Each user is the weighted mean of its neighbours, and the anchors are fixed."""
    free, x = anchors == 0, anchors.astype(float)
    degree, rows = graph.sum(axis=1)[free], graph[free]
    x[free] = cg(diags_array(degree) - rows[:, free], rows @ x, M=diags_array(1 / degree))[0]
    return x


def spectral(graph, anchors):
    """The second eigenvector of the regularised, normalised graph, turned to fit the anchors."""
    degree = graph.sum(axis=1)
    scale = diags_array((degree + degree.mean()) ** -0.5)
    vector = eigsh(scale @ graph @ scale, 2, which="LA", v0=np.ones(len(degree)))[1][:, 0]
    return vector * np.sign(vector @ anchors)


def node2vec(graph, anchors, **settings):
    settings = ReadoutSettings(method="node2vec", seed_check_every=0, **settings)
    return read_opinions([graph], anchors, settings).x[0]


def accuracy(method, graphs):
    """The mean share of non-anchors with their camp's sign. No opinion counts as wrong."""
    hits = ((np.sign(method(g, a)) == camp)[(a == 0) & (camp != 0)] for g, a, camp in graphs)
    return np.mean([hit.mean() for hit in hits])


def planted_table(seeds):
    methods = {
        "propagation": propagate,
        "node2vec": node2vec,
        "node2vec, --guide 0": lambda graph, anchors: node2vec(graph, anchors, guide=0),
        "harmonic": harmonic,
        "spectral": spectral,
    }
    print(f"| graph | {' | '.join(methods)} |")
    for name, case in CASES.items():
        graphs = [planted(seed, **case) for seed in seeds]
        cells = (f"{100 * accuracy(method, graphs):.1f}" for method in methods.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def hard_table(seeds):
    methods = propagate, harmonic, spectral
    right = np.array([[accuracy(one, [graph]) for one in methods] for graph in map(hard, seeds)])
    lead = right[:, 0] - right[:, 1:].max(axis=1)
    print(f"{len(seeds)} hard graphs, by propagation, harmonic and spectral: {right.mean(axis=0)}")
    print(f"4 points from the better rival: {sum(lead > 0.04)} ahead, {sum(lead < -0.04)} behind")


def settings_table():
    truth = swaysim.synth("climate", users=20_000, steps=20, seed=5).dataset
    print("| setting | held-out anchors | signs right | seed noise | CPU |")
    for change in (
        {},
        {"guide": 0},
        {"umap_fit": "everyone"},
        {"umap_fit": "everyone", "guide": 0, "umap_epochs": 200},
        {"walks": 4, "min_visits": 0},
        {"dimensions": 128, "walk_length": 80, "context": 10},
        {"p": 0.5, "q": 2},
    ):
        settings, rows = ReadoutSettings(method="node2vec", **change), []
        for step in (5, 10, 15):
            start, graphs = time.process_time(), [truth.network[step]]
            quality = read_opinions(
                graphs, truth.anchors, settings, labels=truth.spins[step]
            ).quality
            shares = quality.loc[0, ["held_out_accuracy", "label_agreement", "seed_noise"]]
            rows.append([*shares, time.process_time() - start])
        cells = " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0)[:3])
        print(f"| {change or 'defaults'} | {cells} | {np.min(rows, axis=0)[3]:.1f} s |", flush=True)


if __name__ == "__main__":
    planted_table(range(100, 110 if "--full" in sys.argv else 103))
    if "--full" in sys.argv:
        hard_table(range(50_000, 50_600))
        settings_table()
