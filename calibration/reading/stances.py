"""Anchors, outside labels, and lists of accounts to leave out."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.calibration.reading import MAX_BAD
from swaysim.calibration.reading.accounts import Accounts
from swaysim.calibration.reading.cells import as_text, distinct, matches
from swaysim.calibration.reading.faults import Faults, listing, quote
from swaysim.calibration.reading.ids import read_ids
from swaysim.calibration.reading.layouts import ID_LIST, STANCES
from swaysim.calibration.reading.numbers import plain_numbers, tidy_numbers
from swaysim.calibration.reading.sources import Table, read_table

type StanceTable = Table | Mapping[Any, Any] | pd.Series
_UNKNOWN = {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", ".", "-", "?"}


def _stance_words(texts: pa.Array) -> list[str]:
    numbers = plain_numbers(tidy_numbers(texts)) + 0.0  # −0 is 0
    words = (unicodedata.normalize("NFKC", text).strip().casefold() for text in texts.to_pylist())
    return [word if np.isnan(x) else f"{x:.15g}" for word, x in zip(words, numbers, strict=True)]


def stance_word(value: object) -> str:
    """A stance as it is compared: `Left ` is `left`, and `+1.0` is `1`."""
    return _stance_words(pa.array([str(value)]))[0]


def read_words(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each cell as `stance_word` spells it, and whether it says anything, unlike `n/a`."""
    texts, codes = distinct(cells)
    words = _stance_words(texts)
    if "+" in words:  # then a dash is a side, and no blank
        words = [{"+": "1", "-": "-1"}.get(word, word) for word in words]
    known = [word not in _UNKNOWN for word in words]
    return np.array(words, dtype=object)[codes], np.array(known, dtype=bool)[codes]


class Sides(NamedTuple):
    """The two stances, as `stance_word` spells them."""

    negative: str
    positive: str


def order_sides(words: Iterable[str], positive: object = None) -> Sides:
    """Two stances in order: `positive` is the larger number or the later word, unless given."""
    sides = sorted(words)
    try:
        sides.sort(key=float)
    except ValueError:
        sides.sort()
    if positive is not None:
        if stance_word(positive) not in sides:
            raise SwaysimError(f"--positive '{positive}' is no stance. {suggest(positive, sides)}")
        sides.sort(key=stance_word(positive).__eq__)
    return Sides(*sides)


@dataclass(frozen=True, eq=False)
class Stances:
    """Who holds which stance, as a file says it.

    Attributes:
        users: Ids or handles.
        words: Each one's stance, as `stance_word` spells it.
        lines: Where each stands in the file.
        faults: The file.
        warnings: Rows that were left out.
    """

    users: pa.Array
    words: np.ndarray
    lines: np.ndarray
    faults: Faults
    warnings: list[str]

    def sides(self, positive: object = None) -> Sides:
        """The negative and the positive stance. There must be exactly two."""
        counts = Counter(self.words).most_common()
        if len(counts) < 2:
            found = f"only the stance {quote(counts[0][0])}" if counts else "no stances"
            raise SwaysimError(f"{self.faults.name} has {found}. It needs users of two camps.")
        if len(counts) > 2:
            odd = counts[-1][0]
            raise SwaysimError(
                f"{self.faults.at(self.lines[np.argmax(self.words == odd)])}: {quote(odd)} is one "
                f"of {len(counts)} stances ({listing(word for word, _ in counts)}). "
                "There must be exactly two."
            )
        return order_sides((word for word, _ in counts), positive)

    def spins(self, accounts: Accounts, sides: Sides) -> tuple[np.ndarray, list[str]]:
        """±1 or 0 for each account, and the names that match nobody."""
        rows = accounts.find(self.users)
        signs = (self.words == sides.positive).astype(np.int8) - (self.words == sides.negative)
        spins, found = np.zeros(len(accounts.ids), np.int8), (rows >= 0) & (signs != 0)
        spins[rows[found]] = signs[found]
        for at in np.flatnonzero(found & (spins[rows] != signs))[:1]:
            other = self.lines[found & (rows == rows[at])][-1]
            raise SwaysimError(
                f"{self.faults.at(self.lines[at])}: {quote(self.users[at].as_py())} has the other "
                f"stance on {self.faults.unit} {other}. Keep one of the two."
            )
        return spins, self.users.filter(rows < 0).unique().to_pylist()


def read_stances(table: StanceTable, what: str, max_bad: float = MAX_BAD) -> Stances:
    """Read `user,stance` rows. A row with no stance is somebody who was not labelled."""
    if isinstance(table, Mapping | pd.Series):
        table = pd.DataFrame(list(table.items()), columns=["user", "stance"], dtype=object)
    block = read_table(table, replace(STANCES, what=what))
    words, usable = read_words(block.columns["stance"])
    ids, (rows,) = read_ids(block, ["user"], usable)
    warnings = block.faults.settle(usable.sum(), max_bad)
    users, lines = ids.take(rows[usable]), block.lines[usable]
    return Stances(users, words[usable], lines, block.faults, warnings)


def read_id_list(table: Table | Iterable[object]) -> pa.Array:
    """Ids or handles from a file with one a line, a table or a list. Each must be usable."""
    if not isinstance(table, str | PathLike | pd.DataFrame):
        table = pd.DataFrame(
            {"user": list(table) if isinstance(table, Iterable) else [table]}, dtype=object
        )
    block = read_table(table, ID_LIST)
    usable = matches(as_text(block.columns["user"]), r"\S")
    ids, _ = read_ids(block, ["user"], usable)
    block.faults.hint = "Correct them."
    block.faults.settle(usable.sum(), max_bad=0)
    return ids
