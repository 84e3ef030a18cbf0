"""From opinions that were measured elsewhere, and their network, to a dataset."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.exchange import network_of, refuse_0_and_1
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location, check_writable
from swaysim.abm.limits import check_size
from swaysim.calibration.importing.anchoring import match_panel_anchors
from swaysim.calibration.importing.edges import Ties, read_ties
from swaysim.calibration.importing.grid import find_grid
from swaysim.calibration.importing.opinions import read_opinion_column
from swaysim.calibration.importing.waves import spell_out_waves
from swaysim.calibration.importing.zones import find_zone, on_clock
from swaysim.calibration.reading import MAX_BAD
from swaysim.calibration.reading.accounts import Accounts
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.clock import STRAY, Clock, looks_dated, strays
from swaysim.calibration.reading.columns import Column, plain
from swaysim.calibration.reading.faults import listing, quote
from swaysim.calibration.reading.ids import look_alikes, read_ids, used_rows
from swaysim.calibration.reading.layouts import EDGES, PANEL
from swaysim.calibration.reading.sources import Table, is_synthetic, name_of, read_table
from swaysim.calibration.reading.stances import StanceTable

_NO_TIMES = "Give dates such as 2020-03-31, or number the waves 0, 1, 2, ..."
_OTHER_TIMES = "Write the ties' times as the panel's are: both as dates, or both as numbers."


def import_panel(
    panel: Table,
    edges: Table | None = None,
    out: Location | None = None,
    *,
    user: Column | None = None,
    time: Column | None = None,
    opinion: Column | None = None,
    neutral: object = None,
    positive: object = None,
    source: Column | None = None,
    target: Column | None = None,
    edge_time: Column | None = None,
    weight: Column | None = None,
    anchors: StanceTable | None = None,
    directed: bool = False,
    dates: str | None = None,
    max_bad: float = MAX_BAD,
    synthetic: bool = False,
) -> Dataset:
    """Make a dataset from a table of opinions over time, and a table of ties.

    Args:
        panel: A file or DataFrame with a row for each user and time.
        edges: Ties. Without a time column, they hold at every step.
        out: A folder to save the dataset to.
        user: The panel's column of users, by name or by position from 1, if it has an unusual name.
        time: The column of times.
        opinion: The column of opinions: numbers, or two words.
        neutral: The middle of the scale, which is subtracted, or a third word that takes no side.
        positive: Which of two values becomes +1. By default the larger number or the later word.
        source: The edges' column of listeners.
        target: The edges' column of those they listen to.
        edge_time: The edges' column of times, if its name is neither usual nor the panel's.
        weight: The edges' column of weights, or `none`.
        anchors: Users who hold their stance in a simulation, and are left out of fits.
        directed: Let the source listen to the target only, and not the other way too.
        dates: `day-first` or `month-first`, for dates such as 01/02/2020.
        max_bad: The share of a file's rows that may be unusable.
        synthetic: Mark the data as generated.
    """
    if out is not None:
        check_writable(out, "dataset")
    block = spell_out_waves(read_table(panel, PANEL.choose(user=user, time=time, opinion=opinion)))
    clock, usable = (
        Clock(looks_dated(block), dates, _NO_TIMES),
        np.ones(len(block.lines), dtype=bool),
    )
    times = clock.read_whole(block, usable)
    ids, (users,) = read_ids(block, ["user"], usable)
    opinions = read_opinion_column(block, usable, neutral, positive)
    far = np.zeros_like(usable)
    far[usable] = strays(times[usable], clock.dated, reach=1).any(axis=0)
    block.reject(far, usable, "time", STRAY)
    warnings = block.faults.settle(usable.sum(), max_bad)
    if not (known := usable & ~np.isnan(opinions.x)).any():
        raise SwaysimError(f"{block.faults.name} has no opinions.")
    time_name = plain(block.headings.get("time", "time"))
    dates_read = block.columns["time"].filter(usable), times[usable]
    if zone := find_zone(*dates_read) if clock.dated else None:
        times[usable] = on_clock(zone, *dates_read)
    grid = find_grid(times[usable], clock.dated, time_name == "step", block.faults.name)
    listed, renumbered = used_rows(len(ids), users[usable])
    ids, users = ids.filter(listed), renumbered[users[known]]
    warnings += look_alikes(ids)

    ties = Ties.none(ids)
    if edges is not None:
        layout = EDGES.choose(source=source, target=target, time=edge_time, weight=weight)
        layout = replace(
            layout, names={**layout.names, "time": f"{time_name} {layout.names['time']}"}
        )
        clock = Clock(clock.dated, dates or clock.settled, _OTHER_TIMES)
        ties = read_ties(edges, layout, clock, zone, grid, ids, max_bad)
    ids, users = ties.ids, ties.panel_rows[users]
    check_size(len(ids), grid.steps)

    x = np.full((grid.steps, len(ids)), np.nan)
    steps, values = grid.step_of(times[known]), opinions.x[known]
    x[steps, users] = values
    if (differs := x[steps, users] != values).any():
        _refuse_conflict(block.keep(known), differs.argmax(), steps * len(ids) + users)
    held = ~np.isnan(x)
    if time_name != "step" and steps.min() < steps.max() and not (held[1:] & held[:-1]).any():
        _refuse_unlinked(block, seen_twice=held.sum(axis=0).max() > 1)
    repeated = len(values) - int(np.count_nonzero(held))
    timeline = grid.timeline()
    warnings += [*ties.warnings, *_doubts(x, timeline)]
    stances = np.zeros(len(ids), np.int8)
    if anchors is not None:
        stances = match_panel_anchors(anchors, Accounts(ids), opinions.sides, max_bad, warnings)
    record: dict[str, Any] = {
        "source": "panel",
        "settings": {
            "files": [name_of(panel)],
            "edges": None if edges is None else name_of(edges),
            "columns": block.headings
            | {f"edge {role}": name for role, name in ties.columns.items()},
            "static": edges is not None and ties.step is None,
            "neutral": None if neutral is None else str(neutral),
            "directed": bool(directed),
            "dates": dates,
            "max_bad": max_bad,
        },
        "dropped": {"rows": {"unusable": block.faults.count, "repeated": repeated}},
    }
    if opinions.sides:
        record["stances"] = opinions.sides._asdict()
    dataset = Dataset(
        users=ids.to_numpy(zero_copy_only=False),
        x=x,
        network=network_of(len(ids), grid.steps, ties.pairs, ties.weight, ties.step, directed),
        timeline=timeline,
        anchors=stances,
        directed=bool(directed),
        synthetic=bool(synthetic or is_synthetic(panel)),
        warnings=tuple(warnings),
        provenance=record,
    )
    if out is not None:
        dataset.save(out)
    return dataset


def from_frames(
    opinions: Table,
    edges: Table | None = None,
    anchors: StanceTable | None = None,
    *,
    directed: bool | None = None,
) -> Dataset:
    """A dataset from DataFrames like those of `to_frames`. x is taken as it is.

    Args:
        opinions: The columns `user`, `step` and `x`.
        edges: `source`, `target`, and optionally `step` and `weight`.
        anchors: `user` and `stance`, which is -1 or 1.
        directed: Whether the source listens to the target only. By default, what `to_frames` noted
            in `edges.attrs`, or else False.
    """
    if directed is None:
        directed = getattr(edges, "attrs", {}).get("directed", False)
    dataset = import_panel(opinions, edges, anchors=anchors, directed=bool(directed), neutral=0)
    refuse_0_and_1(dataset.x)
    return dataset


def _doubts(x: np.ndarray, timeline: Timeline) -> Iterator[str]:
    if len(empty := np.flatnonzero(np.isnan(x).all(axis=1))):
        periods = listing(map(timeline.label, empty.tolist()))
        yield f"No opinions for {periods}. No transition crosses an empty step."
    if not np.nanmin(x) < 0 < np.nanmax(x):
        yield "No two opinions lie on opposite sides. Is --neutral the scale's middle?"
    if len(x) == 1:
        yield "There is one step only, so no rule can be fitted."


def _refuse_unlinked(block: Block, seen_twice: bool) -> NoReturn:
    """With no transition at all, the users or the times are not what they were taken for."""
    if seen_twice:
        raise SwaysimError(
            f"Nobody in {block.faults.name} has an opinion at two steps in a row, since its times "
            "are not evenly spaced. Number the waves 0, 1, 2, ..."
        )
    raise SwaysimError(
        f"Nobody in {block.faults.name} has an opinion at two times, with users from the column "
        f"{block.headings.get('user', 1)!r}. If that numbers the rows, choose another with --user."
        f"{PANEL.untimed}"
    )


def _refuse_conflict(block: Block, at: np.intp, cells: np.ndarray) -> NoReturn:
    """A row may be repeated, but one user cannot hold two opinions at one step."""
    user, time = (quote(block.columns[role][at].as_py()) for role in ("user", "time"))
    raise SwaysimError(
        f"{block.faults.at(block.lines[at])}: user {user} at {time} has another opinion on "
        f"{block.faults.unit} {block.lines[cells == cells[at]][-1]}. Keep one row for each "
        "user and time."
    )
