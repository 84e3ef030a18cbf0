"""A sweep as a researcher would write it without swaysim: a process pool over SciPy.

`python sweeps_peer.py DATASET OUT` is the whole job: it loads the data, runs 100 cells of β and h,
and writes a table and a heat map. It draws one figure where swaysim draws four, keeps no
trajectories, and cannot resume.
"""

import itertools
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from swaysim import load_dataset

REPLICATES, CORES = 32, 2
BETA, LAMBDA_K, LINKS = 2.7, 0.95, 5
BETAS, FIELDS = np.linspace(1, 4, 10), np.linspace(-0.5, 0.5, 10)
SHARES, STARTS = np.linspace(0.01, 0.1, 10), range(2, 50, 5)
STEPS, FIRST, BASELINE = [], [], []


def load(folder):
    """What all cells share, once a worker: each step's users, graph, k and persistence."""
    dataset = load_dataset(folder)
    FIRST.append(first := dataset.starting_x().astype(np.float32))
    for step in range(dataset.n_steps - 1):
        here = np.flatnonzero(dataset.spins[step])
        graph = dataset.network[step][here][:, here].astype(np.float32)
        k, free = graph.sum(axis=1)[:, None], (dataset.anchors[here] == 0)[:, None]
        STEPS.append((here, graph, k, LAMBDA_K * np.log1p(k), free, np.abs(first[here])))


def advance(spins, step, beta, h, bots=None):
    """One step of M4, with replicates as columns. `bots` is the weight of each user's bot ties."""
    here, graph, k, persistence, free, size = STEPS[step]
    old = spins[here].astype(np.float32)
    field = graph @ old
    if bots is not None:
        field -= (heard := bots[here])
        k = k + heard
    field *= beta / np.maximum(k, 1e-9)
    field += h + old * persistence
    draws = np.random.default_rng(step).random(old.shape, np.float32)  # the same in every cell
    flips = ((draws * (1 + np.exp(-field)) < 1) != (old > 0)) & (k > 0) & free
    spins[here] *= 1 - 2 * flips.view(np.int8)
    return old.mean(axis=0), size @ old / len(here), flips.mean(axis=0)


def first_spins():
    return np.repeat(np.sign(FIRST[0]).astype(np.int8)[:, None], REPLICATES, axis=1)


def rule_cell(cell):
    spins = first_spins()
    return np.array([advance(spins, step, *map(float, cell)) for step in range(len(STEPS))])


def bot_cell(cell):
    """Goes on from the baseline, which a worker simulates once."""
    if not BASELINE:
        spins = first_spins()
        for step in range(len(STEPS)):
            BASELINE.append(spins.copy())
            advance(spins, step, BETA, 0.0)
    share, start = cell
    spins, (here, graph, *_) = BASELINE[start].copy(), STEPS[start]
    bots, rng = np.zeros(spins.shape, np.float32), np.random.default_rng(0)
    for replicate in range(REPLICATES):
        targets = rng.choice(here, round(share * len(here)) * LINKS)
        bots[:, replicate] = np.bincount(targets, minlength=len(bots))
    bots *= np.median(graph.data)
    return np.array([advance(spins, step, BETA, 0.0, bots) for step in range(start, len(STEPS))])


def pool(folder):
    return ProcessPoolExecutor(CORES, initializer=load, initargs=[folder])


def main(folder, out):
    cells = list(itertools.product(BETAS, FIELDS))
    with pool(folder) as workers:
        results = workers.map(rule_cell, cells)
        import pandas as pd  # while the workers are at it
        from matplotlib.figure import Figure

        finals = np.array([series[-1, 0] for series in results])
    low, high = np.percentile(finals, [2.5, 97.5], axis=1)
    table = pd.DataFrame(cells, columns=["beta", "h"]).assign(m=finals.mean(1), low=low, high=high)
    out.mkdir()
    table.to_csv(out / "cells.csv", index=False)
    axes = Figure().subplots()
    grid = table.pivot(index="h", columns="beta", values="m")
    axes.figure.colorbar(axes.pcolormesh(BETAS, FIELDS, grid))
    axes.contour(BETAS, FIELDS, grid, levels=[0])
    axes.figure.savefig(out / "map.png", dpi=300)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
