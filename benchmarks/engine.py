"""The engine against its peers, on the full-size synthetic `climate` preset.

Set GRAPH_TOOL_PYTHON to an interpreter that has graph-tool (conda-forge's `graph-tool-base`).
SciPy, NumPy and Mesa run on one thread, so they are compared with swaysim on one thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
from peers import PlainModel, numpy_dmodd, scipy_m4
from scipy.sparse import triu
from timing import best_of, compare

import swaysim

M4 = swaysim.make_rule("M4", h=0, beta=2.7, lambda_k=0.95)
MESA_STEPS = 3


def graph_tool_seconds(dataset, threads):
    arrays = {}
    for step in range(dataset.n_steps - 1):
        here = dataset.active(step)
        ties = triu(dataset.network[step][here][:, here]).tocoo()
        arrays[f"ties{step}"] = np.column_stack([ties.row, ties.col, ties.data])
        arrays[f"spins{step}"] = dataset.spins[step, here]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "steps.npz"), **arrays)
        script = Path(__file__).with_name("graph_tool_peer.py")
        call = [os.environ["GRAPH_TOOL_PYTHON"], script, file, str(threads)]
        return float(subprocess.run(call, capture_output=True, check=True).stdout)


def plain_mesa_seconds(dataset):
    """A few steps from the middle, scaled by the number of updates."""
    model, present = PlainModel(dataset), np.count_nonzero(dataset.spins[:-1], axis=1)
    model.week = middle = dataset.n_steps // 2
    seconds = best_of(lambda: [model.step() for _ in range(MESA_STEPS)], 1)
    return seconds * present.sum() / present[middle : middle + MESA_STEPS].sum()


def main(users, seed):
    dataset = swaysim.synth("climate", users=users, seed=seed).dataset
    dmodd = swaysim.synth("bistable", users=50, steps=2).rule
    updates = np.count_nonzero(dataset.spins[:-1])
    print(f"{users:,} users, {updates:,} updates a replicate")
    for threads in range(1, min(numba.config.NUMBA_NUM_THREADS, 2) + 1):
        numba.set_num_threads(threads)
        on = f"{threads} thread{'s' * (threads > 1)}"
        many = best_of(lambda: swaysim.run({"dataset": dataset, "rule": M4}).trajectories, 5)
        one = best_of(lambda: swaysim.OpinionModel(dataset, M4, rng=0).run_model(), 5)
        print(
            f"{on}: {64 * updates / many / 1e6:,.0f} M updates/s; {updates / one / 1e6:.0f} alone"
        )
        if "GRAPH_TOOL_PYTHON" in os.environ:
            theirs = graph_tool_seconds(dataset, threads)
            compare(f"M4, 64 replicates, {on}", many, "graph-tool, one run × 64", 64 * theirs, 30)
            compare(f"M4 through Mesa `step()`, {on}", one, "graph-tool", theirs, 5)
        if threads == 1:
            compare(
                f"M4, 64 replicates, {on}",
                many,
                "batched SciPy",
                best_of(lambda: scipy_m4(dataset, 64), 2),
                4,
            )
            compare(
                f"M4 through Mesa `step()`, {on}", one, "SciPy", best_of(lambda: scipy_m4(dataset))
            )
            compare(
                f"M4 through Mesa `step()`, {on}",
                one,
                "plain Mesa agents, scaled",
                plain_mesa_seconds(dataset),
                300,
            )
            ours = best_of(lambda: swaysim.run({"dataset": dataset, "rule": dmodd}).trajectories)
            compare(
                f"D-MODD, 64 replicates, {on}",
                ours,
                "NumPy",
                best_of(lambda: numpy_dmodd(dataset, dmodd, 64), 2),
                4,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=165_000)
    parser.add_argument("--seed", type=int, default=41)
    main(**vars(parser.parse_args(sys.argv[1:])))
