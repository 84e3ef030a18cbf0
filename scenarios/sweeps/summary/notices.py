"""Cells whose effect is nil only because an intervention reached nobody."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from swaysim.abm.engine.words import to_mask
from swaysim.abm.engine.world import World
from swaysim.scenarios.interventions.course import Course
from swaysim.scenarios.scenario import TREATED
from swaysim.scenarios.sweeps.design.spec import Cell, Spec
from swaysim.scenarios.sweeps.running.tasks import gaps
from swaysim.scenarios.sweeps.summary.findings import setting

_DOSES = ("share", "count", "strength", "field")


class Miss(NamedTuple):
    """An intervention that reached nobody in some consecutive replicates of a cell."""

    number: int
    arm: str
    first: int
    replicates: int
    name: str
    fired: bool


def missed(world: World, lanes: slice) -> Iterator[tuple[int, str, bool]]:
    """For each intervention with a dose that reached nobody: how many lanes, its name, if it fired.

    Lanes are counted from the first of these on, since a later sweep may use only the first few.
    """
    for course in world.actions:
        if not isinstance(course, Course):
            continue
        humans = to_mask(np.bitwise_or.reduce(course.reached, keepdims=True), world.replicates)[0]
        count = int(np.append((humans | (course.bots_reached > 0))[lanes], True).argmax())
        owners = course.intervention, course.selector
        if count and all(getattr(owner, key, None) != 0 for owner in owners for key in _DOSES):
            fired = course.started[lanes][:count] <= min(world.step, course.end - 1)
            yield count, course.intervention.name, bool(fired.any())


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
