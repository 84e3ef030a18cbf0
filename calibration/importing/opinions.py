"""A panel's opinion column as x: numbers as they are, or two values as ±1."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import MAX_OPINION
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.faults import listing, quote
from swaysim.calibration.reading.numbers import read_numbers
from swaysim.calibration.reading.stances import Sides, order_sides, read_words, stance_word

# What surveys write for "don't know" or "refused", with either sign. So is any small negative.
_CODES = (8, 9, 66, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999)
_ENOUGH_ROWS = 50  # in fewer, a gap in the values may be chance


@dataclass(frozen=True, eq=False)
class Opinions:
    """Each row's x, NaN where it is unknown, and the two values that became -1 and +1, if any."""

    x: np.ndarray
    sides: Sides | None = None


def read_opinion_column(
    block: Block, usable: np.ndarray, neutral: object, positive: object
) -> Opinions:
    """Read the column. Rows that are neither an opinion nor blank are recorded in `usable`."""
    x = read_numbers(block, "opinion")
    if pa.types.is_boolean(block.columns["opinion"].type):
        x[:] = np.nan  # two words, as in a file and among anchors
    rest, worded = np.flatnonzero(np.isnan(x)), np.zeros(len(x), dtype=bool)
    _, worded[rest] = read_words(block.columns["opinion"].take(rest))
    if np.count_nonzero(worded & usable) > np.count_nonzero(np.isfinite(x) & usable):
        words, known = read_words(block.columns["opinion"])
        return _from_words(block, words, usable & known, neutral, positive)
    reason = f"the opinion {{}} is not a number within ±{MAX_OPINION:g}"
    block.reject(worded | (np.abs(x) > MAX_OPINION), usable, "opinion", reason)
    return _from_numbers(x, x[usable & ~np.isnan(x)], neutral, positive, block.faults.name)


def _from_numbers(
    x: np.ndarray, seen: np.ndarray, neutral: object, positive: object, file: str
) -> Opinions:
    if not len(seen):
        return Opinions(x)
    low, high = seen.min(), seen.max()
    if neutral is None and low < high and np.all((seen == low) | (seen == high)):
        sides = order_sides([stance_word(low), stance_word(high)], positive)
        sign = 1 if sides.positive == stance_word(high) else -1
        return Opinions(np.where(np.isnan(x), np.nan, np.where(x == high, sign, -sign)), sides)
    try:
        middle = None if neutral is None else float(stance_word(neutral))
    except ValueError:
        middle = np.nan
    if not np.isfinite(middle or 0):
        raise SwaysimError(f"--neutral must be a number, like the opinions, not '{neutral}'.")
    if middle != 0 and len(seen) >= _ENOUGH_ROWS:
        _refuse_false_opinions(seen, middle, file)
    if positive is not None:
        raise SwaysimError("--positive is for a panel with two opinions. Leave it out.")
    if middle is None and (low >= 0 or high <= 0):
        raise SwaysimError(
            f"The opinions in {file} run from {low:g} to {high:g}, so their sign tells no "
            "sides. Give the middle of the scale with --neutral, which is subtracted."
        )
    return Opinions(x - (middle or 0))


def _refuse_false_opinions(seen: np.ndarray, middle: float | None, file: str) -> None:
    """Row numbers, which R calls `X`, and missing-value codes outside the scale."""
    if np.all(np.diff(seen) == 1):
        raise SwaysimError(f"The opinions in {file} count its rows. Choose them with --opinion.")
    values = np.unique(seen)
    for outside in _outside_the_scale(values, middle):
        codes, scale = values[outside], values[~outside]
        # A scale around this middle reaches these values, even if nobody chose their neighbours.
        reached = (codes >= 0) & (codes <= 2 * (middle or 0) - 1)
        if len(scale) < 2 or reached.all():
            continue
        small = np.isin(codes, range(-9, 0)) & (codes < scale[0])
        if np.all(np.isin(np.abs(codes), _CODES) | small):
            fix = "give the scale's middle with --neutral, even if it is 0"
            if middle is not None:
                fix = f"subtract {middle:g} from the column and give --neutral 0"
            raise SwaysimError(
                f"The opinions in {file} run from {scale[0]:g} to {scale[-1]:g}, apart from "
                f"{listing(map(stance_word, codes))}, as surveys code a missing answer. Leave such "
                f"cells empty. If they are opinions, {fix}."
            )


def _outside_the_scale(values: np.ndarray, middle: float | None) -> Iterator[np.ndarray]:
    """The values on each side of the widest gap, then those that make the scale lopsided."""
    low, high, gaps = values[0], values[-1], np.diff(values)
    # Among decimals, an outlier may be whole by chance, so a code must lie far off.
    wide = gaps >= (np.ptp(values) / 2 if np.any(values % 1) else 0)
    if wide.any() and low != -high and np.sum(gaps == gaps.max()) == 1:
        above = values > values[gaps.argmax()]
        for outside in (above, ~above):
            # A scale of both signs reaches about as far on each side, however thin its tails.
            scale = values[~outside]
            if not scale[0] < 0 < scale[-1] or np.abs(values).max() > np.abs(scale).max() + 2:
                yield outside
    if middle is None:
        yield (values < 0) & (high > max(3, -2 * low))
    elif middle > 1:  # a scale from 0 or 1
        yield values < 0
        yield (values < 0) | (values > 2 * middle - (0 not in values))


def _from_words(
    block: Block, words: np.ndarray, known: np.ndarray, neutral: object, positive: object
) -> Opinions:
    middle = known & (words == (None if neutral is None else stance_word(neutral)))
    found = pa.array(words[known & ~middle], pa.string()).value_counts()
    order = np.argsort(-found.field("counts").to_numpy(), kind="stable")
    values = found.field("values").take(order).to_pylist()
    if len(values) < 2:
        raise SwaysimError(
            f"{block.faults.name} needs two sides, and has {listing(values) or 'none'}."
        )
    if len(values) > 2:
        line = block.lines[np.argmax(words == values[-1])]
        raise SwaysimError(
            f"{block.faults.at(line)}: {quote(values[-1])} is "
            f"one of {len(values):,} opinions ({listing(values)}). Opinions must be numbers or two "
            "words. --neutral names a third word that takes no side."
        )
    sides = order_sides(values, positive)
    return Opinions(
        np.select([words == sides.negative, words == sides.positive, middle], [-1, 1, 0], np.nan),
        sides,
    )
