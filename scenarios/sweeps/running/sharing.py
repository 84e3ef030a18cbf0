"""Which of a task's cells share a run, and dealing its measurements back out to them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from swaysim.abm.engine.words import to_mask
from swaysim.abm.engine.world import World
from swaysim.scenarios.effects import with_exits
from swaysim.scenarios.files import as_table
from swaysim.scenarios.interventions.course import Course
from swaysim.scenarios.paired import Series
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.sweeps.design.labels import cell_name
from swaysim.scenarios.sweeps.design.spec import Spec, baseline_of
from swaysim.scenarios.sweeps.inputs import Inputs
from swaysim.scenarios.sweeps.running.side_by_side import common_part, room
from swaysim.scenarios.sweeps.running.tasks import Piece
from swaysim.scenarios.sweeps.storage.records import SOURCE, Miss, Record
from swaysim.scenarios.wording import notices

_DOSES = ("share", "count", "strength", "field")


class Member(NamedTuple):
    """A piece with its plan."""

    piece: Piece
    plan: Plan


@dataclass
class Family:
    """Pieces with the same baseline. An arm that several of them have runs once.

    Attributes:
        baseline: The batch of replicates, and the keys on which the baseline depends.
        members: The pieces.
        arms: The distinct arms, under names of their own.
        settings: What tells those arms apart.
        sources: Each cell's number and arm, with the name of the arm that stands for it.
    """

    baseline: tuple[Any, ...]
    members: list[Member] = field(default_factory=list)
    arms: dict[str, Any] = field(default_factory=dict)
    settings: list[Any] = field(default_factory=list)
    sources: list[tuple[int, str, str]] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        """A plan with this baseline."""
        return self.members[0].plan

    def add(self, member: Member) -> None:
        """Take a piece in."""
        self.members.append(member)
        self.sources.append((member.piece.number, BASELINE, BASELINE))
        for arm, acting in member.plan.arms.items():
            setting = list(map(type, acting)), as_table(member.plan.interventions(arm))
            if setting not in self.settings:
                self.settings.append(setting)
            source = str(self.settings.index(setting))
            self.arms[source] = acting
            self.sources.append((member.piece.number, arm, source))


def gather(members: Iterable[Member]) -> list[Family]:
    """Sort pieces into families."""
    families: list[Family] = []
    for member in members:
        baseline = member.piece[2:], baseline_of(member.plan.scenario)
        family = next((each for each in families if each.baseline == baseline), None)
        if family is None:
            families.append(family := Family(baseline))
        family.add(member)
    return families


def runs(inputs: Inputs, families: list[Family]) -> list[list[Family]]:
    """The families in lists that fit side by side in one world."""
    found: list[list[Family]] = []
    latest = None
    for family in families:
        span = family.members[0].piece[2:]
        most = min(room(inputs, member.plan, span[1]) for member in family.members)
        common = (span, family.settings, common_part(family.plan)) if most > 1 else None
        if common is None or common != latest or len(found[-1]) == most:
            found.append([])
        found[-1].append(family)
        latest = common
    return found


def deal_out(
    spec: Spec, families: list[Family], series: Series, worlds: Mapping[str, World]
) -> Record:
    """Each cell's rows of a run in which these families lay side by side."""
    members = [member for family in families for member in family.members]
    (_, _, first, count), plan = members[0]
    blocks = [(slot, *source) for slot, family in enumerate(families) for source in family.sources]
    slots, numbers, arms, sources = zip(*blocks, strict=True)
    # Where each block's replicates lie, once all arms' lanes are laid end to end.
    starts = np.array(list(map(list(series.arms).index, sources))) * len(families) + slots
    lanes = (starts[:, None] * count + np.arange(count)).ravel()

    def keys(steps: int) -> dict[str, Any]:
        block = np.repeat(np.arange(len(blocks)), count * steps)
        replicate = np.tile(np.repeat(np.arange(first, first + count), steps), len(blocks))
        cell = np.array(numbers)[block]
        return {"cell": cell, "arm": pa.array(arms).take(block), "replicate": replicate}

    trajectories = keys(plan.steps) | {"step": np.tile(np.arange(plan.steps), len(lanes))}
    rows = list(map(with_exits, series.arms.values()))
    for name in rows[0]:
        trajectories[name] = np.hstack([row[name] for row in rows]).T[lanes].ravel()
    trajectories["active"] = trajectories["active"].astype(np.int64)

    finals, baseline = keys(1), series.arms[BASELINE]
    last = np.flatnonzero(baseline["active"].any(axis=1)).max(initial=0)  # with anybody present
    for metric, values in baseline.items():
        finals[metric] = np.concatenate([row[metric][last] for row in series.arms.values()])[lanes]
        changes = (series.differences.get((arm, BASELINE), {}).get(metric) for arm in series.arms)
        effects = [values[last] * np.nan if each is None else each[last] for each in changes]
        finals[f"effect {metric}"] = np.concatenate(effects)[lanes]
    facts = {
        "pieces": [(member.piece.number, first, count) for member in members],
        "notices": [text for member in members for text in _notices(spec, member)],
        "misses": [
            Miss(number, arm, first, *miss)
            for slot, number, arm, source in blocks
            for miss in _missed(worlds[source], slice(slot * count, (slot + 1) * count))
        ],
        "about_people": all(member.plan.about_people for member in members),
    }
    return Record(facts, pa.table(finals), pa.table(trajectories))


def _notices(spec: Spec, member: Member) -> list[str]:
    """A cell's notices, marked with the dataset or fit that gave them, if those are swept."""
    source = spec.source(member.piece.cell)
    return [(cell_name(source) + SOURCE if source else "") + text for text in notices(member.plan)]


def _missed(world: World, lanes: slice) -> Iterator[tuple[int, str, bool]]:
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
            yield count, course.intervention.name, bool(course.fired[lanes][:count].any())
