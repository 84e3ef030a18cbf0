"""Retweets that stand in a log more than once, as where two exports overlap."""

import numpy as np
import pandas as pd

from swaysim.calibration.reading.times import DAY

Rows = dict[str, np.ndarray]


def same_tweet(rows: Rows) -> np.ndarray:
    """Rows whose tweet id, retweeter and author stood in an earlier row."""
    tweet = rows["tweet"]
    table = _suspects(np.flatnonzero(tweet), rows, ["tweet", "source", "target"])
    repeated = np.zeros(len(tweet), dtype=bool)
    repeated[table.index[table.duplicated()]] = True
    return repeated


def same_moment(rows: Rows) -> np.ndarray:
    """Rows whose retweeter, author and time stood as often in an earlier file.

    Within one file such rows are separate retweets. Two different tweet ids are, too.
    """
    file, time = rows["file"], rows["time"]
    starts = np.flatnonzero(np.diff(file.astype(np.int32), prepend=-1))
    firsts, lasts = np.minimum.reduceat(time, starts), np.maximum.reduceat(time, starts)
    covering = np.searchsorted(np.sort(firsts), time, "right") - np.searchsorted(
        np.sort(lasts), time
    )
    key = ["source", "target", "time", *(["weight"] if "weight" in rows else [])]
    table = _suspects(np.flatnonzero(covering > 1), rows, key)
    table["turn"] = table.assign(file=file[table.index]).groupby([*key, "file"]).cumcount()
    named = rows["tweet"][table.index] != 0 if "tweet" in rows else np.zeros(len(table), bool)
    order = np.argsort(~named, kind="stable")  # a row with an id is the one to keep
    repeated = np.zeros(len(time), dtype=bool)
    repeated[table.index[order][table.iloc[order].duplicated() & ~named[order]]] = True
    return repeated


def tells_moments(times: np.ndarray, dated: bool) -> bool:
    """Whether times are fine enough that equal rows in two files are one retweet."""
    sample = times[:: 1 + len(times) // 10_000]
    return bool(np.any(sample % DAY) if dated else len(np.unique(sample)) > len(sample) / 2)


def _suspects(among: np.ndarray, rows: Rows, key: list[str]) -> pd.DataFrame:
    """The rows whose key may occur twice. Sorting hashes is far quicker than grouping all rows."""
    hashes = np.zeros(len(among), np.uint64)
    for role in key:
        column = rows[role][among]
        hashes ^= column.view(np.uint64) if column.itemsize == 8 else column.astype(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    ranked = np.sort(hashes)
    among = among[pd.Series(hashes).isin(ranked[1:][ranked[1:] == ranked[:-1]])]
    return pd.DataFrame({role: rows[role][among] for role in key}, index=among)
