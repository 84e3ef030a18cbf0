"""A log of who retweeted whom and when, read once and ready to be cut into windows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from io import IOBase
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import coo_array, csr_array

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.limits import check_limit
from swaysim.calibration.reading import MAX_BAD, repeats
from swaysim.calibration.reading.accounts import Accounts
from swaysim.calibration.reading.clock import STRAY, Clock, strays
from swaysim.calibration.reading.columns import Column
from swaysim.calibration.reading.direction import Columns, check_order
from swaysim.calibration.reading.events import SIDES, Events, read_events
from swaysim.calibration.reading.faults import SHOWN, listing
from swaysim.calibration.reading.ids import look_alikes, used_rows
from swaysim.calibration.reading.interactions import Types
from swaysim.calibration.reading.layouts import LOG
from swaysim.calibration.reading.sources import Table, is_synthetic, name_of
from swaysim.calibration.reading.stances import read_id_list
from swaysim.calibration.reading.times import spell

Times = Literal["dates", "numbers", "none"]
_HINTS = {
    "dates": (
        "If time is a plain number, give --window and --step without a unit. "
        "If it is a spreadsheet's day number, save it as a date."
    ),
    "numbers": "If times are dates, give --window and --step a unit, as in 7d.",
    "none": "",
}


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """The usable retweets of a log.

    Attributes:
        accounts: The ids and handles. `source` and `target` are positions among them.
        source: Who retweeted.
        target: Whom they retweeted.
        time: When: microseconds since 1970 in UTC, plain numbers, or zeros, as `times` says.
        weight: How often, or None if each row counts once.
        times: `dates`, `numbers` or `none`.
        synthetic: Whether `synth` made the log.
        settings: The files, and how they were read.
        dropped: How many rows were left out, by cause.
        warnings: Sentences about rows that were left out.
        unsure: The columns, if neither their names nor their spread tell which one retweets.
    """

    accounts: Accounts
    source: np.ndarray
    target: np.ndarray
    time: np.ndarray
    weight: np.ndarray | None
    times: Times
    synthetic: bool
    settings: dict[str, Any]
    dropped: dict[str, int]
    warnings: tuple[str, ...]
    unsure: Columns | None

    def __len__(self) -> int:
        return len(self.source)

    def __repr__(self) -> str:
        return f"<Log: {len(self):,} retweets among {len(self.accounts.ids):,} accounts>"

    @cached_property
    def users(self) -> np.ndarray:
        """The accounts' ids, as an object array of text."""
        return self.accounts.ids.to_numpy(zero_copy_only=False)

    @cached_property
    def handles(self) -> np.ndarray | None:
        """Each account's latest handle or empty text, or None if the log has no handles."""
        return self.accounts.latest_handles()

    def without_rows(self) -> Log:
        """The accounts and the record alone, so that the rows' memory can be freed."""
        none = np.empty(0, np.int32)
        return replace(self, source=none, target=none, time=none, weight=None)

    def counts(self, rows: np.ndarray | slice = slice(None)) -> csr_array:
        """W for the whole log, or some retweets: how often each row retweeted each column."""
        pairs = self.source[rows], self.target[rows]
        weight = np.ones(len(pairs[0])) if self.weight is None else self.weight[rows]
        return coo_array((weight, pairs), shape=(len(self.accounts.ids),) * 2).tocsr()


def read_log(
    files: Table | Sequence[Table],
    *,
    source: Column | None = None,
    target: Column | None = None,
    time: Column | None = None,
    weight: Column | None = None,
    tweet: Column | None = None,
    type: Column | None = None,
    keep_types: str | Iterable[object] | None = None,
    dates: str | None = None,
    since: object = None,
    until: object = None,
    exclude: Table | Iterable[object] | None = None,
    max_bad: float = MAX_BAD,
    times: Times = "dates",
) -> Log:
    """Read a log once, to import it with several settings.

    Args:
        files: A file or a DataFrame, or several.
        source: The retweeter's column, by name or by position from 1, if it has an unusual name.
        target: The author's column.
        time: The column of times.
        weight: The column that says how many retweets a row stands for, or `none`.
        tweet: The column of the retweet's own id, by which repeats are found.
        type: The column that tells retweets from mentions, replies and quotes.
        keep_types: The types to keep, as a list or joined by commas. By default, retweets.
        dates: `day-first` or `month-first`, for dates such as 01/02/2020.
        since: The first day or moment to keep (`--from`).
        until: The last day or moment to keep.
        exclude: Accounts whose retweets, given and received, are left out: a file or a list.
        max_bad: The share of a file's rows that may be unusable.
        times: Whether times are `dates` or plain `numbers`. With `none` they may be missing.
    """
    tables = _distinct_tables(files)
    if times not in _HINTS:
        raise SwaysimError(f"times cannot be '{times}'. {suggest(times, _HINTS)}")
    if times == "none" and (since, until) != (None, None):
        times = "dates"
    layout = LOG.choose(
        source=source, target=target, time=time, weight=weight, tweet=tweet, type=type
    )
    if times == "none":
        layout = layout.optional("time")  # it still tells repeats, and the latest handles
    clock = Clock(times == "dates", dates, _HINTS[times], needed=times != "none")
    span = clock.span(since, until)
    unwanted = None if exclude is None else read_id_list(exclude)
    types = Types(keep_types)

    events = read_events(tables, layout, clock, types)
    rows, warnings = events.rows, []
    good = np.diff(np.searchsorted(rows["file"], np.arange(len(tables) + 1))) + events.others
    dropped = {"not retweets": int(events.others.sum())}
    if "weight" in rows:
        dropped["of weight 0"] = events.drop(rows["weight"] == 0)
    dropped |= _drop_outside(events, span, clock.dated)
    if clock.needed:
        good -= _drop_strays(events, span, clock.dated)
    for faults, count in zip(events.files, good, strict=True):
        warnings += faults.settle(count, max_bad)
    dropped["unusable"] = sum(faults.count for faults in events.files)
    dropped["repeated"] = _drop_repeats(events, times)
    if unwanted is not None:
        dropped["by --exclude"] = _drop_accounts(events, unwanted, warnings)
    dropped = {cause: count for cause, count in dropped.items() if count}
    if not len(events):
        causes = "".join(f" {cause.capitalize()}: {count:,}." for cause, count in dropped.items())
        raise SwaysimError(f"{events.files[0].name} has no retweets to use.{causes}{types.hint()}")
    if dropped:
        _forget_idle(events)
    check_limit("users", len(events.accounts.ids))

    settings = {
        "files": [name_of(table) for table in tables],
        "columns": events.columns,
        "types": types.keep or None,
        "dates": dates,
        "from": None if since is None else str(since),
        "until": None if until is None else str(until),
        "excluded": 0 if unwanted is None else len(unwanted),
        "max_bad": max_bad,
    }
    return Log(
        events.accounts,
        source=rows["source"],
        target=rows["target"],
        time=rows["time"] if clock.needed else np.zeros(len(events)),
        weight=rows.get("weight"),
        times=times,
        synthetic=any(map(is_synthetic, tables)),
        settings=settings,
        dropped=dropped,
        warnings=(*warnings, *look_alikes(events.accounts.ids)),
        unsure=_check_order(events) if source is None and target is None else None,
    )


