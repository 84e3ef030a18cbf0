"""The errors that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class SwaysimError(ValueError):
    """Bad input. The message names the cause and the fix, and is all that the command prints."""


class Unsupported(SwaysimError):
    """The data cannot support a fit or an analysis. `calibrate` leaves it out, and says why."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to a mistyped word, or else lists the choices."""
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(str(word).lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_lower.values())}." if by_lower else "There are none."
