"""What is drawn of a dataset: positions, hubs, ties, bins of x, the potential and the record."""

from functools import cached_property
from threading import Lock, Thread
from typing import NamedTuple

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.metrics import ratio
from swaysim.calibration.analyses.dmodd.potential import effective_potential
from swaysim.calibration.fits.fit import Fit, fit_rules
from swaysim.scenarios.interventions.centrality import score
from swaysim.scenarios.live.layout import layout, sampled_steps
from swaysim.scenarios.live.snapshot import Snapshot

MAX_POINTS = 12_000  # with more accounts than this at any step, the network is drawn as a density
MAX_TIES = 40_000  # entries of a step's matrix
HUBS = 60
BINS = 48
SAMPLE = 200_000  # opinions that set the range of the bins
SHADES = 4  # an account's code is its spin times its shade, from 1 for x near 0
REMOVED, UNCHANGED = 100, 101  # the other codes, besides 0 for the absent


class Picture(NamedTuple):
    """The network at a step.

    Attributes:
        codes: How each user is drawn.
        hubs: Rows, highest degree first.
        degrees: The hubs' weighted degrees.
        ties: Pairs of rows, or none if there are too many to draw.
        bots: Each bot's position, its spin, and whether it is still there.
        counts: How many accounts there are of each kind.
    """

    codes: np.ndarray
    hubs: np.ndarray
    degrees: np.ndarray
    ties: np.ndarray
    bots: np.ndarray
    counts: dict[str, int]


class Scene:
    """All that no change to the scenario alters, so tabs can share it. Parts are made on first use.

    Args:
        dataset: The data.
        fit: A fit that may hold this data's drift and diffusion already.
    """

    def __init__(self, dataset: Dataset, fit: Fit | None = None) -> None:
        self.dataset, self._fit = dataset, fit
        crowds = [np.count_nonzero(spins) for spins in dataset.spins]
        self.crowd = int(max(crowds))
        self.dense = self.crowd > MAX_POINTS
        some = np.s_[:, :: 1 + sum(crowds) // SAMPLE]
        x = dataset.x[some][dataset.spins[some] != 0]
        sizes = np.abs(x).clip(1e-30) if len(x) else 1  # the engine holds none smaller
        self.typical, widest = map(float, np.quantile(sizes, [0.5, 0.999]))
        self.edges = np.linspace(-1, 1, BINS + 1) * 1.15 * widest
        self._ranked: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._workers: dict[str, Thread] = {}
        self._starting = Lock()

    def make(self, part: str, seconds: float | None = None) -> bool:
        """Have a slow part made on a thread, wait for so long at most, and say if it is done."""
        new = Thread(target=getattr, args=(self, part), daemon=True)  # Ctrl-C does not wait for it
        with self._starting:
            if (worker := self._workers.setdefault(part, new)) is new:
                worker.start()
        worker.join(seconds)
        return not worker.is_alive()

    @cached_property
    def positions(self) -> np.ndarray:
        """Users × 2, from 0 to 1."""
        return layout(self.dataset)

    @cached_property
    def observed(self) -> dict[str, np.ndarray]:
        """The data's magnetization, and its flip rate since the step before, by step."""
        dataset = self.dataset
        flips, seen = np.transpose([dataset.flips(step) for step in range(dataset.n_steps)])
        return {"magnetization": dataset.magnetization, "flip_rate": ratio(flips, seen)}

    @cached_property
    def potential(self) -> pd.DataFrame | str:
        """The data's effective potential V(x), or the reason why it has none."""
        fit = self._fit
        try:
            if not (fit and "dmodd" in fit.models and fit.dataset_hash == self.dataset.hash):
                fit = fit_rules(self.dataset, ["dmodd"])
            return effective_potential(fit)
        except Unsupported as reason:
            return str(reason)

    def degree(self, step: int) -> np.ndarray:
        """Each user's weighted degree, as `hub_removal` ranks them."""
        return score(self.dataset, self.dataset.data_step(step), "degree")

    def _hubs(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        if step not in self._ranked:
            rows = self.dataset.active(step)
            degrees, count = self.degree(step)[rows], min(HUBS, len(rows) // 8)
            top = np.argpartition(-degrees, count)[:count] if count else rows[:0]
            top = top[np.argsort(-degrees[top])]
            top = top[degrees[top] > degrees.sum() / max(len(rows), 1)]  # a lattice has no hubs
            self._ranked[step] = rows[top], degrees[top]
        return self._ranked[step]

    @cached_property
    def top_degree(self) -> float:
        """The highest degree over time, so that a hub's size means the same throughout."""
        steps = sampled_steps(self.dataset)
        return max(float(self._hubs(step)[1].max(initial=0)) for step in steps)

    def _ties(self, step: int, shown: np.ndarray) -> np.ndarray:
        indptr, targets, _ = self.dataset.network.arrays(step)
        if self.dense or len(targets) > MAX_TIES:
            return np.zeros((0, 2), int)
        sources = np.repeat(np.arange(self.dataset.n_users), np.diff(indptr))
        kept = shown[sources] & shown[targets] & (self.dataset.directed | (sources < targets))
        return np.column_stack([sources[kept], targets[kept]])

    def picture(self, step: int, state: Snapshot, against: Snapshot | None = None) -> Picture:
        """A state's network. With `against`, only users whose spin differs there are coloured."""
        step, spin = self.dataset.data_step(step), state.spin
        shade = np.ceil(np.minimum(state.size / self.typical, 1) * SHADES).clip(1).astype(np.int8)
        shade *= spin
        if against is not None:
            shade = np.where(spin == -against.spin, SHADES * spin, np.int8(UNCHANGED))
        shade[spin == 0] = REMOVED
        codes = np.zeros(self.dataset.n_users, np.int8)
        codes[self.dataset.active(step)] = shade
        counts = {
            "negative": np.count_nonzero(shade < 0),
            "positive": np.count_nonzero((shade > 0) & (shade <= SHADES)),
            "unchanged": np.count_nonzero(shade == UNCHANGED),
            "removed": np.count_nonzero(spin == 0),
            "bots": state.reach[:, 2].sum(),
        }
        bots = state.bots if len(spin) else state.bots[:0]  # they pause on an empty step
        apart = np.random.default_rng(0).normal(0, 0.012, (len(bots), 2))
        places = (self.positions[bots["near"]].mean(axis=1) + apart).clip(0, 1)
        return Picture(
            codes,
            *self._hubs(step),
            self._ties(step, (codes != 0) & (codes != REMOVED)),
            np.column_stack([places, bots["spin"], bots["alive"]]),
            {kind: int(count) for kind, count in counts.items()},
        )

    def histogram(self, state: Snapshot) -> np.ndarray:
        """The share of accounts in each bin of x. The outer bins also take those beyond them."""
        bins = np.floor(state.x / (self.edges[1] - self.edges[0])).clip(-BINS // 2, BINS // 2 - 1)
        return np.bincount(bins.astype(int) + BINS // 2, minlength=BINS) / max(len(bins), 1)
