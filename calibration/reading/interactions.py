"""Which rows are retweets, in a log that also holds mentions, replies and quotes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from numbers import Real

import numpy as np
import pyarrow as pa

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.calibration.reading.cells import distinct
from swaysim.calibration.reading.columns import plain
from swaysim.calibration.reading.faults import listing

KEPT, UNKNOWN, SKIPPED = 1, 0, -1
_RETWEET = re.compile(r"rt|(retweet|repost|reblog|boost)(s|ed)?|(re)?share[sd]?")
_OTHER = re.compile(
    r"mt|re|qt|(user|at|in)?(mention|reply|replie|quote)\w{0,12}|(like|follow|comment)(s|e?d)?"
)
# Unlike these, `RT` or `shared` alone could be anything.
_TELLING = re.compile("retweet|repost|mention|repl|quote")


def _word(cell: object) -> str:
    """A type as it is compared. A code keeps its sign, and `1.0` is `1`."""
    try:
        return f"{float(str(cell)):.15g}"
    except ValueError:
        return plain(cell)


def _meaning(word: str) -> int:
    return KEPT if _RETWEET.fullmatch(word) else SKIPPED if _OTHER.fullmatch(word) else UNKNOWN


class Types:
    """Reads the type columns of a log's blocks.

    Attributes:
        keep: The types that the user chose in place of retweets, if any.
        seen: The types that were read.
    """

    def __init__(self, keep: str | Iterable[object] | None) -> None:
        if isinstance(keep, str | Real):
            keep = str(keep).split(",")
        self.keep = [] if keep is None else list(map(_word, keep))
        self.seen: set[str] = set()

    def read(self, cells: pa.Array) -> np.ndarray:
        """`KEPT`, `SKIPPED` or `UNKNOWN` for each row."""
        texts, codes = distinct(cells)
        self.seen.update(words := list(map(_word, texts.to_pylist())))
        chosen = (KEPT if word in self.keep else SKIPPED for word in words)
        return np.fromiter(chosen if self.keep else map(_meaning, words), np.int8)[codes]

    def check_chosen(self) -> None:
        """Refuse a chosen type that no row has."""
        for word in self.keep:
            if word not in self.seen:
                choices = sorted(self.seen)[:50]
                raise SwaysimError(f"No row has the type '{word}'. {suggest(word, choices)}")

    def hint(self) -> str:
        """What to add to the message that a log has no retweets."""
        types = listing(sorted(self.seen))
        return f" Its types are {types}: choose with --keep-types." if self.seen else ""


def unknown_beside_retweets(types: np.ndarray, files: np.ndarray) -> np.ndarray:
    """Rows of an unknown type in a file that marks its retweets.

    In any other file the column is about something else, like Gephi's `Directed`.
    """
    return (types == UNKNOWN) & np.isin(files, np.unique(files[types == KEPT]))


def find_type_column(rows: Sequence[Sequence[object]], taken: dict[str, int]) -> dict[str, int]:
    """The role `type` for a spare column that mostly holds types, whatever it is called."""
    for at, cells in enumerate(zip_longest(*rows)):
        if at in taken.values():
            continue
        texts = Counter(cell for cell in cells if isinstance(cell, str) and len(cell) < 30)
        types = [text for text, _ in texts.most_common(9) if _meaning(plain(text)) != UNKNOWN]
        telling = len(types) > 1 or any(_TELLING.search(plain(text)) for text in types)
        if telling and sum(texts[text] for text in types) > len(cells) / 2:
            return {"type": at}
    return {}