def _distinct_tables(files: Any) -> list[Table]:
    """A file that two patterns both match is read once."""
    single = isinstance(files, str | pd.DataFrame | IOBase) or not isinstance(files, Iterable)
    tables = {
        Path(table).resolve() if isinstance(table, str | PathLike) else id(table): table
        for table in ([files] if single else files)
    }
    if not tables:
        raise SwaysimError("There is no log to read: the list of files is empty.")
    return list(tables.values())


def _check_order(events: Events) -> Columns | None:
    """Refuse files that seem to have the author first. Returns the columns that stay unclear."""
    unclear = None
    for columns, files in events.unsure.items():
        every = len(files) == len(events.files)
        rows = slice(None) if every else np.isin(events.rows["file"], [*files])
        source, target = (events.rows[side][rows] for side in SIDES)
        if not check_order(source, target, columns, events.files[min(files)].name):
            unclear = columns
    return unclear


def _drop_outside(events: Events, span: tuple[float, float], dated: bool) -> dict[str, int]:
    if not len(events) or np.isinf(span).all():
        return {}
    first, last = events.rows["time"].min(), events.rows["time"].max()
    dropped = {
        "before --from": events.drop(events.rows["time"] < span[0]),
        "after --until": events.drop(events.rows["time"] > span[1]),
    }
    if not len(events):
        raise SwaysimError(
            "--from and --until leave nothing: the log runs from "
            f"{spell(first, dated)} to {spell(last, dated)}."
        )
    return dropped


def _drop_strays(events: Events, span: tuple[float, float], dated: bool) -> np.ndarray:
    """Record and drop times such as 1970, and count them by file. A user's cut vouches for them."""
    rows = events.rows
    early, late = strays(rows["time"], dated)
    far = (early & np.isinf(span[0])) | (late & np.isinf(span[1]))
    for faults, at in events.by_file(far):
        spelled = pa.array([spell(moment, dated) for moment in rows["time"][at[:SHOWN]]])
        faults.add(rows["line"][at], STRAY, spelled)
    counts = np.bincount(rows["file"][far], minlength=len(events.files))
    events.drop(far)
    return counts


def _drop_repeats(events: Events, times: Times) -> int:
    rows = events.rows
    count = events.drop(repeats.same_tweet(rows)) if "tweet" in rows else 0
    named = "tweet" in rows and rows["tweet"].all()
    timed = rows["time"] != (0 if times == "none" else np.inf)
    if len(events.files) == 1 or named or not timed.any():
        return count
    repeated = repeats.same_moment(rows) & timed
    if repeats.tells_moments(rows["time"], times != "numbers"):
        return count + events.drop(repeated)
    if repeated.any():
        faults, at = events.by_file(repeated)[0]
        raise SwaysimError(
            f"{faults.at(rows['line'][at[0]])} also stands in an earlier file, like "
            f"{repeated.sum():,} rows in all. Times this coarse cannot tell one retweet in two "
            "exports from two retweets. Give a tweet id column with --tweet, or join the files: "
            "in one file, every row counts."
        )
    return count


def _drop_accounts(events: Events, names: pa.Array, warnings: list[str]) -> int:
    found = events.accounts.find(names)
    if (found < 0).any():
        absent = listing(names.filter(found < 0).to_pylist())
        warnings.append(f"Accounts to exclude that match nobody in the log: {absent}.")
    unwanted = np.zeros(len(events.accounts.ids), dtype=bool)
    unwanted[found[found >= 0]] = True
    return events.drop(unwanted[events.rows["source"]] | unwanted[events.rows["target"]])


def _forget_idle(events: Events) -> None:
    """Drop the accounts that stood only in rows that were left out."""
    active, renumbered = used_rows(len(events.accounts.ids), *(events.rows[side] for side in SIDES))
    if not active.all():
        events.accounts = events.accounts.keep(active)
        for side in SIDES:
            events.rows[side] = renumbered[events.rows[side]]
