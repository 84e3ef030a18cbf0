"""Telling the user when the threshold and the filter leave little or nothing of a log."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.wording import counted

# The papers' defaults keep about a quarter of their accounts.
_FEW = 0.1


def check_losses(record: dict[str, Any], others: int) -> list[str]:
    """Warnings for a log's provenance. `others` is how many users are left besides the anchors."""
    settings, windows, accounts = record["settings"], record["windows"], record["accounts"]
    min_weight, min_windows = settings["min_weight"], settings["min_windows"]
    if min_windows > len(windows):
        raise SwaysimError(
            f"The log fills {counted(len(windows), 'window')}, so nobody is in "
            f"--min-windows {min_windows}. Lower --min-windows, --window or --step."
        )
    strict = {
        "--min-weight 1": min_weight == "median" or min_weight > 1,
        "--min-windows 1": min_windows > 1,
    }
    looser = " ".join(flag for flag, applies in strict.items() if applies)
    causes = (
        f"{record['dropped']['accounts_without_tie']:,} have no tie that passes --min-weight "
        f"{min_weight}, and {record['dropped']['accounts_in_few_windows']:,} are in fewer than "
        f"--min-windows {min_windows}." + (f" {looser} keeps the most." if looser else "")
    )
    if not others:
        raise SwaysimError(f"Nothing is left to fit. Of {accounts:,} accounts, {causes}")
    warnings = []
    if others < _FEW * accounts and looser:
        warnings.append(
            f"The filters dropped nearly everything: besides the anchors, {others:,} of "
            f"{accounts:,} accounts are left. {causes}"
        )
    if len(windows) == 1:
        warnings.append("There is one window only, so no rule can be fitted.")
    return warnings


def check_transitions(x: np.ndarray, anchors: np.ndarray, warnings: Sequence[str]) -> None:
    """Refuse a dataset in which nobody but the anchors has an opinion at two steps in a row."""
    before = np.full(len(anchors), len(x) == 1)  # a single window is for the readout alone
    for step in x:
        known = (np.abs(step) > 0) & (anchors == 0)
        if (known & before).any():
            return
        before = known
    nothing = (
        "Nothing is left to fit: besides the anchors, nobody has an opinion in two windows in a "
        "row. Lower --min-weight or --min-windows, lengthen --window, or add anchors who are "
        "active throughout."
    )
    raise SwaysimError(" ".join([*warnings, nothing]))
