"""Users, their opinions and their network, step by step."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from xxhash import xxh3_128

from swaysim.abm.data.memo import once_per_dataset
from swaysim.abm.data.network import Network, Retweets
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location
from swaysim.abm.limits import MAX_OPINION, check_size
from swaysim.abm.metrics import mean_spin
lazy from swaysim.abm.data.storage import save_dataset


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """An immutable temporal network with opinions.

    Attributes:
        users: Ids as text (an object array). A user's position here is its row everywhere.
        x: Opinions, steps × users, float64. NaN where unknown; 0 takes no side.
        network: The graph of each step.
        timeline: When each step starts and ends.
        anchors: Each user's fixed stance, ±1, or 0 for a user who is no anchor (int8).
        y: A second coordinate shaped like `x`, where the readout gives one.
        handles: Display names beside `users`, empty text where there is none.
        retweets: The directed counts behind a dataset that was read from a log.
        directed: Whether a retweeter listens to the author only, and not the other way too.
        synthetic: Whether the data was generated. Every report then says so.
        warnings: Sentences that `info` and every report show first.
        provenance: How it was made, as JSON values. `source` is `log`, `panel`, `synth` or `graph`.
    """

    users: np.ndarray
    x: np.ndarray
    network: Network
    timeline: Timeline
    anchors: np.ndarray
    y: np.ndarray | None = None
    handles: np.ndarray | None = None
    retweets: Retweets | None = None
    directed: bool = False
    synthetic: bool = False
    warnings: tuple[str, ...] = ()
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        steps, users = len(self.timeline), len(self.users)
        check_size(users, steps)
        if not steps or not users:
            raise SwaysimError("A dataset needs at least one user and one step.")
        shapes = self.x.shape, self.network.indptr.shape, self.anchors.shape
        if shapes != ((steps, users), (steps, users + 1), (users,)):
            raise SwaysimError(f"x, network and anchors must cover {steps} steps of {users} users.")
        if max(np.fmax.reduce(self.x, None), -np.fmin.reduce(self.x, None)) > MAX_OPINION:
            raise SwaysimError(f"Opinions must be finite, and within ±{MAX_OPINION:g}.")
        for name, dtype in (("x", np.float64), ("anchors", np.int8)):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype))
        for array in (self.users, self.x, self.anchors, *vars(self.network).values()):
            _read_only(array)

    def __deepcopy__(self, _: object) -> Dataset:
        return self

    def __repr__(self) -> str:
        kind = "Synthetic dataset" if self.synthetic else "Dataset"
        return f"<{kind}: {self.n_users:,} users, {self.n_steps} steps>"

    @property
    def n_users(self) -> int:
        """How many users there are over all steps."""
        return len(self.users)

    @property
    def n_steps(self) -> int:
        """How many steps there are."""
        return len(self.timeline)

    def data_step(self, step: int) -> int:
        """The step whose network and population hold at a step."""
        return step if step < self.n_steps else self.held_step

    @cached_property
    def held_step(self) -> int:
        """What holds past the end: the last step that has ties, since they can end sooner."""
        tied = np.flatnonzero(np.diff(self.network.offsets))
        return int(tied[-1]) if len(tied) else self.n_steps - 1

    @cached_property
    def spins(self) -> np.ndarray:
        """sign(x) as int8, steps × users. 0 where a user has no opinion."""
        return _read_only((self.x > 0).view(np.int8) - (self.x < 0).view(np.int8))

    @cached_property
    def magnetization(self) -> np.ndarray:
        """The observed mean spin at each step, and NaN where nobody has an opinion."""
        return _read_only(mean_spin(self.spins))

    @cached_property
    def frozen_magnetization(self) -> np.ndarray:
        """The same if everybody kept their first spin, so that only turnover moves it."""
        first = np.sign(self.starting_x()).astype(np.int8)
        return _read_only(mean_spin(first * np.abs(self.spins)))

    def flips(self, step: int) -> tuple[int, int]:
        """How many non-anchors changed spin since the step before, and how many had one at both."""
        if not step:
            return 0, 0
        agree = self.spins[step - 1] * self.spins[step] * (self.anchors == 0)
        return int(np.count_nonzero(agree < 0)), int(np.count_nonzero(agree))

    @once_per_dataset
    def active(self, step: int) -> np.ndarray:
        """The rows of the users who have an opinion at a step."""
        return _read_only(np.flatnonzero(self.spins[step] != 0).astype(np.uint32))

    @cached_property
    def first_seen(self) -> np.ndarray:
        """The step at which each user first has an opinion, or `n_steps` if they never do."""
        unseen, steps = np.ones(self.n_users, bool), np.zeros(self.n_users, np.int16)
        for spins in self.spins:
            unseen &= spins == 0
            steps += unseen
        return _read_only(steps)

    @cached_property
    def _first_x(self) -> np.ndarray:
        steps = np.minimum(self.first_seen, self.n_steps - 1)
        return np.nan_to_num(self.x[steps, np.arange(self.n_users)])

    def starting_x(self, step: int = 0) -> np.ndarray:
        """What a replay from this step starts with: each user's latest x, or else their first.

        Anchors take their stance's side.
        """
        x = self._first_x
        for earlier in range(1, min(step + 1, self.n_steps)):
            x = np.where(self.spins[earlier], self.x[earlier], x)
        return np.where(self.anchors, np.abs(x) * self.anchors, x)

    def field(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's observed k (Eq. 8) and u (Eq. 2) over neighbours with an opinion.

        u is 0 where k is.
        """
        graph, spins = self.network[step], self.spins[step].astype(float)
        k = graph @ np.abs(spins)
        return k, np.divide(graph @ spins, k, out=np.zeros_like(k), where=k > 0)

    @cached_property
    def hash(self) -> str:
        """Identifies the content: users, opinions, network, anchors and times."""
        digest = xxh3_128("\0".join(self.users).encode())
        digest.update(" ".join(map(self.timeline.label, range(self.n_steps))).encode())
        # NaN has many bit patterns, so unknown opinions are hashed as infinity.
        for step in self.x:
            digest.update(np.fmin(step, np.inf).data)
        for array in (self.anchors, *vars(self.network).values()):
            digest.update(array.data)
        return digest.hexdigest()

    def save(self, out: Location) -> None:
        """Write a dataset folder, which `load_dataset` opens."""
        save_dataset(self, out)
