"""Deterministic spreading of the anchors' stances over one window's graph."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from swaysim.calibration.opinions.beliefs import TICKS, first_guess, settle
from swaysim.calibration.opinions.graph import Window, anchored_part
from swaysim.calibration.opinions.stances import (
    CAMP,
    Reading,
    as_stances,
    has_both_camps,
    hold_out,
    hold_stances,
)

_NEIGHBOURS = 0.15  # How much the neighbours' leaning adds to a user's own.
_STRAYED = 0.35  # Beliefs have strayed if the anchors span less than this share of their split.
_TOGETHER = 0.8  # With this share of the anchors, one side of such a split holds the debate.
_DIFFUSION_STEPS, _DAMPING = 30, 0.95
_UNDECIDED = 1e-3  # A leaning this small is zero, to the precision at which the sweeps stop.


def propagate(graph: csr_array, anchors: np.ndarray) -> np.ndarray:
    """Read one window's opinions. It draws nothing, and several threads may call it at once.

    Args:
        graph: Symmetric tie weights among all accounts.
        anchors: Each account's stance, ±1, or 0 for an account that is no anchor.

    Returns:
        Each account's x. It is NaN without a path to an anchor or with evenly split evidence, and
        for everyone if one camp's anchors have no ties. An anchor's x has its stance's sign.
    """
    anchors = as_stances(anchors, "anchors")
    window = anchored_part(graph, anchors)
    stances = anchors[window.users]
    x = np.full(len(anchors), np.nan)
    if has_both_camps(stances):
        x[window.users] = Spreader(window).opinions(stances)
    return x


def read_window(graph: csr_array, anchors: np.ndarray) -> Reading:
    """One window's opinions, as `propagate` gives them, and its held-out marks."""
    window = anchored_part(graph, anchors)
    stances = anchors[window.users]
    if not has_both_camps(stances):
        return Reading.unknown(window.users)
    spreader = Spreader(window)
    marks = hold_out(window, stances, lambda rest, hidden: spreader.lean(rest)[hidden])
    return Reading(window.users, spreader.opinions(stances), marks)


