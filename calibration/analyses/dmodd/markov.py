"""The Chapman–Kolmogorov test: do one-step kernels, multiplied, give the kernel of a longer lag?"""

from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np
import pandas as pd

from swaysim.abm.compiling import compiled
from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.threads import thread_map
from swaysim.calibration.analyses.dmodd.kernels import States, stochastic
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.langevin import DRAWS, BinnedMoves, fit_resampling
from swaysim.calibration.fits.moves import MAX_BINS

MAX_LAG = 12
MIN_PATHS = 100
FINER = 8  # the reference has this many bins to each of the test's
REFERENCES = 4, 16  # the fewest and the most replicates of the reference
REFERENCE_WORK = 4_000_000  # simulated transitions, within those bounds
SPREADS, MARGIN = 3.0, 0.25  # a pass is within this many spreads and this share of the reference


@compiled
def _count_paths(paths: np.ndarray, size: int, links: np.ndarray, ends: np.ndarray) -> None:
    """Count the unbroken runs in users × steps of states, where `size` means unknown.

    `links[before, after]` counts steps by how many more of the run lie on each side, capped.
    `ends[lag − 1]` counts the pairs of states that lie `lag` apart within a run.
    """
    most = len(ends)
    for path in paths:
        start = 0
        for stop in range(len(path) + 1):
            if stop < len(path) and path[stop] < size:
                continue
            for t in range(start, stop - 1):
                before, after = min(t - start, most - 1), min(stop - 2 - t, most - 1)
                links[before, after, path[t], path[t + 1]] += 1
                for lag in range(after + 1):
                    ends[lag, path[t], path[t + 1 + lag]] += 1
            start = stop + 1


def markov_prediction(kernels: Iterable[np.ndarray]) -> np.ndarray:
    """P_CK: the product of the one-step kernels along a path."""
    return reduce(np.matmul, kernels)


def path_kernels(paths: np.ndarray, size: int, max_lag: int) -> tuple[np.ndarray, np.ndarray]:
    """For lags 1 and up: the counts from a path's start to its end, and the predicted kernel.

    Both come from the very same paths, so turnover cannot pass for memory. At lag 2 the paths are
    the matching triples, and the prediction is P(t → t + 1) P(t + 1 → t + 2).
    """
    links, ends = np.zeros((max_lag, max_lag, size, size)), np.zeros((max_lag, size, size))
    _count_paths(np.ascontiguousarray(paths.T), size, links, ends)
    # The kernel of the steps that have at least so many more of their run before, and after.
    kernels = stochastic(links[::-1, ::-1].cumsum(axis=0).cumsum(axis=1)[::-1, ::-1])
    products = [
        markov_prediction(kernels[place, lag - place] for place in range(lag + 1))
        for lag in range(max_lag)
    ]
    return ends, np.array(products)


def _reference(states: States, paths: np.ndarray) -> Callable[[np.random.Generator], np.ndarray]:
    """What draws paths like these from a process that is Markov by construction.

    It resamples the data's own moves in much finer bins. So it has the data's sampling noise, and
    also the memory that binning alone adds to a continuous process. The engine cannot run it,
    since it holds still a user whose observed x is 0.
    """
    dataset, grid = states.dataset, states.grid
    binned = BinnedMoves(dataset, grid.width / max(1, min(FINER, MAX_BINS // grid.size)))
    ends = fit_resampling(binned).destinations.ravel()
    next_bin, next_state = binned.grid.index(ends), states.of(ends)
    observed = [binned.grid.index(x) for x in dataset.x]
    movers = [np.flatnonzero(known) for known in states.moves.known]

    def draw(rng: np.random.Generator) -> np.ndarray:
        simulated, bins = paths.copy(), observed[0]  # each run starts where it was observed to
        for step, who in enumerate(movers, 1):
            drawn = rng.integers(DRAWS, size=len(who)) + bins[who].astype(np.intp) * DRAWS
            bins = observed[step].copy()
            bins[who], simulated[step, who] = next_bin[drawn], next_state[drawn]
        return simulated

    return draw


def chapman_kolmogorov(
    dataset: Dataset, max_lag: int = MAX_LAG, bin_width: float | None = None, seed: int = 0
) -> pd.DataFrame:
    """The distance between the observed kernel and the Markov prediction, at each lag from 2.

    `distance` is the paper's mean W₁ in bins, and `largest_difference` its entry-wise maximum.
    `reference` is the same distance for a simulated Markov process on the same users and steps.
    A lag `passes` if the distance is within `limit`: three standard deviations and a quarter
    above the reference.
    """
    check_whole("longest lag", max_lag, 2, 2 * MAX_LAG)
    states = States(dataset, bin_width)
    paths = states.paths()
    ends, predicted = path_kernels(paths, states.size, max_lag)
    counts = ends.sum(axis=(1, 2)).astype(int)
    lags = 1 + np.flatnonzero(counts[1:] >= MIN_PATHS)  # as positions: one less than the lag
    if not len(lags):
        raise Unsupported(f"The test needs {MIN_PATHS} opinions known at three steps in a row.")

    def distances(ends: np.ndarray, predicted: np.ndarray) -> list[float]:
        return [states.distance(ends[lag], predicted[lag]) for lag in lags]

    def reference(rng: np.random.Generator) -> list[float]:
        return distances(*path_kernels(draw(rng), states.size, max_lag))

    draw = _reference(states, paths)
    replicates = int(np.clip(REFERENCE_WORK // len(states.moves.x), *REFERENCES))
    references = np.array(
        list(thread_map(reference, np.random.default_rng(seed).spawn(replicates)))
    )
    distance, mean = np.array(distances(ends, predicted)), references.mean(axis=0)
    limit = (1 + MARGIN) * mean + SPREADS * references.std(axis=0, ddof=1) + 1e-9
    gaps = np.abs(stochastic(ends) - predicted) * ends.any(axis=2, keepdims=True)
    return pd.DataFrame(
        {
            "lag": lags + 1,
            "paths": counts[lags],
            "distance": distance,
            "largest_difference": gaps[lags].max(axis=(1, 2)),
            "reference": mean,
            "limit": limit,
            "passes": distance <= limit,
        }
    )
