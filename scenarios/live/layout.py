"""One position for each user, for all steps: a force layout of every tie that they ever have."""

import numpy as np
from scipy import fft
from scipy.sparse import csr_array

from swaysim.abm.data.dataset import Dataset

ROUNDS = 12, 60  # the fewest and the most
MOVES = 3_000_000  # users × rounds, within those: a density shows no fine structure
CELLS = 96  # repulsion is worked out on a grid, so a round costs O(users + ties)
REACH = 2.0  # the grid covers −REACH to REACH
MAX_TIES = 6_000_000  # past this, evenly spaced steps stand for the rest
REPULSION, GRAVITY, LEANING = 0.16, 0.25, 0.35


def sampled_steps(dataset: Dataset) -> range:
    """Every step, or evenly spaced ones that have about `MAX_TIES` ties together."""
    every = min(1 + dataset.network.offsets[-1] // MAX_TIES, max(dataset.n_steps // 4, 1))
    return range(every // 2, dataset.n_steps, every)


def _mean_of_neighbours(dataset: Dataset) -> csr_array:
    """The matrix that averages over each user's neighbours at any step, by tie weight."""
    graphs = [dataset.network[step] for step in sampled_steps(dataset)]
    while len(graphs) > 1:  # pairwise, so that no tie is copied once for every step
        graphs = [sum(graphs[i + 1 : i + 2], graphs[i]) for i in range(0, len(graphs), 2)]
    graph = graphs[0] + graphs[0].T if dataset.directed else graphs[0]
    shares = graph.data / np.repeat(graph.sum(axis=1), np.diff(graph.indptr))
    return csr_array((shares.astype(np.float32), graph.indices, graph.indptr), shape=graph.shape)


def _push_between_cells() -> np.ndarray:
    """The spectrum of a push of 1 / distance, with its two directions as a complex number."""
    offsets = fft.fftfreq(2 * CELLS) * 4 * REACH
    apart = offsets[:, None] + 1j * offsets
    return fft.fft2((apart / (np.abs(apart) ** 2 + (REACH / CELLS) ** 2)).astype(np.complex64))


def layout(dataset: Dataset) -> np.ndarray:
    """Users × 2 positions from 0 to 1. The negative camp leans left, and the positive right."""
    users, rng = dataset.n_users, np.random.default_rng(0)
    neighbours, push = _mean_of_neighbours(dataset), _push_between_cells()
    tied = np.repeat(np.diff(neighbours.indptr) > 0, 2).reshape(-1, 2)
    side = dataset.spins.sum(0, np.int16) / (dataset.spins != 0).sum(0, np.int16).clip(1)
    scatter = rng.standard_normal((users, 2), np.float32)
    home = (LEANING * (2 * side[:, None] * [1, 0] + scatter)).astype(np.float32)
    place, dither = home.copy(), (CELLS + scatter) / 2
    rounds = int(np.clip(MOVES // users, *ROUNDS))
    for turn in range(rounds):
        # Dithering spreads users over the cells around them, which hides the grid.
        dithered = place * (CELLS / 2 / REACH) + np.roll(dither, turn + 1, axis=0)
        column, row = dithered.astype(np.int32).clip(0, CELLS - 1).T
        cell = column * CELLS + row
        mass = np.bincount(cell, minlength=CELLS**2).astype(np.float32).reshape(CELLS, -1) / users
        field = fft.ifft2(fft.fft2(mass, push.shape) * push)[:CELLS, :CELLS].ravel()
        repulsion = (REPULSION * field).take(cell).view(np.float32).reshape(-1, 2)
        force = neighbours @ place - tied * place + GRAVITY * (home - place) + repulsion
        place += force * (1 - turn / rounds)
    # Stragglers are drawn in, so that the bulk fills the picture.
    place = (place - place.mean(axis=0)) / (2.4 * place.std(axis=0) + 1e-6)
    radius = np.hypot(*place.T)[:, None] + 1e-6
    place *= np.tanh(radius) / radius
    low, high = place.min(axis=0), place.max(axis=0)
    return (place - low + 1e-6) / (high - low + 2e-6)
