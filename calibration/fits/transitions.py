"""Transitions as counts of distinct rows. Rows repeat heavily, so everything works on counts."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import once_per_dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.metrics import ratio
from swaysim.abm.threads import thread_map
from swaysim.calibration.fits.counting import add_rows, distinct_rows

NO_TIES = "No user with a transition has a tie to someone with an opinion."


@dataclass(frozen=True, eq=False)
class Members:
    """Every single transition, in order of step: its user, and its row.

    Attributes:
        user: Who made it.
        row: The number of its row.
        offsets: Where each step starts in those two.
        n_users: How many users there are.
        n_rows: How many rows there are.
    """

    user: np.ndarray
    row: np.ndarray
    offsets: np.ndarray
    n_users: int
    n_rows: int

    def at(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The users with a transition from a step, and their rows."""
        span = slice(self.offsets[step], self.offsets[step + 1])
        return self.user[span], self.row[span]


@dataclass(frozen=True, eq=False)
class Transitions:
    """The distinct (step, spin, k, u, next spin) of users who are no anchors, in order of step.

    Attributes:
        step: The step t that the row starts from.
        spin: The spin at t.
        k: The weighted degree at t.
        u: The local field at t.
        up: 1 if the spin at t + 1 is positive, else 0.
        count: How many users made this transition.
        n_steps: How many steps have a successor.
        members: Who made each of the dataset's transitions.
        number: Each row's number among all the dataset's rows, which is what `members` holds.
    """

    step: np.ndarray
    spin: np.ndarray
    k: np.ndarray
    u: np.ndarray
    up: np.ndarray
    count: np.ndarray
    n_steps: int
    members: Members
    number: np.ndarray

    @property
    def flipped(self) -> np.ndarray:
        """Whether each row is a flip."""
        return (self.spin > 0) != (self.up > 0)

    @property
    def flips(self) -> int:
        """How many transitions are flips."""
        return round(self.count @ self.flipped)

    @property
    def flip_rates(self) -> np.ndarray:
        """KI Eq. 1: the share of users who flip at each step, or NaN where there are none."""
        return ratio(self.per_step(self.flipped), self.per_step())

    @property
    def spans(self) -> np.ndarray:
        """Steps × 2: each step's first row and the one after its last."""
        offsets = np.searchsorted(self.step, np.arange(self.n_steps + 1))
        return np.column_stack([offsets[:-1], offsets[1:]])

    def where(self, mask: np.ndarray) -> Transitions:
        """Only these rows."""
        names = "step", "spin", "k", "u", "up", "count", "number"
        return replace(self, **{name: getattr(self, name)[mask] for name in names})

    def k_quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Quantiles of k over the transitions."""
        order = np.argsort(self.k)
        ranks = self.count[order].cumsum()
        return self.k[order][np.searchsorted(ranks, levels * ranks[-1])]

    def per_step(self, values: np.ndarray | float = 1.0) -> np.ndarray:
        """The sum of a value of each row over each step's transitions."""
        return np.bincount(self.step, self.count * values, self.n_steps)

    def per_user(self, values: np.ndarray) -> np.ndarray:
        """The sum of a value (or several) of each row over each user's transitions."""
        members = self.members
        padded = np.zeros((members.n_rows, values[:1].size))
        sums = np.zeros((members.n_users, values[:1].size))
        padded[self.number] = values.reshape(len(values), -1)
        add_rows(members.user, members.row, padded, sums)
        return sums.reshape(-1, *values.shape[1:])

    def counts_by(self, group: np.ndarray, groups: int) -> np.ndarray:
        """Groups × rows: how many users of each group made each transition."""
        counts = np.zeros((self.members.n_rows, groups))
        add_rows(self.members.row, self.members.user, np.eye(groups)[group], counts)
        return counts[self.number].T.copy()


@once_per_dataset
def transitions(dataset: Dataset) -> Transitions:
    """Every case of a user, anchors excepted, with an opinion at a step and at the next."""
    spins, steps, free = dataset.spins, range(dataset.n_steps - 1), dataset.anchors == 0

    def moving(step: int) -> np.ndarray:
        return (spins[step] * spins[step + 1] != 0) & free

    offsets = np.cumsum([0, *(np.count_nonzero(moving(step)) for step in steps)])
    if not offsets[-1]:
        raise Unsupported("No user, anchors aside, has an opinion at two steps in a row.")
    user, row = np.empty((2, offsets[-1]), np.uint32)
    spans = [slice(*pair) for pair in pairwise(offsets)]

    def count(step: int) -> np.ndarray:
        users, graph = user[spans[step]], dataset.network.arrays(step)
        users[:] = np.flatnonzero(moving(step))
        return distinct_rows(*graph, spins[step], spins[step + 1], users, row[spans[step]])

    parts = list(thread_map(count, steps))
    sizes = [len(part) for part in parts]
    for span, first in zip(spans, accumulate(sizes, initial=0), strict=False):
        row[span] += first
    spin, k, u, up, counts = np.concatenate(parts).T.copy()
    members = Members(user, row, offsets, dataset.n_users, len(k))
    step, number = np.repeat(np.array(steps), sizes), np.arange(len(k))
    return Transitions(step, spin, k, u, up, counts, len(steps), members, number)


@once_per_dataset
def fitted_transitions(dataset: Dataset) -> Transitions:
    """The rows that fits use: those with k > 0, or all of them where nobody has a tie."""
    rows = transitions(dataset)
    return rows.where(rows.k > 0) if rows.k.any() else rows


def tied_transitions(dataset: Dataset) -> Transitions:
    """The rows with k > 0."""
    rows = fitted_transitions(dataset)
    if not rows.k.any():
        raise Unsupported(NO_TIES)
    return rows
