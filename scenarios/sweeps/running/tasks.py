"""Cutting the work into tasks, so that cells with the same baseline stay together."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.scenarios.sweeps.design.spec import Cell
from swaysim.scenarios.sweeps.inputs import Inputs
lazy from swaysim.abm.data.dataset import Dataset
lazy from swaysim.scenarios.plan import Plan

MOST_WORLDS = 32  # in a task: a shared baseline is then 3% of the work
FEWEST_WORLDS = 3
MOST_ROWS = 300_000
# What a user takes in 64 replicates of one arm, at most: a heat-bath rule moves only spins.
SPIN_BYTES, OPINION_BYTES = 120, 340
TASK_BYTES = 2**30
TASK_VISITS = 10**9  # of users and ties, over all steps
LIVES = 3  # how many workers may die on one piece before its cell has failed

Span = tuple[int, int]  # a first replicate, and how many


class Piece(NamedTuple):
    """Up to 64 replicates of one cell."""

    number: int
    cell: Cell
    first: int
    replicates: int


Task = list[Piece]


@dataclass
class Outcome:
    """What a task gave.

    Attributes:
        pieces: How many pieces it had.
        record: The results of those that ran, as `encode` gives them.
        errors: Why the others failed, by the cell's number.
    """

    pieces: int
    record: bytes = b""
    errors: dict[int, str] = field(default_factory=dict)


class Stopped(BaseException):
    """The sweep is over, so the task under way is dropped."""


def gaps(done: Iterable[Span], replicates: int) -> Iterator[Span]:
    """The batches that are still to run."""
    at = 0
    for first, count in [*sorted(done), (replicates, 0)]:
        end = min(first, replicates)
        for start in range(at, end, MAX_LANES):
            yield start, min(MAX_LANES, end - start)
        at = max(at, first + count)


def families(
    inputs: Inputs, cells: Mapping[Cell, int], done: Mapping[int, list[Span]], abreast: int
) -> list[list[Piece]]:
    """The pieces that are still to run, in lists that can share a baseline.

    Up to `abreast` baselines that differ only in their rule share a list, and take turns in it.
    """
    found: dict[tuple, dict[tuple, list[Piece]]] = defaultdict(lambda: defaultdict(list))
    heads = {at: inputs.spec.keys[at].partition(".")[0] for at in inputs.baseline_axes}
    data, rule = ([at for at in heads if heads[at] == head] for head in ("dataset", "rule"))
    for cell, number in cells.items():
        others = tuple(cell[at] for at in heads if at not in rule)
        for span in gaps(done.get(number, ()), inputs.spec.replicates(cell)):
            by_rule = found[str([cell[at] for at in data]), others, span]
            by_rule[tuple(cell[at] for at in rule)].append(Piece(number, cell, *span))
    work = []
    for key in sorted(found, key=lambda key: key[0]):  # a worker is then done with each dataset
        alike = list(found[key].values())
        for at in range(0, len(alike), abreast):
            work.append(list(filter(None, chain(*zip_longest(*alike[at : at + abreast])))))
    return work


def rows_a_replicate(plan: Plan) -> int:
    """How many rows of results one replicate of a cell gives."""
    return (len(plan.arms) + 1) * plan.steps


def step_size(dataset: Dataset) -> int:
    """How many users and ties a step visits."""
    return dataset.n_users + dataset.network.indices.size // dataset.n_steps


def _most_worlds(plan: Plan, abreast: int) -> int:
    """How many worlds like this one fit in a worker's memory, and in some seconds."""
    dataset, arms = plan.dataset, max(len(plan.arms), 1)
    by_time = TASK_VISITS // (step_size(dataset) * plan.steps * arms) if plan.compiled else 0
    a_user = SPIN_BYTES if isinstance(plan.rule, HeatBath) else OPINION_BYTES
    by_state = TASK_BYTES // (a_user * dataset.n_users * arms)
    rows = rows_a_replicate(plan) * min(plan.scenario.replicates, MAX_LANES) * abreast
    return max(1, min(MOST_WORLDS, max(by_time, 8), max(by_state, 2), MOST_ROWS // rows))


def cut(work: list[list[Piece]], workers: int, plan: Plan, abreast: int) -> Iterator[Task]:
    """Tasks that shrink towards the end, so that the workers finish together."""
    most, left, task = _most_worlds(plan, abreast), sum(map(len, work)), Task()
    each = math.ceil(left / abreast / workers)
    fewest = math.ceil(each / max(each // FEWEST_WORLDS, 1))  # so that a few tasks are even
    for family in work:
        at = 0
        while at < len(family):
            share = most if workers == 1 else math.ceil(left / abreast / (2 * workers))
            size = abreast * min(most, max(share, fewest if len(family) > abreast else 1))
            if task and len(task) + len(family) - at > size:
                yield task
                left, task = left - len(task), []
            else:
                task += family[at : at + size]
                at += size
    if task:
        yield task


def after_death(task: Task, deaths: int) -> tuple[list[Task], Outcome | None]:
    """What to do once a task has cost `deaths` workers: the tasks to try next, or its failure."""
    if deaths < LIVES:
        return [[piece] for piece in task], None
    reason = f"{LIVES} workers died on this cell, perhaps for lack of memory."
    return [], Outcome(len(task), errors={piece.number: reason for piece in task})
