"""KI section II.3 and Table 1: persistent users and newcomers, by camp."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.timeline import Timeline, When
from swaysim.abm.errors import SwaysimError, Unsupported
from swaysim.abm.metrics import ratio
from swaysim.calibration.analyses.frames import CAMPS
from swaysim.calibration.analyses.intervals import clustered_rate
from swaysim.calibration.analyses.ising.observables import undirected

Periods = Sequence[tuple[When, When]]


def _span(timeline: Timeline, first: When, last: When) -> range:
    """The steps that start from `first` to `last`, both included."""
    steps, stop = len(timeline), timeline.step_of(last)
    stop += isinstance(last, int) or timeline.time_of(last) in timeline.starts
    span = range(timeline.step_of(first), min(int(stop), steps))
    if len(span) < 2 or span.start < 0:
        raise SwaysimError(
            f"The period from {first} to {last} must hold two or more steps. The steps are 0 to "
            f'{steps - 1}, or as times "{timeline.label(0)}" to "{timeline.label(steps - 1)}".'
        )
    return span


def period_steps(timeline: Timeline, periods: Periods | None) -> list[range]:
    """The steps of two periods: by default, the first and the last third."""
    steps = len(timeline)
    if periods is None:
        if steps < 4:
            raise Unsupported(f"Two periods need 4 steps, and there are {steps}.")
        third = max(2, steps // 3)
        return [range(third), range(steps - third, steps)]
    if len(periods) != 2:
        raise SwaysimError(f"Give two periods, not {len(periods)}.")
    if any(np.array(period, dtype=object).shape != (2,) for period in periods):
        raise SwaysimError("Give two periods as pairs of first and last, such as (0, 4).")
    spans = [_span(timeline, first, last) for first, last in periods]
    if spans[0].stop > spans[1].start:
        raise SwaysimError("The first period must end before the second starts.")
    return spans


def _camp_totals(dataset: Dataset, span: range, spin: int) -> dict[str, np.ndarray]:
    """For each user: steps in a camp, summed degree there, and transitions and flips from it."""
    spins = dataset.spins[span.start : span.stop]
    member = spins == spin
    moving = member[:-1] & (spins[1:] != 0) & (dataset.anchors == 0)
    degrees = (undirected(dataset, step).sum(axis=1) for step in span)
    return {
        "steps": member.sum(axis=0, dtype=np.int32),
        "degree": np.asarray(sum(map(np.multiply, degrees, member, strict=True))),
        "transitions": moving.sum(axis=0, dtype=np.int32),
        "flips": (moving & ~member[1:]).sum(axis=0, dtype=np.int32),
    }


def turnover(dataset: Dataset, periods: Periods | None = None) -> pd.DataFrame:
    """Counts, mean weighted degrees and flip rates of persistent users, leavers and newcomers.

    A persistent user has an opinion in both periods. A user is counted in the camp where it spent
    most of a period (its last one on a tie). Degrees and flips go by its camp at each step.
    Intervals are clustered by user.

    Args:
        dataset: The data.
        periods: Two pairs (first, last) of steps or dates. Give a year as text. By default, the
            first and the last third of the steps.
    """
    spans = period_steps(dataset.timeline, periods)
    present = [dataset.spins[span.start : span.stop].any(axis=0) for span in spans]
    rows = []
    for period, (span, others) in enumerate(zip(spans, ("leavers", "newcomers"), strict=True)):
        groups = {
            "persistent": present[0] & present[1],
            others: present[period] > present[1 - period],
        }
        spins = dataset.spins[span.start : span.stop]
        last = reduce(lambda held, now: np.where(now, now, held), spins)
        leaning = np.sign(2 * spins.sum(axis=0) + last)
        when = period + 1, dataset.timeline.label(span[0]), dataset.timeline.label(span[-1])
        totals = {camp: _camp_totals(dataset, span, spin) for camp, spin in CAMPS.items()}
        for group, who in groups.items():
            for camp, spin in CAMPS.items():
                steps, degree, trials, flips = (values[who] for values in totals[camp].values())
                size = (leaning[who] == spin).sum(), float(ratio(degree.sum(), steps.sum()))
                counts = trials.sum(), flips.sum(), *clustered_rate(flips, trials)
                rows.append((*when, group, camp, *size, *counts))
    columns = ["period", "first", "last", "group", "camp", "users", "mean_degree"]
    return pd.DataFrame(
        rows, columns=[*columns, "transitions", "flips", "flip_rate", "low", "high"]
    )
