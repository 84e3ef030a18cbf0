"""The log of whom each intervention reached."""

import numpy as np
import pandas as pd

from swaysim.abm.compiling import compiled
from swaysim.scenarios.interventions.choosing import count_members
from swaysim.scenarios.interventions.course import Course
from swaysim.scenarios.paired import Lockstep

REACH_COLUMNS = ["arm", "intervention", "replicate", "started", "humans", "bots"]


@compiled
def _add_bits(words: np.ndarray, totals: np.ndarray) -> None:
    """Add the number of replicates in which each user is in a set."""
    for user in range(len(words)):
        word, bits = words[user], 0
        while word:
            word, bits = word & (word - np.uint64(1)), bits + 1
        totals[user] += bits


class ReachLog:
    """Adds up finished batches."""

    def __init__(self) -> None:
        self._counts: list[pd.DataFrame] = []
        self._times: dict[tuple[str, str], np.ndarray] = {}

    def add(self, arms: Lockstep) -> None:
        """Note what the interventions did in a batch."""
        for arm, world in arms.worlds.items():
            for course in world.actions:
                if not isinstance(course, Course):
                    continue
                key = arm, course.intervention.name
                started = pd.array(course.started, dtype="Int64")
                started[~course.fired] = pd.NA
                replicates = world.noise.first + np.arange(world.replicates)
                reached = course.reached & world.everyone
                values = (
                    *key,
                    replicates,
                    started,
                    count_members(reached, world),
                    course.bots_reached,
                )
                self._counts.append(pd.DataFrame(dict(zip(REACH_COLUMNS, values, strict=True))))
                _add_bits(reached, self._times.setdefault(key, np.zeros(len(reached), np.int32)))

    def counts(self) -> pd.DataFrame:
        """For each intervention and replicate: when it started, and how many it reached."""
        if not self._counts:
            return pd.DataFrame(columns=REACH_COLUMNS)
        return pd.concat(self._counts, ignore_index=True)

    def users(self, ids: np.ndarray) -> pd.DataFrame:
        """For each intervention and each user whom it reached: in how many replicates."""
        tables = [
            pd.DataFrame(
                {"arm": arm, "intervention": name, "user": ids[n > 0], "replicates": n[n > 0]}
            )
            for (arm, name), n in self._times.items()
        ]
        empty = pd.DataFrame(columns=["arm", "intervention", "user", "replicates"])
        return pd.concat(tables, ignore_index=True) if tables else empty
