"""How far a readout can be trusted: a row of measures for each window, and warnings."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc

from swaysim.calibration.opinions.stances import Reading

SEPARATE = 0.75  # The held-out accuracy under which anchors do not separate.
_BY_CHANCE = 0.01  # Nor do they if coin tosses would do as well this often.
_POOR_WINDOW, _ENOUGH = 0.6, 10  # A window's accuracy, on at least this many, that is reported.
_FIRM = 1.0  # D-MODD compares outside labels with opinions beyond this.


def _share(hits: np.ndarray) -> float:
    return float(hits.mean()) if hits.size else np.nan


def measure(
    reading: Reading, users: int, stances: np.ndarray, labels: np.ndarray
) -> dict[str, Any]:
    """One window's row.

    Args:
        reading: The window's result.
        users: How many accounts have a tie in the window.
        stances: The anchors' stances, among the reading's users.
        labels: Outside labels, ±1 or 0, among the same.
    """
    x, marks, known = reading.x, reading.marks, np.isfinite(reading.x)
    twice = (x * reading.again)[stances == 0]
    labelled = np.flatnonzero(known & (stances == 0) & (labels != 0))
    agrees = x[labelled] * labels[labelled] > 0
    return {
        "users": users,
        "no_opinion": 1 - np.count_nonzero(known) / users if users else np.nan,
        "anchors_positive": np.count_nonzero(stances > 0),
        "anchors_negative": np.count_nonzero(stances < 0),
        "held_out": np.count_nonzero(marks),
        "held_out_accuracy": _share(marks[marks != 0] > 0),
        "seed_noise": _share(twice[np.isfinite(twice)] < 0),
        "labelled": len(labelled),
        "label_agreement": _share(agrees),
        "label_agreement_positive": _share(agrees[x[labelled] > _FIRM]),
        "label_agreement_negative": _share(agrees[x[labelled] < -_FIRM]),
    }


def own_side_shares(marks: np.ndarray) -> np.ndarray:
    """From steps × anchors of marks, how often each anchor was read on its own side, or NaN."""
    tried = np.count_nonzero(marks, axis=0)
    return (marks > 0).sum(axis=0) / np.where(tried, tried, np.nan)


def separation_warning(shares: np.ndarray, stances: np.ndarray) -> str | None:
    """A sentence if the anchors fail to show two camps.

    Windows share their anchors, so each anchor counts once. The camps count equally, since a
    readout that puts everyone on one side is right about all of the larger camp.
    """
    camps = [shares[(stances == side) & np.isfinite(shares)] for side in (1, -1)]
    if not all(camp.size for camp in camps):
        return (
            "It is not known whether the anchors separate: too few are joined by ties to hold any "
            "out. Give five or more active accounts for each camp."
        )
    accuracy, tried = (camps[0].mean() + camps[1].mean()) / 2, camps[0].size + camps[1].size
    found = f"held out, the {tried:,} anchors land on their own side {accuracy:.0%} of the time"
    if accuracy < SEPARATE:
        return (
            f"The anchors do not separate: {found}, where chance gives 50%. The graph shows no two "
            "camps that match them, so these opinions, and all that rests on them, mean little."
        )
    tosses = 4 / (1 / camps[0].size + 1 / camps[1].size)  # that would vary as much as this mean
    if betainc(accuracy * tosses, (1 - accuracy) * tosses + 1, 0.5) > _BY_CHANCE:
        return (
            f"The anchors do not separate beyond doubt: {found}, which so few could do by chance. "
            "Add anchors, to the smaller camp above all, before you trust these opinions."
        )
    return None


def window_warnings(quality: pd.DataFrame, separate: bool) -> Iterator[str]:
    """Sentences about single windows, seed noise and outside labels."""
    lacking = quality[["anchors_positive", "anchors_negative"]].min(axis=1) == 0
    if lacking.any():
        yield (
            f"There are no opinions at {_steps(lacking)}, where one camp's anchors have no ties. "
            "Add anchors, lower --min-weight or lengthen --window."
        )
    poor = (quality["held_out_accuracy"] <= _POOR_WINDOW) & (quality["held_out"] >= _ENOUGH)
    if separate and poor.any():
        yield (
            f"At {_steps(poor)}, held-out anchors land on their own side little more often than by "
            "chance. Opinions there, and flips to and from them, are unreliable."
        )
    if labelled := quality["labelled"].sum():
        agreement = (quality["label_agreement"] * quality["labelled"]).sum() / labelled
        if agreement < SEPARATE:
            yield f"Only {agreement:.0%} of the opinions agree with the outside labels."


def seed_warning(quality: pd.DataFrame, x: np.ndarray, anchors: np.ndarray) -> str | None:
    """A sentence if another seed changes signs at over half the rate that a step does."""
    noise, flips, transitions = quality["seed_noise"].mean(), 0, 0
    if not noise > 0:
        return None
    for before, after in pairwise(x):
        product = (before * after)[anchors == 0]
        flips += (product < 0).sum()
        transitions += np.isfinite(product).sum()
    if not transitions or noise < flips / transitions / 2:
        return None
    return (
        f"Another seed changes {noise:.1%} of the signs, and a step changes "
        f"{flips / transitions:.1%}, so many flips are noise from the readout. Raise --walks, or "
        "use --method propagation, which draws nothing."
    )


def _steps(chosen: pd.Series, most: int = 10) -> str:
    steps = np.flatnonzero(chosen)
    more = f" and {len(steps) - most:,} more" if len(steps) > most else ""
    return f"step{'s' * (len(steps) > 1)} {', '.join(map(str, steps[:most]))}{more}"
