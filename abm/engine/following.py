"""Ties that follow opinions.

Recorded ties followed the recorded opinions, so they pull a converted user back. Here a user whose
simulated spin differs from the observed one comes to hear their recorded neighbours mirrored, which
stand in for the ties that they would have made. A neighbour who has moved too is heard as they are.
"""

import numpy as np

lazy from swaysim.abm.engine.world import World


def mirrored_users(world: World) -> np.ndarray:
    """Who hears their recorded ties mirrored at this step."""
    observed, before = world.dataset.spins[[world.data_step, min(world.step - 1, world.data_step)]]
    every_lane = ~world.up.dtype.type(0)
    # Where the observed spin changed, so did the recorded ties. Mirroring the new ones would turn
    # each passing misreading into a push toward the other camp.
    mirrored = world.mirrored & (observed == before) * every_lane
    differs = world.up ^ (observed > 0) * every_lane
    # The rate is measured from the step of a flip onward, so ties never move within that step.
    settled = ~(world.up ^ world.up_before)
    behind = (differs ^ mirrored) & settled & world.present
    return mirrored ^ world.noise.chance(behind, world.follow_rate, "follow", world.step)
