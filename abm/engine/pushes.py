"""Field edits in the form that kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swaysim.abm.engine.edits import Push
from swaysim.abm.engine.lanes import Lanes, inlined, load, unpack, where
from swaysim.abm.engine.words import checked
lazy from swaysim.abm.engine.world import World


class Pushes(NamedTuple):
    """Pushes × users, and twice pushes × lanes."""

    who: np.ndarray
    shift: np.ndarray
    scale: np.ndarray


def build_pushes(world: World, pushes: Sequence[Push]) -> Pushes:
    """Stack some pushes."""
    spread, lanes = world.noise.spread, (-1, world.noise.width)
    return Pushes(
        np.array([checked(push.who, world.n_users) for push in pushes], np.uint64).reshape(
            -1, world.n_users
        ),
        np.array([spread(push.shift) for push in pushes], np.float32).reshape(lanes),
        np.array([spread(push.scale) for push in pushes], np.float32).reshape(lanes),
    )


@inlined
def pushed(pushes: Pushes, user: int, own: Lanes, social: Lanes) -> Lanes:
    """The sum of a user's own and social terms, after the pushes on them."""
    for p in range(len(pushes.who)):
        if pushes.who[p, user]:
            mask = unpack(pushes.who[p, user], own)
            own = where(mask, own + load(pushes.shift, p, own), own)
            social = where(mask, social * load(pushes.scale, p, own), social)
    return own + social
