"""Matching anchors and outside labels to a dataset's accounts."""

from dataclasses import dataclass

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.accounts import Accounts
from swaysim.calibration.reading.faults import listing
from swaysim.calibration.reading.stances import Sides, Stances, StanceTable, read_stances


@dataclass(frozen=True, eq=False)
class Anchoring:
    """Anchors among a set of accounts.

    Attributes:
        spins: ±1 for each anchor, 0 for the other accounts.
        sides: The negative and the positive stance.
        unmatched: Anchors that match nobody.
        warnings: Sentences about rows that were left out, and about `unmatched`.
    """

    spins: np.ndarray
    sides: Sides
    unmatched: list[str]
    warnings: list[str]

    def record(self) -> dict[str, object]:
        """What a dataset's provenance keeps."""
        return {"stances": self.sides._asdict(), "unmatched_anchors": self.unmatched}


def match_anchors(anchors: Stances, sides: Sides, accounts: Accounts) -> Anchoring:
    """Find the anchors. Each camp must have at least one among the accounts."""
    spins, unmatched = anchors.spins(accounts, sides)
    for spin, side in zip((-1, 1), sides, strict=True):
        if spin not in spins:
            given = anchors.users.filter(anchors.words == side).to_pylist()
            ids = accounts.ids[:3].to_pylist()
            raise SwaysimError(
                f"No '{side}' anchor in {anchors.faults.name} matches anybody: "
                f"{listing(given, 5)}. The log's ids look like {listing(ids)}."
            )
    return Anchoring(spins, sides, unmatched, anchors.warnings + _absent(unmatched))


def _absent(unmatched: list[str]) -> list[str]:
    """A warning that lists the anchors who match nobody, if there are any."""
    return [f"Anchors that match nobody: {listing(unmatched, 50)}."] * bool(unmatched)


def doubt_anchors(rows: np.ndarray, accounts: Accounts) -> list[str]:
    """A warning that names the anchors whom the readout would put in the other camp, if any."""
    if not len(rows):
        return []
    ids, handles = accounts.ids.take(rows).to_pylist(), accounts.latest_handles()
    if handles is not None:
        ids = [
            f"@{handle}" if handle else user
            for user, handle in zip(ids, handles[rows], strict=True)
        ]
    return [f"These anchors' ties put them in the other camp: {listing(ids)}. Check their stances."]


def match_labels(
    labels: Stances, anchoring: Anchoring, accounts: Accounts
) -> tuple[np.ndarray, list[str]]:
    """Outside labels as ±1, and 0 for an account with none, and any warnings.

    Labels that use the anchors' two stances may also hold others, which count as none. Two labels
    with other names, such as cluster numbers, take the sides of the anchors that carry them.
    """
    named = set(anchoring.sides) <= set(labels.words) or set(labels.words) <= set(anchoring.sides)
    spins, _ = labels.spins(accounts, anchoring.sides if named else labels.sides())
    if not spins.any():
        raise SwaysimError(f"Nobody in {labels.faults.name} is in the log.")
    if named:
        others = sorted(set(labels.words) - set(anchoring.sides))
        ignored = f"Labels in {labels.faults.name} that count as none: {listing(others)}."
        return spins, labels.warnings + [ignored] * bool(others)
    if not (agreement := np.sum(spins * anchoring.spins, dtype=int)):
        raise SwaysimError(
            f"The anchors do not tell which label in {labels.faults.name} is which camp. "
            f"Call the labels {listing(anchoring.sides)}."
        )
    return (spins if agreement > 0 else -spins), labels.warnings


def match_panel_anchors(
    table: StanceTable,
    accounts: Accounts,
    sides: Sides | None,
    max_bad: float,
    warnings: list[str],
) -> np.ndarray:
    """Anchors' stances are ±1, or the panel's own two values."""
    stances = read_stances(table, "anchors", max_bad)
    pairs = [pair for pair in (sides, Sides("-1", "1")) if pair and set(stances.words) <= set(pair)]
    if not pairs:
        raise SwaysimError(
            f"The stances in {stances.faults.name} must be {listing(sides or ('-1', '1'))}, as the "
            f"panel's sides are, not {listing(dict.fromkeys(stances.words))}."
        )
    spins, unmatched = stances.spins(accounts, pairs[0])
    warnings += stances.warnings + _absent(unmatched)
    return spins
