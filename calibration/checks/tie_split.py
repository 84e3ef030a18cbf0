"""The tie split: read each half of the ties by itself. Noise moves one half, change moves both."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from swaysim.abm.compiling import compiled
from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.calibration.checks.halves import MAX_SPLITS, read_halves
from swaysim.calibration.checks.lags import (
    MAX_SHARE,
    MIN_LAGS,
    curve_lags,
    free_spins,
    lasting_rate,
    overlap,
    slope_lags,
    slope_weights,
)
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.uncertainty import Z

SPLIT_ROWS = 1_000_000  # rows of counts that the default splits read in all
PAIRS, MOVES, AGREEMENT, SEEN = range(4)  # what is summed over a user's pairs of steps


@compiled
def _add_pairs(a: np.ndarray, b: np.ndarray, spins: np.ndarray, sums: np.ndarray) -> None:
    """Add each user's pairs of covered steps to `sums`. The readings are users × steps."""
    steps = np.empty(a.shape[1], np.int64)
    for user in range(len(a)):
        count = 0
        for now in range(len(steps)):
            if not a[user, now]:
                continue
            for earlier in range(count - 1, -1, -1):
                then = steps[earlier]
                lag = now - then - 1
                if lag >= sums.shape[1]:
                    break
                moves = (a[user, now] - a[user, then]) * (b[user, now] - b[user, then])
                agreement = a[user, now] * b[user, now] + a[user, then] * b[user, then]
                sums[user, lag, PAIRS] += 1
                sums[user, lag, MOVES] += moves // 4
                sums[user, lag, AGREEMENT] += agreement // 2
                sums[user, lag, SEEN] += spins[user, now] != spins[user, then]
            steps[count] = now
            count += 1


