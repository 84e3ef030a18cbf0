"""Whether a log has the author first. Many accounts retweet, and few are retweeted."""

from typing import Literal

import numpy as np

from swaysim.abm.errors import SwaysimError

# Why the source is taken to retweet: the file or the user `said` so, the columns have `names` such
# as `source` that some tools use the other way round, or only their `position` tells.
Order = Literal["said", "names", "position"]

_FEWEST = 50  # retweets. In fewer, a lopsided count may be chance.
_FIX = (
    "If the author comes first, add --source 2 --target 1. "
    "If the retweeter does, add --source 1 --target 2."
)


def check_order(source: np.ndarray, target: np.ndarray, file: str) -> None:
    """Refuse rows without a header whose first column looks like the authors.

    Two rows share their author more often than their retweeter: 3.5 times as often in conover-2010.
    Messages, which have no such rule, stay under the factor 2 (1.6 in SNAP's CollegeMsg).
    """
    if len(source) < _FEWEST:
        return
    first, second = np.bincount(source).astype(float), np.bincount(target).astype(float)
    if first @ first > 2 * (second @ second):
        raise SwaysimError(
            f"{file} has no header, and seems to have the author first: its first column is "
            f"dominated by far fewer accounts than its second. {_FIX}"
        )


def doubt_order(
    source: np.ndarray, target: np.ndarray, anchors: np.ndarray, order: Order
) -> list[str]:
    """Anchors are as a rule the ones who get retweeted.

    If not, a log without a header is refused. One whose header says `source` gets a warning.
    """
    if order == "said":
        return []
    given, received = np.count_nonzero(anchors[source]), np.count_nonzero(anchors[target])
    if given <= 2 * received + _FEWEST:
        return []
    doubt = (
        f"The anchors retweet {given:,} times and are retweeted {received:,} times, so the log may "
        "have the author first."
    )
    if order == "position":
        raise SwaysimError(f"{doubt} It has no header to tell. {_FIX}")
    return [
        f"{doubt} If so, name the retweeter's column with --source, the author's with --target."
    ]
