"""A panel's ties: matched to its users, and placed on its grid of steps."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.importing.grid import Grid
from swaysim.calibration.importing.waves import spell_out_waves
from swaysim.calibration.importing.zones import Zone, on_clock
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.clock import Clock
from swaysim.calibration.reading.columns import Layout
from swaysim.calibration.reading.faults import listing
from swaysim.calibration.reading.ids import read_ids, sort_ids, used_rows
from swaysim.calibration.reading.numbers import read_weights
from swaysim.calibration.reading.sources import Table, read_table
from swaysim.calibration.reading.times import spell

_FIRST_YEAR = 1000  # smaller times look just like weights


@dataclass(frozen=True, eq=False)
class Ties:
    """A table of ties, beside a panel.

    Attributes:
        ids: The users of the panel and of the ties together.
        panel_rows: Where each of the panel's users is among `ids`.
        pairs: Sources and targets, 2 × ties.
        weight: Each tie's weight.
        step: Each tie's step, or None if ties hold at every step.
        warnings: What was left out, or looks wrong.
        columns: What the table calls the columns that were read.
    """

    ids: pa.Array
    panel_rows: np.ndarray
    pairs: np.ndarray
    weight: np.ndarray
    step: np.ndarray | None
    warnings: list[str]
    columns: dict[str, str] = field(default_factory=dict)

    @classmethod
    def none(cls, users: pa.Array) -> Ties:
        """No ties among a panel's users."""
        return cls(users, np.arange(len(users)), np.empty((2, 0), np.int32), np.empty(0), None, [])


def read_ties(
    table: Table,
    layout: Layout,
    clock: Clock,
    zone: Zone | None,
    grid: Grid,
    users: pa.Array,
    max_bad: float,
) -> Ties:
    """Read ties for a panel with this zone, this grid and these users."""
    block = read_table(table, layout)
    usable, file = np.ones(len(block.lines), dtype=bool), block.faults.name
    if "time" not in layout.chosen and not clock.dated and grid.first < _FIRST_YEAR:
        _refuse_third_column(block)
    ids, pairs = read_ids(block, ["source", "target"], usable)
    weight = read_weights(block, usable) if "weight" in block.columns else np.ones(len(usable))
    times = clock.read_whole(spell_out_waves(block), usable) if "time" in block.columns else None
    warnings, step = block.faults.settle(usable.sum(), max_bad), None
    if times is not None:
        if clock.dated:
            times[usable] = on_clock(zone, block.columns["time"].filter(usable), times[usable])
        step = grid.step_of(np.where(usable, times, 0))
        if (outside := usable & (step < 0)).any():
            at, timeline = outside.argmax(), grid.timeline()
            text = (
                f"{outside.sum():,} of {usable.sum():,} ties in {file} lie outside the panel's "
                f"steps, {timeline.label(0)} to {timeline.label(-1)}, such as "
                f"{spell(times[at], clock.dated)} on {block.faults.unit} {block.lines[at]}."
            )
            if np.array_equal(outside, usable):
                raise SwaysimError(text)
            warnings.append(f"{text} They were left out.")
        usable &= ~outside
        step = step[usable]
    if not usable.any():
        warnings.append(f"{file} has no ties.")
    pairs = pairs.compress(usable, axis=1)
    tied, renumbered = used_rows(len(ids), pairs)
    ids, pairs = ids.filter(tied), renumbered[pairs]
    if times is None and grid.steps > 1 and _repeats(pairs, len(ids)):
        warnings.append(
            f"{file} repeats pairs but has no time column, so their sum holds at every step. "
            "If it has times, name their column with --edge-time."
        )

    strangers = ids.filter(pc.invert(pc.is_in(ids, users))).to_pylist()
    if strangers and len(strangers) == len(ids):
        raise SwaysimError(
            f"Nobody in {file} is in the panel: its ids look like {listing(strangers[:3])}, and "
            f"the panel's like {listing(users[:3].to_pylist())}."
        )
    if strangers:
        warnings.append(f"Users in {file} who have no row in the panel: {listing(strangers)}.")
    everyone, rows = sort_ids(pa.concat_arrays([users, ids]))
    panel_rows, own_rows = np.split(rows, [len(users)])
    return Ties(
        everyone, panel_rows, own_rows[pairs], weight[usable], step, warnings, block.headings
    )


def _refuse_third_column(block: Block) -> None:
    """SNAP writes `source target time`, and NetworkX `source target weight`."""
    if not block.headings and block.columns.keys() == {"source", "target", "time"}:
        raise SwaysimError(
            f"{block.faults.name} has no header with the usual names, so its third column could "
            "hold steps or weights. Add --edge-time 3 or --weight 3."
        )


def _repeats(pairs: np.ndarray, users: int) -> bool:
    keys = np.sort(pairs[0].astype(np.int64) * users + pairs[1])
    return bool(np.any(keys[1:] == keys[:-1]))
