"""Fitting D-MODD: drift and diffusion, the coupled variant, and the empirical kernel."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.rules.langevin import Resampling
from swaysim.abm.threads import thread_map
from swaysim.calibration.fits.moves import move_bins, moves, nearest_usable, pool_thin_bins
from swaysim.calibration.fits.results import Moments
from swaysim.calibration.fits.uncertainty import clustered_mean

CLUSTERS = 4096  # users are dealt into this many clusters, which bounds memory and biases nothing
DRAWS = 1000  # quantiles kept of each bin's destinations
MIN_DIFFUSION = 1e-12  # times the squared bin width, so that D > 0 where nobody moves


class BinnedMoves:
    """A dataset's moves, by the usable bin that each starts in."""

    def __init__(self, dataset: Dataset, bin_width: float | None = None) -> None:
        self.dataset, self.moves = dataset, moves(dataset)
        self.grid, start, counts = move_bins(dataset, bin_width)
        self.pooled = pool_thin_bins(counts)
        self.size = int(self.pooled.max()) + 1  # moves in no usable bin get this number
        numbers = self.pooled % (self.size + 1)
        self.bin, self.n = numbers[start], np.bincount(numbers, counts, self.size + 1).astype(int)

    @cached_property
    def _cell(self) -> np.ndarray:
        return self.bin * CLUSTERS + self.moves.user % CLUSTERS

    @cached_property
    def _cell_counts(self) -> np.ndarray:
        return self.by_cluster(None)

    def by_cluster(self, values: np.ndarray | None) -> np.ndarray:
        """Bins × clusters of users: the sum of a value of each move."""
        return np.bincount(self._cell, values, (self.size + 1) * CLUSTERS).reshape(-1, CLUSTERS)

    def mean(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's mean, and its standard error clustered by user."""
        return clustered_mean(self.by_cluster(values), self._cell_counts)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Values less the mean of their bin."""
        return values - self.mean(values)[0][self.bin]

    def moments(self, change: np.ndarray) -> Moments:
        """A(x) = E[Δx | x] / Δt and D(x) = Var[Δx | x] / 2Δt, with Δt one step."""
        drift, drift_error = self.mean(change)
        squares = (change - drift[self.bin]) ** 2
        square, square_error = self.mean(squares)
        # A bin that a few users fill has next to no spread between them, and none if one does.
        count = np.maximum(self.n, 1)
        fourth = np.bincount(self.bin, squares**2, self.size + 1) / count
        drift_error = np.maximum(drift_error, np.sqrt(square / count))
        square_error = np.sqrt(np.maximum(square_error**2, (fourth - square**2) / count))
        n, edges = self.n[:-1], self.grid.edges
        half_sample = n / (n - 1) / 2
        members = [np.flatnonzero(self.pooled == index) for index in range(self.size)]
        return Moments(
            x=self.mean(self.moves.x)[0][:-1],
            drift=drift[:-1],
            diffusion=np.maximum(square[:-1] * half_sample, MIN_DIFFUSION * self.grid.width**2),
            n=n,
            drift_error=drift_error[:-1],
            diffusion_error=square_error[:-1] * half_sample,
            left=np.array([edges[bins[0]] for bins in members]),
            right=np.array([edges[bins[-1] + 1] for bins in members]),
        )


def fit_drift_diffusion(binned: BinnedMoves) -> Moments:
    """The first two conditional moments of Δx."""
    return binned.moments(binned.moves.after - binned.moves.x)


def _neighbours_pull(dataset: Dataset, step: int) -> np.ndarray:
    """The neighbours' weighted mean x less a user's own, or 0 for a user with no neighbours."""
    graph, x, sided = dataset.network[step], dataset.x[step], dataset.spins[step] != 0
    who = np.flatnonzero(moves(dataset).known[step])
    k, total = (graph @ sided.astype(float))[who], (graph @ np.where(sided, x, 0))[who]
    return np.divide(total, k, out=x[who], where=k > 0) - x[who]


def fit_coupled(binned: BinnedMoves) -> Moments:
    """Δx = A(x) + γ (neighbours' mean x − x) + noise, by least squares in A and γ together."""
    steps = range(binned.dataset.n_steps - 1)
    pull = np.concatenate(list(thread_map(partial(_neighbours_pull, binned.dataset), steps)))
    change = binned.moves.after - binned.moves.x
    offset = binned.centred(binned.moves.x)
    spread = np.maximum(binned.mean(offset**2)[0], (1e-6 * binned.grid.width) ** 2)

    def unexplained(values: np.ndarray) -> np.ndarray:
        # A line in each bin, not a level: the pull holds −x, and would absorb the slope of A.
        slope = binned.mean(values * offset)[0] / spread
        return binned.centred(values) - slope[binned.bin] * offset

    free = unexplained(pull) * (binned.bin < binned.size)
    if (variation := free @ free) <= 1e-12 * (pull @ pull):
        raise Unsupported("Users of the same opinion do not differ in their neighbours' opinion.")
    gamma = float(free @ change / variation)
    if abs(gamma) > 1:
        raise Unsupported(f"The fitted γ of {gamma:.2f} is outside ±1, where the rule is unstable.")
    change -= gamma * pull
    scores = binned.by_cluster(free * unexplained(change)).sum(axis=0)
    error = float(np.linalg.norm(scores) / variation)
    return replace(binned.moments(change), gamma=gamma, gamma_error=error)


def fit_resampling(binned: BinnedMoves) -> Resampling:
    """Evenly spaced quantiles of x' in each bin. A thin bin borrows the nearest usable one's."""
    order = np.argsort(binned.bin.astype(np.int16), kind="stable")
    groups = np.split(binned.moves.after[order], np.cumsum(binned.n[:-1]))[:-1]
    levels = (np.arange(DRAWS) + 0.5) / DRAWS
    quantiles = np.array([np.sort(group)[(levels * len(group)).astype(int)] for group in groups])
    grid = binned.grid
    return Resampling(float(grid.edges[0]), grid.width, quantiles[nearest_usable(binned.pooled)])
