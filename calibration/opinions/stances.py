"""What both methods do with the anchors' stances, and what they give for a window."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.opinions.graph import Window

CAMP = 2.0  # Where each camp lies.
FOLDS = 3


class Reading(NamedTuple):
    """One window's result, for the users whom an anchor reaches.

    Attributes:
        users: Their rows among all accounts.
        x: Opinions.
        marks: What `hold_out` gave.
        y: The second coordinate, if there is one.
        again: Opinions under another seed, if one was tried.
    """

    users: np.ndarray
    x: np.ndarray
    marks: np.ndarray
    y: np.ndarray | float = np.nan
    again: np.ndarray | float = np.nan

    @classmethod
    def unknown(cls, users: np.ndarray) -> Reading:
        """The result where one camp's anchors have no ties."""
        return cls(users, np.full(len(users), np.nan), np.zeros(len(users), np.int8))


def as_stances(values: np.ndarray, name: str) -> np.ndarray:
    """An array of 1, -1 and 0 as int8."""
    values = np.asarray(values)
    if values.ndim != 1 or not ((values == 0) | (values == 1) | (values == -1)).all():
        raise SwaysimError(f"{name} must hold 1, -1 or 0 for each account.")
    return values.astype(np.int8, copy=False)


def has_both_camps(stances: np.ndarray) -> bool:
    """Whether some stance is positive and some negative."""
    return bool((stances > 0).any() and (stances < 0).any())


def hold_stances(x: np.ndarray, stances: np.ndarray) -> np.ndarray:
    """Move each anchor that was read against its stance, or as undecided, to its own camp."""
    return np.where((stances != 0) & ~(x * stances > 0), CAMP * stances, x)


def hold_out(
    window: Window, stances: np.ndarray, read: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Read each anchor as if it were an ordinary user, a third of each camp at a time.

    Args:
        window: The graph.
        stances: Each user's stance, or 0.
        read: Takes the remaining stances and the hidden users, and gives the latter's opinions.

    Returns:
        For each user: 1 for an anchor read on its own side, -1 for one that was not, and 0 for an
        anchor that the others do not reach, or a user who is no anchor.
    """
    anchors = np.flatnonzero(stances)
    anchors = anchors[np.lexsort((np.diff(window.indptr)[anchors], stances[anchors]))]
    marks = np.zeros(len(stances), np.int8)
    for fold in range(FOLDS):
        hidden, rest = anchors[fold::FOLDS], stances.copy()
        rest[hidden] = 0
        hidden = hidden[np.isin(window.component[hidden], window.component[rest != 0])]
        if hidden.size and has_both_camps(rest):
            marks[hidden] = np.where(read(rest, hidden) * stances[hidden] > 0, 1, -1)
    return marks
