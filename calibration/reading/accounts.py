"""Finding accounts by id or by handle."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.faults import listing, quote
from swaysim.calibration.reading.numbers import plain_digits


def _fold(names: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_ltrim(names, "@"))


@dataclass(frozen=True, eq=False)
class Accounts:
    """Ids, and each handle that an account has used.

    Attributes:
        ids: The ids. An account's position here is its row.
        handles: Handles, the latest last. None if the source has none.
        owners: The row of each handle's account.
    """

    ids: pa.Array
    handles: pa.Array | None = None
    owners: np.ndarray | None = None

    def latest_handles(self) -> np.ndarray | None:
        """Each account's latest handle, or empty text."""
        if self.handles is None or self.owners is None:
            return None
        latest = np.full(len(self.ids), -1)
        np.maximum.at(latest, self.owners, np.arange(len(self.owners)))
        handles = self.handles.take(pa.array(latest, mask=latest < 0))
        return handles.fill_null("").to_numpy(zero_copy_only=False)

    def keep(self, kept: np.ndarray) -> Accounts:
        """The accounts where a mask is true."""
        if self.handles is None or self.owners is None:
            return Accounts(self.ids.filter(kept))
        rows, owned = np.cumsum(kept) - 1, kept[self.owners]
        return Accounts(self.ids.filter(kept), self.handles.filter(owned), rows[self.owners[owned]])

    def find(self, names: pa.Array) -> np.ndarray:
        """The row of each name, or -1.

        A name is an exact id, or else a handle in any letter case, with or without its `@`. Where
        the source has no handles, its ids may be handles, and are matched as such.
        """
        rows = self._exactly(names)
        if (rows < 0).any():  # a list of ids and handles may still have formatted numbers
            rows = np.where(rows < 0, self._exactly(plain_digits(names)), rows)
        if not len(missing := np.flatnonzero(rows < 0)):
            return rows
        wanted = _fold(names.take(missing))
        handles = _fold(self.ids if self.handles is None else self.handles)
        used = np.flatnonzero(pc.is_in(handles, wanted))
        owners: dict[str, set[int]] = {}
        for handle, at in zip(handles.take(used).to_pylist(), used.tolist(), strict=True):
            owners.setdefault(handle, set()).add(at if self.owners is None else self.owners[at])
        for at, handle in zip(missing.tolist(), wanted.to_pylist(), strict=True):
            if len(candidates := sorted(owners.get(handle, [-1]))) > 1:
                raise SwaysimError(
                    f"{quote(names[at].as_py())} could be any of the accounts "
                    f"{listing(self.ids.take(candidates).to_pylist())}. Give the id."
                )
            rows[at] = candidates[0]
        return rows

    def _exactly(self, names: pa.Array) -> np.ndarray:
        named = np.flatnonzero(pc.is_in(self.ids, names))  # hashes the names, which are fewer
        found = pc.index_in(names, self.ids.take(named)).fill_null(-1).to_numpy()
        return np.append(named, -1)[found]