class Spreader:
    """A window made ready for spreading stances over it, from one set of anchors or several."""

    def __init__(self, window: Window) -> None:
        self.window, self.levels = window, _levels(window)
        self.sum_around = partial(window.sum_around, self.levels / TICKS)
        self.degree = self.sum_around(np.ones(len(window.users)))
        self.pull = np.sqrt(self.degree)
        self.pull_around = self.sum_around(self.pull)

    def lean(self, stances: np.ndarray, narrow: bool = True) -> np.ndarray:
        """How one-sided each user's ties are, from about -1 to 1. Ties can outvote an anchor.

        Beliefs can settle on a stronger split than the camps', such as between the debate and an
        unrelated community, or one account's crowd of fans. If the anchors then lie on one side,
        and `narrow` allows it, that side is read by itself.
        """
        window, levels = self.window, self.levels
        source = _balanced_source(window, stances, self.pull)
        ties = window.indptr, window.indices, window.reverse, levels
        guess = (1 + self._guess(source)) / 2
        lean = settle(ties, int(levels.max()), self.degree, stances.astype(np.int8), guess)
        only = window.only_stance(stances)
        lean = np.where(only, only, lean)
        if self._strayed(lean, stances):
            found = self._read_anchors_side(lean, stances) if narrow else None
            lean = np.where(only, only, self._diffuse(stances) if found is None else found)
        # A user with one tie to each camp goes with the better connected neighbour. That stays the
        # same from week to week, where the sign of the model's own near-zero evidence does not.
        return lean + _NEIGHBOURS * self.sum_around(self.pull * lean) / self.pull_around

    def _guess(self, source: np.ndarray) -> np.ndarray:
        """Each user's side, when `source` spreads outward."""
        ties = self.window.indptr, self.window.indices, self.levels
        return np.sign(first_guess(*ties, self.degree, source))

    def _around(self, values: np.ndarray) -> np.ndarray:
        """The mean over each user's neighbours."""
        return self.sum_around(values) / self.degree

    def _strayed(self, lean: np.ndarray, stances: np.ndarray) -> bool:
        """Whether the anchors span little of the split, or one camp's are outvoted as a whole."""
        around = self._around(lean)
        split = _gap(around, lean)
        outvoted = lean[stances > 0].sum() < 0 or lean[stances < 0].sum() > 0
        return bool(outvoted or (split > 0 and _gap(around, stances) < _STRAYED * split))

    def _read_anchors_side(self, lean: np.ndarray, stances: np.ndarray) -> np.ndarray | None:
        """Leanings from the side that holds the anchors, if one does. The rest follow from it."""
        side = np.sign(self._around(lean)[stances != 0]).mean()
        if (1 + abs(side)) / 2 < _TOGETHER:
            return None
        users = np.flatnonzero(lean * side > 0)
        part = anchored_part(self.window.matrix()[users][:, users], stances[users])
        users = users[part.users]
        if not has_both_camps(stances[users]):
            return None
        inside, sides = Spreader(part).lean(stances[users], narrow=False), stances.astype(float)
        sides[users] = np.sign(inside)
        lean = self._around(self._guess(sides * self.degree))
        lean[users] = inside
        return lean

    def _diffuse(self, stances: np.ndarray) -> np.ndarray:
        """Leanings by a linear spread, which is less sharp, but cannot stray from the anchors."""
        # Anchors count equally, or a giant one would spend its whole camp's share on its fans.
        source = _balanced_source(self.window, stances, np.ones(len(stances)))
        score = np.zeros(len(source))
        for _ in range(_DIFFUSION_STEPS):
            score = (source + _DAMPING * self.sum_around(score)) / self.degree
        return self._around(np.sign(score))

    def opinions(self, stances: np.ndarray) -> np.ndarray:
        """x: the leanings, scaled so that each camp's median lies at ±2."""
        lean = self.lean(stances)
        x = np.full(len(lean), np.nan)
        for side in (1, -1):
            camp = np.flatnonzero(side * lean > _UNDECIDED)
            if camp.size:
                x[camp] = CAMP * lean[camp] / abs(np.median(lean[camp]))
        return hold_stances(x, stances)


def _gap(values: np.ndarray, sides: np.ndarray) -> float:
    """The mean value on the positive side less that on the negative. An empty side counts 0."""
    up, down = (
        (values * side).sum() / max(np.count_nonzero(side), 1) for side in (sides > 0, sides < 0)
    )
    return up - down


def _levels(window: Window) -> np.ndarray:
    """Weights in ticks, scaled so that one unit is about one independent piece of evidence.

    The tenth retweet of the same account says less than the first, so large weights are damped.
    The unit is then the weights' variance over their mean, which is 1 for Poisson counts.
    """
    logs = np.log(window.weights)
    damped = np.log1p(np.exp(np.minimum(logs - logs.mean(), 100)) / 1.5)
    degree = window.sum_around(damped, np.ones(len(window.users)))
    total = degree.sum()
    # Sums, not dot products, whose rounding would depend on the BLAS library's threads.
    by_chance = (degree * window.sum_around(damped, degree)).sum() / total
    dispersion = (np.square(damped).sum() - by_chance) / total
    unit = 0.85 * max(dispersion, total / len(damped) / 30)
    return np.clip(damped * (TICKS / unit) + 0.5, TICKS / 2, 128 * TICKS).astype(np.int16)


def _balanced_source(window: Window, stances: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """What each anchor spreads. In a component, both camps' anchors spread the same in all."""
    source = np.zeros(len(stances))
    for stance in (1, -1):
        own = np.flatnonzero(stances == stance)
        component = window.component[own]
        source[own] = stance * pull[own] / np.bincount(component, pull[own])[component]
    return source
