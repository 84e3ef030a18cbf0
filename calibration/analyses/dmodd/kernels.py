"""DM Fig. 5: the transition kernel and its spectrum, in the data and under the fitted model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.metrics import ratio
from swaysim.abm.rules.langevin import Langevin
from swaysim.calibration.analyses.dmodd.potential import fitted_moments
from swaysim.calibration.analyses.frames import stacked
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.moves import move_bins, moves, nearest_usable, pool_thin_bins, thinned

MAX_STATES = 200
VARIANTS = ("dmodd", "dmodd_eq4")


class States:
    """The usable bins of x as the states of a chain. Any other bin joins the nearest of them."""

    def __init__(self, dataset: Dataset, bin_width: float | None = None) -> None:
        self.dataset, self.moves = dataset, moves(dataset)
        self.grid, start, counts = move_bins(dataset, bin_width)
        state = nearest_usable(pool_thin_bins(counts))
        self.size = int(state[-1]) + 1
        if self.size > MAX_STATES:
            raise Unsupported(f"A kernel has {MAX_STATES} states at most. Choose wider bins.")
        self._of_bin = np.append(state, self.size).astype(np.uint8)
        self.edges = self.grid.edges[np.searchsorted(state, np.arange(self.size + 1))]
        totals = np.bincount(start, self.moves.x, self.grid.size)
        self.x = np.bincount(state, totals) / np.bincount(state, counts)

    def of(self, x: np.ndarray) -> np.ndarray:
        """Each opinion's state, or `size` where it is unknown."""
        return self._of_bin[self.grid.index(x)]

    def paths(self) -> np.ndarray:
        """Steps × users: every user's state, with anchors as unknown."""
        paths = np.array([self.of(x) for x in self.dataset.x])
        paths[:, self.dataset.anchors != 0] = self.size
        return paths

    def counts(self, lag: int) -> np.ndarray:
        """States × states: how often a user went from one to the other in `lag` steps."""
        paths, side = self.paths(), self.size + 1
        pairs = (a.astype(np.int32) * side + b for a, b in zip(paths, paths[lag:], strict=False))
        counts = sum(np.bincount(pair, minlength=side**2) for pair in pairs)
        return np.reshape(counts, (side, side))[:-1, :-1]

    def distance(self, counts: np.ndarray, other: np.ndarray) -> float:
        """Σ πᵢ W₁(row i of the counts' kernel, row i of another kernel), in bins."""
        gaps = np.abs(np.cumsum(stochastic(counts) - other, axis=1))[:, :-1]
        return float(counts.sum(axis=1) @ gaps @ np.diff(self.x) / counts.sum() / self.grid.width)


def stochastic(counts: np.ndarray) -> np.ndarray:
    """Counts as probabilities by row. A state that nobody left stays where it is."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 0, counts / np.maximum(totals, 1), np.eye(counts.shape[-1]))


def _long(states: States, kernel: np.ndarray, **more: np.ndarray) -> pd.DataFrame:
    start, end = np.divmod(np.arange(kernel.size), states.size)
    places = {"x": states.x[start], "next_x": states.x[end]}
    edges = {"left": states.edges[start], "right": states.edges[start + 1]}
    values = {name: value.ravel() for name, value in {"probability": kernel, **more}.items()}
    return pd.DataFrame(places | values | edges)


def transition_kernel(
    dataset: Dataset, lag: int = 1, bin_width: float | None = None
) -> pd.DataFrame:
    """The empirical P(x after `lag` steps | x), a row for each pair of states.

    `x` and `next_x` are the states' mean opinions, and `left` and `right` bound the state of `x`.
    """
    states = States(dataset, bin_width)
    check_whole("lag", lag, 1, dataset.n_steps - 1)
    counts = states.counts(lag)
    return _long(states, stochastic(counts), n=counts)


def _langevin_kernel(states: States, rule: Langevin) -> np.ndarray:
    """One step of Eq. 3 from the observed opinions. A step is normal, so it needs no draws."""
    x = np.sort(thinned(states.moves.x))
    groups = np.split(x, np.searchsorted(x, states.edges[1:-1] - 1e-9 * states.grid.width))
    kernel = []
    for group, mean in zip(groups, states.x, strict=True):
        start = thinned(group, 400) if len(group) else np.array([mean])
        centre, spread = start + rule.drift_at(start), np.sqrt(2 * rule.diffusion_at(start))
        below = ndtr((states.edges[1:-1, None] - centre) / spread).mean(axis=1)
        kernel.append(np.diff(below, prepend=0, append=1))
    return np.array(kernel)


@dataclass(frozen=True, eq=False)
class Kernels:
    """The one-step kernel of the data, and of both drift variants.

    Attributes:
        kernels: P(next_x | x) by model.
        spectra: Each kernel's eigenvalues by falling modulus, with the implied timescale in steps.
        distances: Each variant's distance from the data: between kernels, as the mean W₁ in bins
            and the largest difference, and between spectra, as W₁ of the moduli after the first.
    """

    kernels: pd.DataFrame
    spectra: pd.DataFrame
    distances: pd.DataFrame


def _spectrum(kernel: np.ndarray) -> pd.DataFrame:
    values = np.linalg.eigvals(kernel)
    values = values[np.argsort(-np.abs(values), kind="stable")]
    modulus = np.abs(values)
    rate = -np.log(np.maximum(modulus, 1e-300)) * (modulus < 1 - 1e-9)
    columns = {"modulus": modulus, "real": values.real, "imaginary": values.imag}
    return pd.DataFrame(
        {"mode": range(len(values)), **columns, "timescale": ratio(np.ones_like(rate), rate)}
    )


def compare_kernels(dataset: Dataset, fit: Fit, bin_width: float | None = None) -> Kernels:
    """Fig. 5, for the measured drift (`dmodd`) and for Eq. 4 (`dmodd_eq4`)."""
    moments, states = fitted_moments(fit), States(dataset, bin_width)
    counts = states.counts(1)
    kernels = {"data": stochastic(counts)}
    kernels |= {name: _langevin_kernel(states, moments.rule(name)) for name in VARIANTS}
    spectra = {name: _spectrum(kernel) for name, kernel in kernels.items()}
    distances = [
        {
            "model": name,
            "kernel_distance": states.distance(counts, kernels[name]),
            "largest_difference": np.abs(kernels[name] - kernels["data"]).max(),
            "spectral_distance": (spectra[name].modulus - spectra["data"].modulus)[1:].abs().mean(),
        }
        for name in VARIANTS
    ]
    long = {name: _long(states, kernel) for name, kernel in kernels.items()}
    return Kernels(stacked(long, "model"), stacked(spectra, "model"), pd.DataFrame(distances))
