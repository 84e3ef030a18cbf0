"""Whether a log has the author first. Many accounts retweet, and few are retweeted."""

from shlex import quote
from typing import NamedTuple

import numpy as np

from swaysim.abm.errors import SwaysimError

_FEWEST = 50  # retweets. In fewer, a lopsided count may be chance.


class Columns(NamedTuple):
    """The columns taken for the retweeter and the author, by name or by position."""

    source: str = "1"
    target: str = "2"

    def tell(self) -> bool:
        """Whether the names say who retweets. Some tools call the author `source`."""
        return "retweet" in "".join(self).lower() or "author" in self.target.lower()

    def ask(self, doubt: str) -> SwaysimError:
        """The error that asks which way round the columns are."""
        source, target = map(quote, self)
        return SwaysimError(
            f"{doubt} If the author is in column {source}, add --source {target} --target "
            f"{source}. If the retweeter is, add --source {source} --target {target}."
        )


def check_order(source: np.ndarray, target: np.ndarray, columns: Columns, file: str) -> bool:
    """Refuse rows whose sources look like the authors. Returns whether their targets do.

    Two rows share their author more often than their retweeter: 3.5 times as often in conover-2010.
    Messages, which have no such rule, stay under the factor 2 (1.6 in SNAP's CollegeMsg).
    """
    first, second = (np.square(np.bincount(ends), dtype=float).sum() for ends in (source, target))
    if len(source) >= _FEWEST and first > 2 * second:
        raise columns.ask(
            f"{file} seems to have the author first: far fewer accounts dominate its sources than "
            "its targets."
        )
    return bool(second > 2 * first)


def check_anchors(
    source: np.ndarray, target: np.ndarray, anchors: np.ndarray, columns: Columns
) -> None:
    """Where nothing else tells the order, anchors are as a rule the ones who get retweeted."""
    given, received = np.count_nonzero(anchors[source]), np.count_nonzero(anchors[target])
    if given > 2 * received + _FEWEST:
        raise columns.ask(
            f"The anchors retweet {given:,} times and are retweeted {received:,} times, so the log "
            "may have the author first."
        )
