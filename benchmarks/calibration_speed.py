"""`calibrate` on full-size synthetic `climate`, beside scikit-learn, NetworkX and NetworKit.

The peers are too slow to run on every step, so they are timed on evenly spaced steps and scaled
up by the number of rows or ties. `--full` runs them on all steps. The script that stands against
all of `calibrate` does only the per-step fits and Fig. 1, so its true cost is higher.
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from timing import best_of, compare, peak_memory_gb

import swaysim
from swaysim import analysis

FULL = "--full" in sys.argv
PIVOTS = 32
TERMS = {
    "M0": ["one", "s"],
    "M1": ["one", "u"],
    "M2": ["plus", "minus", "u_plus", "u_minus"],
    "M3": ["one", "u", "s"],
    "M4": ["one", "u", "s_log_k"],
    "M5": ["one", "u", "s", "s_log_k"],
}


def sampled(steps, count):
    return np.arange(steps) if FULL else ((np.arange(count) + 0.5) * steps / count).astype(int)


def raw_rows(dataset, step):
    k, u = dataset.field(step)
    now, after = dataset.spins[step : step + 2]
    rows = pd.DataFrame({"s": now, "k": k, "u": u, "up": after > 0})
    rows = rows[(now != 0) & (after != 0) & (k > 0) & (dataset.anchors == 0)]
    rows = rows.assign(
        one=1.0, plus=rows.s > 0, minus=rows.s < 0, s_log_k=rows.s * np.log1p(rows.k)
    )
    rows = rows.assign(u_plus=rows.u * rows.plus, u_minus=rows.u * rows.minus)
    return [(rows[terms].to_numpy(float), rows.up.to_numpy()) for terms in TERMS.values()]


def scikit_learn_seconds(dataset, fit):
    """The fastest solver's time for all per-step fits, with the rows already built."""
    steps, sizes = sampled(dataset.n_steps - 1, 5), fit.heat_baths["M0"].steps.n
    problems = [problem for step in steps for problem in raw_rows(dataset, step)]
    times = {}
    for solver in ("lbfgs", "newton-cholesky", "newton-cg"):
        model = LogisticRegression(alpha=0, fit_intercept=False, solver=solver, tol=1e-6)
        times[solver] = best_of(lambda model=model: [model.fit(*rows) for rows in problems], 2)
        ours = fit.heat_baths["M5"].steps.coefficients[steps[-1]]
        assert np.allclose(model.coef_[0], ours, atol=0.02), solver
    solver = min(times, key=times.get)
    return solver, times[solver] * sizes.sum() / sizes[steps].sum()


def with_networkx(ties):
    graph = nx.from_pandas_edgelist(ties, edge_attr=["weight", "distance"])
    np.var([degree for _, degree in graph.degree(weight="weight")])
    nx.betweenness_centrality(graph, PIVOTS, weight="distance", seed=0)
    nx.average_clustering(graph)


def with_networkit(ties):
    import networkit as nk

    ends = pd.factorize(np.append(ties.source, ties.target))[0].astype(np.uint64).reshape(2, -1)
    graph = nk.GraphFromCoo((ties.distance.to_numpy(copy=True), tuple(ends)), weighted=True)
    nk.centrality.EstimateBetweenness(graph, PIVOTS, normalized=True, parallel=True).run()
    nk.centrality.LocalClusteringCoefficient(graph, turbo=True).run()


def network_seconds(dataset, measure, count):
    """A peer's time for Fig. 1's measures at every step."""
    steps, sizes, seconds = sampled(dataset.n_steps, count), np.diff(dataset.network.offsets), 0
    for step in steps:
        graph = dataset.network[step].tocoo()
        ties = pd.DataFrame({"source": graph.row, "target": graph.col, "weight": graph.data})
        ties = ties[ties.source < ties.target].assign(distance=lambda ties: 1 / ties.weight)
        start = time.perf_counter()
        measure(ties)
        seconds += time.perf_counter() - start
    return seconds * sizes.sum() / sizes[steps].sum()


def command_seconds(dataset, folder, repeats):
    dataset.save(folder / "dataset")
    command = [sys.executable, "-m", "swaysim", "calibrate", folder / "dataset"]
    command += ["--out", folder / "fit", "--pivots", str(PIVOTS)]
    return best_of(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        for users in (1_000, 20_000):
            small = swaysim.synth("climate", users=users, seed=11).dataset
            seconds = command_seconds(small, Path(scratch), repeats=2)
            print(f"`swaysim calibrate`, {users:,} users: {seconds:.1f} s", flush=True)
        dataset = swaysim.synth("climate", seed=11).dataset
        whole = command_seconds(dataset, Path(scratch), repeats=1)
    print(f"Peak memory of the command: {peak_memory_gb(resource.RUSAGE_CHILDREN):.2f} GB")

    # A copy of the dataset has no cached rows, so our time includes building them.
    fits = best_of(lambda: analysis.fit_rules(replace(dataset), TERMS))
    solver, peer_fits = scikit_learn_seconds(dataset, analysis.fit_rules(dataset, TERMS))
    work = "M0–M5 at every step (ours also builds the rows, and fits pooled)"
    compare(work, fits, f"scikit-learn, {solver}", peer_fits, 10)
    network = best_of(lambda: analysis.network_observables(dataset, PIVOTS), 1)
    networkit = network_seconds(dataset, with_networkit, 3)
    compare("Fig. 1's network measures", network, "NetworKit", networkit)
    script = peer_fits + network_seconds(dataset, with_networkx, 1)
    compare("all of `calibrate`", whole, "pandas, scikit-learn and NetworkX", script, 20)


if __name__ == "__main__":
    main()
