"""Transitions as counts of distinct rows. Rows repeat heavily, so everything works on counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.threads import thread_map
from swaysim.calibration.fits.results import Unsupported

Value = TypeVar("Value")


def once_per_dataset(compute: Callable[[Dataset], Value]) -> Callable[[Dataset], Value]:
    """Keep a result for as long as its dataset lives, since many analyses start from it."""
    results: WeakKeyDictionary[Dataset, Value] = WeakKeyDictionary()

    @wraps(compute)
    def cached(dataset: Dataset) -> Value:
        if dataset not in results:
            results[dataset] = compute(dataset)
        return results[dataset]

    return cached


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
        members: Users × all the dataset's rows: 1 where a user made that transition.
        columns: Each row's column in `members`.
    """

    step: np.ndarray
    spin: np.ndarray
    k: np.ndarray
    u: np.ndarray
    up: np.ndarray
    count: np.ndarray
    n_steps: int
    members: coo_array
    columns: np.ndarray

    @property
    def flipped(self) -> np.ndarray:
        """Whether each row is a flip."""
        return (self.spin > 0) != (self.up > 0)

    @property
    def spans(self) -> np.ndarray:
        """Steps × 2: each step's first row and the one after its last."""
        offsets = np.searchsorted(self.step, np.arange(self.n_steps + 1))
        return np.column_stack([offsets[:-1], offsets[1:]])

    def where(self, mask: np.ndarray) -> "Transitions":
        """Only these rows."""
        names = "step", "spin", "k", "u", "up", "count", "columns"
        return replace(self, **{name: getattr(self, name)[mask] for name in names})

    def fitted(self) -> "Transitions":
        """The rows that fits use: those with k > 0, or all of them where nobody has a tie."""
        return self.where(self.k > 0) if self.k.any() else self

    def of_step(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The users with a transition from a step, and their rows. Call it on all the rows."""
        start, stop = (
            int(self.count[:row].sum()) for row in np.searchsorted(self.step, [step, step + 1])
        )
        users, rows = self.members.coords
        return users[start:stop], rows[start:stop]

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
        padded = np.zeros((self.members.shape[1], *values.shape[1:]))
        padded[self.columns] = values
        return (self.members @ padded).reshape(-1, *values.shape[1:])

    def counts_by(self, group: np.ndarray, groups: int) -> np.ndarray:
        """Groups × rows: how many users of each group made each transition."""
        users, rows = self.members.coords
        width = self.members.shape[1]
        counts = np.bincount(group[users] * width + rows, minlength=groups * width)
        return counts.reshape(groups, width)[:, self.columns].astype(float)


def movers(dataset: Dataset, step: int) -> np.ndarray:
    """The users who are no anchors, and have an opinion at this step and the next."""
    return np.flatnonzero(
        (dataset.spins[step] * dataset.spins[step + 1] != 0) & ~dataset.anchors.astype(bool)
    )


def _distinct_rows(dataset: Dataset, step: int) -> tuple[np.ndarray, ...]:
    users = movers(dataset, step)
    k, u = dataset.field(step)
    field_code, fields = pd.factorize(k[users] + 1j * u[users])
    now, after = dataset.spins[step][users] > 0, dataset.spins[step + 1][users] > 0
    code = 4 * field_code + (2 * now.view(np.int8) + after)
    count = np.bincount(code)
    seen = np.flatnonzero(count)
    row = (np.cumsum(count > 0, dtype=np.int32) - 1)[code]
    return users.astype(np.int32), row, fields[seen // 4], seen % 4, count[seen]


@once_per_dataset
def transitions(dataset: Dataset) -> Transitions:
    """Every case of a user, anchors excepted, with an opinion at a step and at the next."""
    steps = range(dataset.n_steps - 1)
    parts = list(thread_map(lambda step: _distinct_rows(dataset, step), steps))
    sizes = [len(part[-1]) for part in parts]
    if not sum(sizes):
        raise Unsupported("No user, anchors aside, has an opinion at two steps in a row.")
    for part, first in zip(parts, np.cumsum([0, *sizes]).tolist(), strict=False):
        part[1][:] += first
    user, row, field, spins, count = map(np.concatenate, zip(*parts, strict=True))
    return Transitions(
        step=np.repeat(np.array(steps), sizes),
        spin=np.where(spins >= 2, 1.0, -1.0),
        k=field.real.copy(),
        u=field.imag.copy(),
        up=(spins % 2).astype(float),
        count=count.astype(float),
        n_steps=len(steps),
        members=coo_array((np.ones(len(row)), (user, row)), (dataset.n_users, len(count))),
        columns=np.arange(len(count)),
    )
