"""Some rows of a table, with a column for each role."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from swaysim.calibration.reading.faults import Faults


@dataclass(frozen=True)
class Block:
    """Some rows of a table.

    Attributes:
        columns: The cells, by role: text from a text file, of any type otherwise.
        lines: Where each row stands in its file.
        faults: Where to record the rows that cannot be used.
        headings: What the file calls each role's column, where it has a header.
        skipped: How many records were no retweets, and are not among the rows.
        semicolons: Whether semicolons part the cells, as where a comma is the decimal mark.
    """

    columns: dict[str, pa.Array]
    lines: np.ndarray
    faults: Faults
    headings: dict[str, str]
    skipped: int = 0
    semicolons: bool = False

    def keep(self, rows: np.ndarray) -> Block:
        """The rows where a mask is true."""
        if rows.all():
            return self
        columns = {role: cells.filter(rows) for role, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def reject(self, bad: np.ndarray, usable: np.ndarray, role: str, reason: str) -> None:
        """Record rows as unusable, and clear them in `usable`. Their cells fill `reason`'s `{}`."""
        if (rows := bad & usable).any():
            self.faults.add(self.lines[rows], reason, self.columns[role].filter(rows))
            usable &= ~rows
