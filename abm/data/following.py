"""How fast the ties of users who changed sides follow them."""

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import once_per_dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.threads import thread_map

HELD = 6  # steps for which a convert keeps the new side; half as many on the old side before
MIN_CONVERTS = 20


def _alignment(dataset: Dataset, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The spins of users who have ties and are no anchors, and their s·u."""
    k, u = dataset.field(step)
    spins = dataset.spins[step] * ((k > 0) & (dataset.anchors == 0))
    return spins, (spins * u).astype(np.float32)


def following_curve(dataset: Dataset) -> pd.DataFrame:
    """How far converts' ties lag behind them, in the steps after a flip.

    Returns:
        `steps_after` the flip; the converts' mean s·u as `alignment`; that of all users as
        `usual`; and `n`, the number of converts.
    """
    after = min(HELD, dataset.n_steps // 2)
    before = max(after // 2, 1)
    parts = thread_map(lambda step: _alignment(dataset, step), range(dataset.n_steps))
    spins, alignment = map(np.array, zip(*parts, strict=True))
    total, converts = np.zeros(after + 1), 0
    for step in range(before, dataset.n_steps - after):
        flipped = np.flatnonzero(spins[step] * spins[step - 1] < 0)
        sides = spins[step - before : step + after + 1, flipped] * spins[step, flipped]
        held = flipped[(sides[:before] < 0).all(axis=0) & (sides[before:] > 0).all(axis=0)]
        total += alignment[step : step + after + 1, held].sum(axis=1)
        converts += len(held)
    if converts < MIN_CONVERTS:
        raise Unsupported(
            f"To tell how fast ties follow takes {MIN_CONVERTS} users with ties who changed sides "
            f"and stayed there, and this data has {converts}."
        )
    usual = alignment.sum(dtype=float) / np.count_nonzero(spins)
    columns = {"alignment": total / converts, "usual": usual, "n": converts}
    return pd.DataFrame({"steps_after": np.arange(after + 1), **columns})


def gap(curve: pd.DataFrame, steps: slice = slice(-1)) -> float:
    """By how much converts' alignment falls short of the usual, summed over steps."""
    return float((curve.usual - curve.alignment).iloc[steps].sum())


def follow_rate(curve: pd.DataFrame) -> float:
    """The share of the gap to the usual alignment that converts close in a step."""
    if gap(curve) <= 0:  # the ties had moved by the time of the flip
        return 1.0
    return float(np.clip(1 - gap(curve, slice(1, None)) / gap(curve), 0, 1))


@once_per_dataset
def measured_rate(dataset: Dataset) -> float | str:
    """A dataset's `follow_rate`, or the reason why it cannot give one."""
    try:
        return follow_rate(following_curve(dataset))
    except Unsupported as reason:
        return str(reason)


def default_rate(dataset: Dataset) -> float:
    """Ties follow on data from a log that shows how fast they do, and else stay as recorded."""
    rate = 0.0 if dataset.retweets is None else measured_rate(dataset)
    return 0.0 if isinstance(rate, str) else rate
