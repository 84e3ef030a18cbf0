"""What a dataset holds, how it was made, and what was dropped on the way.

Printing this needs no pandas, which would take longer to import than all the rest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.storage import as_dataset
from swaysim.abm.files.folders import Location

Columns = dict[str, np.ndarray]

_ORIGINS = {"log": "a log", "panel": "a panel", "graph": "NetworkX graphs", "synth": "synth"}
_SHARES = {
    "no_opinion": "Without an opinion",
    "held_out_accuracy": "Held-out anchors right",
    "seed_noise": "Signs that change with the seed",
    "label_agreement": "Agreement with the labels",
}
_FIRM = {"label_agreement_positive": "x > 1", "label_agreement_negative": "x < -1"}
_WEIGHTS = {"held_out_accuracy": "held_out", "label_agreement": "labelled"}
_SHOWN = {
    **dict.fromkeys(["step", "start", "retweets", "opinions", "ties"], ""),
    "magnetization": "+.3f",
    **dict.fromkeys(["flip_rate", *_SHARES], ".1%"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Info:
    """A dataset's summary. Print it, or use its parts.

    Attributes:
        warnings: What to know before trusting the dataset.
        facts: Sentences by topic.
    """

    warnings: tuple[str, ...]
    facts: dict[str, str]
    _columns: Columns

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step: its size, magnetization, flip rate and the readout's quality."""
        return pd.DataFrame(self._columns)

    def __repr__(self) -> str:
        width = max(map(len, self.facts)) + 2
        parts = (
            "\n".join(f"Warning: {warning}" for warning in self.warnings),
            "\n".join(f"{topic + ':':<{width}}{text}" for topic, text in self.facts.items()),
            _table(self._columns),
        )
        return "\n\n".join(filter(None, parts))


def _table(columns: Columns) -> str:
    shown = []
    for name, form in _SHOWN.items():
        cells = ["-" if form and np.isnan(x) else format(x, form) for x in columns.get(name, ())]
        if set(cells) - {"-"}:
            width = max(map(len, [name, *cells]))
            shown.append([cell.rjust(width) for cell in (name, *cells)])
    return "\n".join(map("  ".join, zip(*shown, strict=True)))


def info(dataset: Dataset | Location) -> Info:
    """Summarise a dataset, or the one in a folder."""
    dataset = as_dataset(dataset)
    record, steps = dataset.provenance, _step_columns(dataset)
    settings, stances = record.get("settings", {}), record.get("stances", {})
    origin = _ORIGINS.get(record.get("source", ""), "Python")
    files = settings.get("files", [])
    named = f" ({', '.join(files) if len(files) <= 3 else f'{len(files)} files'})" * bool(files)
    first, last = steps["start"][[0, -1]]
    length = (
        f"{dataset.n_steps:,} steps from {first} to {last}" if dataset.n_steps > 1 else "1 step"
    )
    facts = {
        "Synthetic dataset" if dataset.synthetic else "Dataset": (
            f"{dataset.n_users:,} users, {length}, made from {origin}{named}"
        ),
        "Columns": ", ".join(
            f"{role} {name!r}" for role, name in sorted(settings.get("columns", {}).items())
        ),
        "Ties": f"{steps['ties'].mean():,.0f} a step, {'' if dataset.directed else 'un'}directed"
        + ", the same at every step" * settings.get("static", False),
        "Stances": stances
        and f"positive is {stances['positive']!r}, negative is {stances['negative']!r}",
        "Anchors": dataset.anchors.any()
        and f"{np.sum(dataset.anchors > 0):,} positive, {np.sum(dataset.anchors < 0):,} negative",
        "Transitions": f"{steps['transitions'].sum():,}, with {steps['flips'].sum():,} flips",
        "Rows left out": ", ".join(
            f"{count:,} {cause}"
            for cause, count in record.get("dropped", {}).get("rows", {}).items()
            if count
        ),
        **(_log_facts(record, steps) if "retweets" in steps else {}),
        "Hash": dataset.hash,
    }
    return Info(
        dataset.warnings, {topic: str(text) for topic, text in facts.items() if text}, steps
    )


def _log_facts(record: dict[str, Any], steps: Columns) -> dict[str, str]:
    settings, dropped = record["settings"], record["dropped"]
    ties = sum(window["ties_before"] for window in record["windows"])
    cut = "one" if settings["window"] == "all" else f"{settings['window']} every {settings['step']}"
    size = f"{record['retweets']:,} retweets among {record['accounts']:,} accounts"
    facts = {
        "Windows": f"{cut}, over {size}",
        "Self-retweets": f"{dropped['self_retweets']:,}, which make no tie"
        * bool(dropped["self_retweets"]),
        f"--min-weight {settings['min_weight']}": (
            f"dropped {dropped['ties']:,} of {ties:,} ties over all windows; "
            f"{dropped['accounts_without_tie']:,} accounts have no tie left"
        ),
        f"--min-windows {settings['min_windows']}": (
            f"dropped {dropped['accounts_in_few_windows']:,} more accounts"
        ),
        "Readout": settings["method"]
        + (f", seed {settings['seed']}" if "seed" in settings else ""),
    }
    for name, topic in _SHARES.items():
        shares, weights = steps[name], steps[_WEIGHTS.get(name, "users")]
        if total := weights[~np.isnan(shares)].sum():
            facts[topic] = f"{np.nansum(shares * weights) / total:.1%}"
    known = (name for name in _FIRM if not np.isnan(steps[name]).all())
    if firm := [f"{np.nanmean(steps[name]):.1%} where {_FIRM[name]}" for name in known]:
        facts[_SHARES["label_agreement"]] += f" (in the mean window, {' and '.join(firm)})"
    return facts


def _step_columns(dataset: Dataset) -> Columns:
    """Transitions and flips count from the step before, without anchors."""
    rows = []
    for step, now in enumerate(dataset.spins):
        flips, transitions = dataset.flips(step)
        rows.append(
            {
                "step": step,
                "start": dataset.timeline.label(step),
                "opinions": np.count_nonzero(now),
                "ties": len(dataset.network.arrays(step)[1]) // (1 if dataset.directed else 2),
                "magnetization": dataset.magnetization[step],
                "transitions": transitions,
                "flips": flips,
                "flip_rate": flips / transitions if transitions else None,
            }
        )
    record = dataset.provenance
    if len(record.get("windows", ())) == len(rows):
        for row, window, quality in zip(rows, record["windows"], record["quality"], strict=True):
            row |= {"retweets": window["events"], **quality}
    return {
        name: np.array([np.nan if row[name] is None else row[name] for row in rows])
        for name in rows[0]
    }
