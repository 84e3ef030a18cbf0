"""One replicate at one step, as much of it as a picture needs."""

from typing import NamedTuple

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.engine.world import World
from swaysim.scenarios.interventions.bots import Bots
from swaysim.scenarios.interventions.course import Course

MAX_BOTS = 400  # of one influx that are drawn
BOT_LINKS = 3  # a bot is drawn among this many of its targets
BOT = np.dtype([("near", "i4", BOT_LINKS), ("spin", "i1"), ("alive", "?")])
_FIRST = np.uint64(1)


class Snapshot(NamedTuple):
    """The users whom the data has at a step, in the order of `dataset.active`, and the bots.

    Attributes:
        spin: ±1, or 0 for a removed account.
        size: |x|. It is apart from the spin because most rules never change it.
        bots: A `BOT` for each one that is drawn.
        reach: For each intervention that has begun: the humans and bots reached, and bots alive.
    """

    spin: np.ndarray
    size: np.ndarray
    bots: np.ndarray = np.zeros(0, BOT)
    reach: np.ndarray = np.zeros((0, 3), int)

    @classmethod
    def of(cls, world: World) -> Snapshot:
        """A world's first replicate."""
        rows = world.active
        up, present = (words.astype(np.int8).take(rows) & 1 for words in (world.up, world.present))
        courses = [a for a in world.actions if isinstance(a, Course) and a.start <= world.step]
        bots = [_drawn(course) for course in courses if isinstance(course, Bots)]
        reach = [
            (
                _count(each.reached),
                each.bots_reached[0],
                isinstance(each, Bots) and _count(each.alive),
            )
            for each in courses
        ]
        return cls(
            (2 * up - 1) * present,
            world.size[:, 0].take(rows),
            np.concatenate([np.zeros(0, BOT), *bots]),
            np.array(reach, int).reshape(-1, 3),
        )

    @classmethod
    def observed(cls, dataset: Dataset, step: int) -> Snapshot:
        """What the data holds."""
        rows = dataset.active(step)
        return cls(dataset.spins[step, rows], np.abs(dataset.x[step, rows]))

    @property
    def x(self) -> np.ndarray:
        """The opinions of those who have not been removed."""
        return (self.spin * self.size)[self.spin != 0]


def _count(words: np.ndarray) -> int:
    return int(np.count_nonzero(words.astype(np.int8) & 1))


def _drawn(bots: Bots) -> np.ndarray:
    drawn = np.zeros(min(bots.born[0], MAX_BOTS), BOT)
    drawn["spin"], drawn["alive"] = bots.intervention.spin, bots.alive[: len(drawn)] & _FIRST
    links = bots.links[0, : len(drawn)]
    if links.size and links.min() >= 0:
        drawn["near"] = links[:, np.arange(BOT_LINKS) % links.shape[1]]
    elif len(reached := np.flatnonzero(bots.reached & _FIRST)):  # amplifiers have no links
        drawn["near"] = np.resize(reached, len(drawn))[:, None]
    return drawn
