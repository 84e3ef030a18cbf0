"""Cutting the work into tasks, so that cells with the same baseline stay together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from swaysim.abm.engine.words import MAX_LANES
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.sweeps.inputs import Inputs
from swaysim.scenarios.sweeps.spec import Cell

MOST_PIECES = 32  # a shared baseline is then 3% of the work
FEWEST_PIECES = 3
MOST_ROWS = 300_000
ARM_BYTES = 340  # a user's state in 64 replicates of one arm, at most
TASK_BYTES = 2**30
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
        record: The results of those that ran, as `records.encode` gives them.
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
    inputs: Inputs, cells: Mapping[Cell, int], done: Mapping[int, list[Span]]
) -> list[list[Piece]]:
    """The pieces that are still to run, in lists that can share a baseline."""
    keys, found = inputs.spec.keys, defaultdict(list)
    for cell, number in cells.items():
        # The dataset comes first, so that a worker is done with one before it opens the next.
        data = tuple(cell[i] for i in inputs.baseline_axes if keys[i].startswith("dataset"))
        baseline = tuple(cell[i] for i in inputs.baseline_axes)
        for span in gaps(done.get(number, ()), inputs.spec.replicates(cell)):
            found[str(data), baseline, span].append(Piece(number, cell, *span))
    return [found[key] for key in sorted(found, key=lambda key: key[0])]


def rows_a_replicate(plan: Plan) -> int:
    """How many rows of results one replicate of a cell gives."""
    return (len(plan.arms) + 1) * plan.steps


def largest_task(plan: Plan) -> int:
    """How many pieces like this one a worker can hold at once."""
    by_state = TASK_BYTES // (ARM_BYTES * plan.dataset.n_users * max(len(plan.arms), 1))
    by_rows = MOST_ROWS // (rows_a_replicate(plan) * min(plan.scenario.replicates, MAX_LANES))
    return max(1, min(MOST_PIECES, max(by_state, 2), by_rows))


def cut(work: list[list[Piece]], workers: int, largest: int) -> Iterator[Task]:
    """Tasks that shrink towards the end, so that the workers finish together."""
    left, task = sum(map(len, work)), Task()
    fewest = min(FEWEST_PIECES, -(-left // workers))
    for family in work:
        at = 0
        while at < len(family):
            share = left if workers == 1 else -(-left // (2 * workers))
            size = min(largest, max(share, fewest if len(family) > 1 else 1))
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
