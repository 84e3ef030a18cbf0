"""Cells whose effect is nil only because an intervention reached nobody."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from swaysim.abm.engine.words import to_mask
from swaysim.abm.engine.world import World
from swaysim.scenarios.interventions.course import Course
from swaysim.scenarios.scenario import TREATED
from swaysim.scenarios.sweeps.analysis import setting
from swaysim.scenarios.sweeps.spec import Cell, Spec
from swaysim.scenarios.sweeps.tasks import gaps

_DOSES = ("share", "count", "strength", "field")


class Miss(NamedTuple):
    """An intervention that reached nobody in one batch of a cell's replicates."""

    number: int
    first: int
    replicates: int
    arm: str
    name: str
    fired: bool


def missed(world: World, lanes: slice) -> Iterator[tuple[str, bool]]:
    """Each intervention with a dose that reached nobody in these lanes, and whether it fired."""
    for course in world.actions:
        if not isinstance(course, Course) or course.bots_reached[lanes].any():
            continue
        anybody = to_mask(np.bitwise_or.reduce(course.reached, keepdims=True), world.replicates)
        owners = course.intervention, course.selector
        doses = [getattr(owner, key, None) for owner in owners for key in _DOSES]
        if not anybody[0, lanes].any() and 0 not in doses:
            fired = course.started[lanes] <= min(world.step, course.end - 1)
            yield course.intervention.name, bool(fired.any())


def zero_reach_notices(spec: Spec, cells: Mapping[Cell, int], misses: Iterable[Any]) -> list[str]:
    """A sentence for each intervention and reason, on the cells in which every batch missed."""
    batches = defaultdict(list)
    for miss in map(Miss._make, misses):
        batches[miss.arm, miss.name, miss.number].append(miss)
    by_number, found = {number: cell for cell, number in cells.items()}, defaultdict(list)
    for (arm, name, number), own in sorted(batches.items()):
        spans = [(miss.first, miss.replicates) for miss in own]
        if number in by_number and not any(gaps(spans, spec.replicates(by_number[number]))):
            found[arm, name, any(miss.fired for miss in own)].append(by_number[number])
    return [
        f"“{name}”{f' in the arm “{arm}”' * (arm != TREATED)} had zero reach in {len(hit):,} of "
        f"the {len(cells):,} cells, such as {setting(spec.named(hit[0]))}: "
        + ("its dose came to nobody." if fired else "its trigger never fired.")
        for (arm, name, fired), hit in found.items()
    ]
