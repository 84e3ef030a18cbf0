"""Rows that cannot be used: counted, shown by line number, and refused if there are many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from swaysim.abm.errors import SwaysimError

SHOWN = 5


def quote(value: object) -> str:
    """A user's text for a message: short, and with control characters spelled out."""
    text = "" if value is None else str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Iterable[object], most: int = 10) -> str:
    """The first few values, quoted, and how many more there are."""
    every = list(values)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quote, every[:most])) + more


@dataclass
class Faults:
    """The unusable rows of one file or table. Threads may add to it at the same time.

    Attributes:
        name: How messages refer to the file.
        unit: `line` in a text file, `row` elsewhere. Both count from 1.
        hint: What to try, if the cause seems to lie in the options.
    """

    name: str
    unit: str = "line"
    hint: str = ""
    _counts: list[int] = field(default_factory=list)
    _examples: list[tuple[int, str]] = field(default_factory=list)

    def add(
        self, lines: Sequence[int] | np.ndarray, reason: str, values: pa.Array | None = None
    ) -> None:
        """Record rows. `values` lie beside `lines`, and fill the `{}` in `reason`."""
        self._counts.append(len(lines))
        for row, line in enumerate(lines[:SHOWN]):
            text = reason if values is None else reason.format(quote(values[row].as_py()))
            self._examples.append((int(line), text))

    @property
    def count(self) -> int:
        """How many rows were recorded."""
        return sum(self._counts)

    def at(self, line: int) -> str:
        """A place in the file, to start a message with."""
        return f"{self.name}, {self.unit} {line}"

    def settle(self, good: int, max_bad: float) -> list[str]:
        """A warning if rows were left out. Several, and over `max_bad` of all, is an error."""
        if not 0 <= max_bad <= 1:
            raise SwaysimError(f"--max-bad is a share between 0 and 1, not {max_bad:g}.")
        if not (bad := self.count):
            return []
        examples = sorted(set(self._examples))[:SHOWN]
        shown = [f"{self.unit} {line}: {reason}" for line, reason in examples]
        shown += ["..."] * (bad > SHOWN)
        share = f"{bad:,} of {good + bad:,} rows in {self.name}"
        if not good or (bad > max_bad * (good + bad) and (bad > 1 or not max_bad)):
            fix = (
                self.hint
                or "Correct them" + ", or raise --max-bad to leave them out" * bool(good) + "."
            )
            raise SwaysimError("\n  ".join([f"{share} cannot be used.", *shown, fix]))
        return [f"Left out {share} ({'; '.join(shown)})."]