def _read_steps(dataset: Dataset, stride: int) -> list[int]:
    """The windows a stride apart, and a few that follow them, for the flip rate at lag 1."""
    return [t for t in range(dataset.n_steps) if t % stride == 0 or t % (4 * stride) == 1]


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error, clustered by user."""

    value: float
    error: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        return self.value - Z * self.error, self.value + Z * self.error


@dataclass(frozen=True, eq=False, repr=False)
class TieSplit:
    """Two independent readings of the users who retweet in both halves, over several splits.

    Attributes:
        dataset: The data.
        users: The rows of the covered users: those read by both halves in some split and step.
        halves: Their spins, splits × 2 × steps × covered users, and 0 where not covered.
        stride: How far apart the windows are that the slope rests on.
    """

    dataset: Dataset
    users: np.ndarray
    halves: np.ndarray
    stride: int = 1

    def __repr__(self) -> str:
        return f"<Tie split: {len(self.halves)} splits cover {len(self.users):,} users>"

    def sums(self, spins: np.ndarray) -> np.ndarray:
        """Covered users × lags × 4: pairs, Δs_A Δs_B / 4, s_A s_B, and changes in `spins`."""
        sums = np.zeros((len(self.users), len(curve_lags(self.dataset.timeline)), 4), np.int32)
        own = np.ascontiguousarray(spins.T[self.users])
        for a, b in self.halves:
            _add_pairs(a.T.copy(), b.T.copy(), own, sums)
        return sums

    @cached_property
    def _sums(self) -> np.ndarray:
        return self.sums(self.dataset.spins)

    @cached_property
    def _totals(self) -> np.ndarray:
        return self._sums.sum(axis=0, dtype=float).T

    @cached_property
    def lags(self) -> np.ndarray:
        """The slope's lags, if the halves agree more often than not at each of them."""
        lags = slope_lags(self.dataset.timeline)
        lags = lags[lags % self.stride == 0]
        return lags if (self._totals[AGREEMENT, lags - 1] > 0).all() else lags[:0]

    @property
    def followed(self) -> int:
        """How many users are covered at two steps that are one of the slope's lags apart."""
        return int(self._sums[:, self.lags - 1, PAIRS].any(axis=1).sum())

    @property
    def agreement(self) -> float:
        """ρ = E[s_A s_B]."""
        product = self.halves[:, 0] * self.halves[:, 1]
        return float(product.sum() / max(np.count_nonzero(product), 1))

    @property
    def covered(self) -> float:
        """The share of the dataset's opinions, anchors aside, that some split covers."""
        covered = self.halves[:, 0].any(axis=0)
        read = free_spins(self.dataset)[_read_steps(self.dataset, self.stride)]
        return int(covered.sum()) / max(int(np.count_nonzero(read)), 1)

    @property
    def observed_flip_rate(self) -> float | None:
        """The dataset's own flip rate among the covered."""
        pairs, _, _, flips = self._totals[:, :1].sum(axis=1)
        return float(flips / pairs) if pairs else None

    def _share(self, lags: np.ndarray) -> np.ndarray:
        """p = E[Δs_A Δs_B] / 4ρ, the share of users who really changed."""
        return self._totals[MOVES, lags - 1] / self._totals[AGREEMENT, lags - 1]

    def _error(self, lags: np.ndarray, gradient: np.ndarray) -> float:
        """The delta method for a function of p at these lags, with this gradient."""
        scale = gradient / self._totals[AGREEMENT, lags - 1]
        sums = self._sums[:, lags - 1]
        scores = (sums[..., MOVES] - self._share(lags) * sums[..., AGREEMENT]) @ scale
        # One more typical user who changed for good, so that seeing none does not mean certainty.
        pairs = self._totals[PAIRS, lags - 1] / np.count_nonzero(sums[..., PAIRS], axis=0)
        unseen = np.minimum(pairs * lags / lags[-1], len(self.halves) * lags) @ scale
        return float(np.sqrt(scores @ scores + unseen**2))

    def level(self, lags: np.ndarray) -> Estimate:
        """The mean of p over some lags."""
        weights = np.full(len(lags), 1 / len(lags))
        return Estimate(float(self._share(lags).mean()), self._error(lags, weights))

    @property
    def lasting_rate(self) -> Estimate:
        """The slope of −ln(1 − 2p) / 2: the share of users who change for good in a step."""
        share = self._share(self.lags)
        gradient = slope_weights(self.lags) / (1 - 2 * np.minimum(share, MAX_SHARE))
        return Estimate(lasting_rate(self.lags, share), self._error(self.lags, gradient))

    @cached_property
    def curve(self) -> pd.DataFrame:
        """By `lag`: the share `seen` to change, the share that `really` did, `low`, `high`, `n`."""
        pairs, _, agreement, seen = self._totals
        rows = []
        for lag in np.flatnonzero(agreement > 0):
            real, n = self.level(np.array([lag + 1])), round(pairs[lag] / len(self.halves))
            rows.append((lag + 1, seen[lag] / pairs[lag], real.value, *real.interval, n))
        return pd.DataFrame(rows, columns=["lag", "seen", "really", "low", "high", "n"])


def tie_split(dataset: Dataset, splits: int | None = None) -> TieSplit:
    """Hash each pair of accounts to half A or B, and read both halves by `propagation`.

    Args:
        dataset: A dataset that was read from a log.
        splits: How many independent splits to average over. By default up to 8, and fewer
            on a larger log. A very large one gets one split, and is mostly read in windows that
            do not overlap, which hold all of its ties.
    """
    if dataset.retweets is None:
        raise Unsupported("The tie split needs a dataset that was read from a log.")
    rows, stride = len(dataset.retweets.source), 1
    if splits is None:
        splits, apart = min(SPLIT_ROWS // (rows + 1) + 1, 8), overlap(dataset.timeline)
        enough = np.count_nonzero(slope_lags(dataset.timeline) % apart == 0) >= MIN_LAGS
        stride = apart if rows > SPLIT_ROWS and enough else 1
    check_whole("number of splits", splits, 1, MAX_SPLITS)
    halves = read_halves(dataset, dataset.retweets, splits, _read_steps(dataset, stride))
    users = np.flatnonzero(halves[:, 0].any(axis=(0, 1)))
    return TieSplit(dataset, users, halves.take(users, axis=-1), stride)
