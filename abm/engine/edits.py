"""What interventions change in one step. The dataset's graph itself is never touched.

Sets of users are words (see `words.py`). A number may instead be an array, one for each replicate.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from swaysim.abm.rules.base import Rule
lazy from swaysim.abm.engine.world import World

Amount = float | np.ndarray
TieKind = Literal["all", "across", "within"]

# An added tie lets `listener` hear `source` in the given lanes. A source one past the last user
# is a bot that holds `opinion`. The tie counts in u, and in the persistence term only if `in_k`.
# It can stand for several like `accounts`, whose weights it adds up.
ADDED_TIE = np.dtype(
    [
        ("listener", "u4"),
        ("source", "u4"),
        ("lanes", "u8"),
        ("weight", "f4"),
        ("opinion", "f4"),
        ("accounts", "f4"),
        ("in_k", "?"),
    ],
    align=True,
)


def added_ties(count: int, **columns: object) -> np.ndarray:
    """An array of `ADDED_TIE` with these columns, each for one account, and zero in the others."""
    ties = np.zeros(count, ADDED_TIE)
    for name, values in ({"accounts": 1} | columns).items():
        ties[name] = values
    return ties


@dataclass(frozen=True, eq=False)
class Filter:
    """Changes how some ties are heard.

    Attributes:
        listeners: Whose feed it applies to.
        sources: Whom it applies to in those feeds.
        bots: The lanes in which it applies to bots too.
        ties: Only ties across camps, or within them, by the replicate's own spins.
        gain: Multiplies the tie in u's numerator.
        renormalise: Whether the gain multiplies it in u's denominator too.
        share: Only this share of those ties, the same ones at every step.
        purpose: Keys the draw of that share.
        echo: For each tie, also hear the mean opinion of the other camp (`across`), or one's own.
    """

    listeners: np.ndarray
    sources: np.ndarray
    bots: int = 0
    ties: TieKind = "all"
    gain: Amount = 1.0
    renormalise: bool = False
    share: Amount = 1.0
    purpose: str = ""
    echo: Literal["across", "within"] | None = None


@dataclass(frozen=True, eq=False)
class Push:
    """Adds `shift` to H or to the drift, and multiplies the coupling by `scale`."""

    who: np.ndarray
    shift: Amount = 0.0
    scale: Amount = 1.0


@dataclass
class Edits:
    """The edits in force. The world starts each step with none, so nothing needs undoing.

    Attributes:
        ties: Arrays of `ADDED_TIE`. Hand in the same array again and it is not sorted again.
        filters: Applied to each tie in turn.
        pushes: Applied to each user in turn.
        pinned: Sets of users who keep their opinion.
        rules: Sets of users with the rule that they follow. A later one wins.
    """

    ties: list[np.ndarray] = field(default_factory=list)
    filters: list[Filter] = field(default_factory=list)
    pushes: list[Push] = field(default_factory=list)
    pinned: list[np.ndarray] = field(default_factory=list)
    rules: list[tuple[np.ndarray, Rule]] = field(default_factory=list)


class Action:
    """An intervention at work in one world. Each step calls these methods, in this order."""

    world: World

    def __getstate__(self) -> dict[str, object]:
        """The world is held weakly, and hands itself in again when it is copied."""
        return {name: value for name, value in vars(self).items() if name != "world"}

    def join(self) -> None:
        """Bring in accounts."""

    def remove(self) -> None:
        """Take accounts out, with `world.remove`."""

    def wire(self) -> None:
        """Add ties and filters."""

    def watch(self) -> None:
        """Read the state as it is measured."""

    def act(self) -> None:
        """Change opinions, and add pushes, pins and rules."""
