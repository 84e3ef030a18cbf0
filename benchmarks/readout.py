"""The readout's speed beside PecanPy, fastnode2vec, node2vec, and a script on the last with UMAP.

The peers need an environment of their own (see `readout_peers.py`). Name its interpreter with
--peers or SWAYSIM_PEER_PYTHON. Both sides use NUMBA_NUM_THREADS threads. The data is synthetic.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from readout_peers import CONTEXT, DIMENSIONS, LENGTH, WALKS
from scipy.sparse import save_npz
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import normalize
from timing import compare

import swaysim
from swaysim.abm.threads import thread_count, thread_map
from swaysim.calibration.opinions.graph import anchored_part
from swaysim.calibration.opinions.node2vec.embedding import embed
from swaysim.readout import ReadoutSettings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--peers", default=os.environ.get("SWAYSIM_PEER_PYTHON"), metavar="PYTHON")
parser.add_argument("--full", action="store_true", help="about 10,000 users a window, not 1,500")
parser.add_argument("--cpu", action="store_true", help="CPU time on one thread, for a busy machine")
parser.add_argument("--seed", type=int, default=2024)
options = parser.parse_args()
if options.cpu:
    import numba

    numba.set_num_threads(1)
CLOCK = "process_time" if options.cpu else "perf_counter"


def timed(work):
    """The result of a call, and its seconds."""
    clock = getattr(time, CLOCK)
    start = clock()
    return work(), clock() - start


def peer(**job):
    """Run a job in the peers' environment."""
    job |= {"threads": thread_count(), "clock": CLOCK}
    call = [options.peers, Path(__file__).with_name("readout_peers.py"), json.dumps(job)]
    threads = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"), str(thread_count()))
    done = subprocess.run(call, capture_output=True, text=True, env=os.environ | threads)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def accuracy(vectors, spins):
    """How well a linear classifier reads the true spins from vectors."""
    return cross_val_score(LogisticRegression(), normalize(vectors), spins, cv=3).mean()


def walks_and_skip_gram(truth, folder, p, q):
    step = truth.n_steps // 2
    window = anchored_part(truth.network[step], truth.anchors)
    spins = truth.spins[step, window.users]
    sizes = {"dimensions": DIMENSIONS, "walks": WALKS, "walk_length": LENGTH, "context": CONTEXT}
    settings = ReadoutSettings(**sizes, min_visits=0, p=p, q=q)
    vectors = embed(window, settings)
    # A window has one thread, so each thread gets a copy.
    copies = [window] * thread_count()
    ours = timed(lambda: list(thread_map(lambda w: embed(w, settings), copies)))[1] / len(copies)
    work = f"walks and skip-gram, {len(spins):,} users, p = {p}, q = {q}"
    print(f"{work}: {ours:.3g} s, {accuracy(vectors, spins):.2%} right")
    if not options.peers:
        return
    graph, out = str(folder / "graph.npz"), str(folder / "vectors.npy")
    save_npz(graph, window.matrix())
    for name, target in (("pecanpy", 8), ("fastnode2vec", 8), ("node2vec", 20)):
        theirs = peer(peer=name, graph=graph, out=out, p=p, q=q)["seconds"]
        compare(work, ours, f"{name}, {accuracy(np.load(out), spins):.2%} right", theirs, target)


def log_to_opinions(truth, folder):
    steps = [truth.n_steps * k // 4 for k in ((1, 2, 3) if options.full else (2,))]
    log, anchors = folder / "synthetic" / "log.csv", folder / "synthetic" / "anchors.csv"

    def signs(dataset):
        known = [np.flatnonzero(dataset.spins[step]) for step in steps]
        rows = zip(steps, known, strict=True)
        return [dict(zip(dataset.users[k], dataset.spins[t, k], strict=True)) for t, k in rows]

    def right(found):
        """Agreement with the true spins, over the users whom the script read."""
        rows = zip(found, signs(truth), script["signs"], strict=True)
        return np.mean(
            [one.get(u) == true[u] for one, true, read in rows for u in read if u in true]
        )

    if options.peers:
        stances = dict(zip(truth.users, truth.anchors.tolist(), strict=True))
        stances = {user: stance for user, stance in stances.items() if stance}
        script = peer(
            peer="script", log=str(log), anchors=stances, timed=steps, steps=truth.n_steps
        )
    for method, target in (("node2vec", 15), ("propagation", 200)):
        flags = {"min_weight": 2, "min_windows": 1, "method": method}

        def run(flags=flags, **more):
            return swaysim.import_log(log, anchors, **flags | more)

        run(until=truth.timeline.label(4))  # loads the libraries and kernels
        dataset, ours = timed(run)
        work = f"log to opinions by {method}, {truth.n_users:,} users, {truth.n_steps} windows"
        if not options.peers:
            print(f"{work}: {ours:.3g} s")
            continue
        name = f"script, scaled from {len(steps)} windows, {right(script['signs']):.2%} right"
        compare(f"{work}, {right(signs(dataset)):.2%} right", ours, name, script["seconds"], target)


def main():
    if not options.peers:
        print("No peers: give --peers, or set SWAYSIM_PEER_PYTHON.")
    with tempfile.TemporaryDirectory() as scratch:
        folder, users = Path(scratch), 25_000 if options.full else 4_000
        truth = swaysim.synth("climate", users=users, seed=options.seed, out=folder / "synthetic")
        for p, q in ((1, 1), (0.5, 2))[: 1 + options.full]:
            walks_and_skip_gram(truth.dataset, folder, p, q)
        log_to_opinions(truth.dataset, folder)


if __name__ == "__main__":
    main()
