"""Ids are text, and never pass through a float."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.faults import Faults, listing

_FLAWS = {
    r"^$": "the {role} is missing",
    r"^~?\d(\.\d+)?[eE]\+\d+$|^\d{16,}\.0+$": (
        "the {role} {{}} was rounded as a number; export the column again as text"
    ),
    "\ufffd": "the {role} {{}} is not UTF-8; save the file as 'CSV UTF-8'",
    r"[\x00-\x1f]": "the {role} {{}} holds a line break or another control character",
}


def to_arrow(cells: Sequence[Any] | pd.Series | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cells as one plain Arrow array. Cells of mixed types become text."""
    if isinstance(cells, pd.Series) and isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.start_time
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        try:
            cells = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            cells = pa.array([_as_text(cell) for cell in cells], pa.string())
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type in (pa.binary(), pa.large_binary()) or pa.types.is_duration(cells.type):
        return pa.array(map(_as_text, cells.to_pylist()), pa.string())
    if cells.type in (pa.large_string(), pa.string_view(), pa.null()):
        return cells.cast(pa.string())
    return pa.nulls(len(cells), pa.string()) if pa.types.is_nested(cells.type) else cells


def _as_text(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(cell) if pd.api.types.is_scalar(cell) and not pd.isna(cell) else None


def as_text(cells: pa.Array) -> pa.Array:
    """Cells as text, empty where missing. A float too large to be exact is marked with `~`."""
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        exact = (np.abs(values) < 2.0 ** (np.finfo(values.dtype).nmant + 1)) & (
            values == values.round()
        )
        whole = pa.array(np.where(exact, values, 0).astype(np.int64)).cast(pa.string())
        others = [f"~{value:e}" if abs(value) > 1e7 else str(value) for value in values[~exact]]
        cells = pc.replace_with_mask(whole, ~exact, pa.array(others, pa.string()))
        return pc.if_else(np.isnan(values), "", cells)
    return cells.cast(pa.string()).fill_null("")


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts a regular expression is found in."""
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def tidy(ids: pa.Array) -> pa.Array:
    """Undo what saving does to ids: padding, split accents, `12.0` for 12 and R's `1e+05`."""
    ids = pc.utf8_trim_whitespace(ids)
    if pc.any(pc.starts_with(ids, "=")).as_py():  # ="007" keeps a number as text in Excel
        ids = pc.replace_substring_regex(ids, r'^="(\d+)"$', r"\1")
    if not pc.all(pc.string_is_ascii(ids), min_count=0).as_py():
        ids = pa.array([unicodedata.normalize("NFC", text) for text in ids.to_pylist()])
    floats = matches(ids, r"^(\d{1,15}\.0|\d(\.\d)?e\+0[5-9])$")
    if floats.any() and np.mean(floats | matches(ids, r"^\d*$")) > 0.9:  # the ids are numbers
        whole = ids.filter(floats).cast(pa.float64()).cast(pa.int64()).cast(pa.string())
        ids = pc.replace_with_mask(ids, floats, whole)
    return ids


def _all_digits(ids: pa.Array) -> bool:
    return pc.all(pc.ascii_is_decimal(ids), min_count=0).as_py()


def look_alikes(ids: pa.Array) -> list[str]:
    """A warning about ids that may be one account, typed in two ways."""
    if _all_digits(ids):
        return []
    folded = pc.utf8_lower(pc.utf8_trim(pc.utf8_normalize(ids, "NFKC"), "@."))
    codes = folded.dictionary_encode().indices.to_numpy()
    alike = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if not len(alike):
        return []
    shown = listing(ids.take(alike[np.argsort(codes[alike], kind="stable")]).to_pylist())
    return [
        f"Ids that differ only in case, letter width, '@' or '.' count as different users: {shown}."
    ]


class Names:
    """Distinct ids as they were written, tidied, checked and put in order.

    Attributes:
        ids: The usable ids, shorter ones first, so that numbers are in their natural order.
        rows: For each written id, its position in `ids`, or -1 if it is unusable.
    """

    def __init__(self, written: pa.Array) -> None:
        flawed, self._tidied = np.zeros(len(written), dtype=bool), written
        if not _all_digits(written):
            self._tidied = tidy(written)
            flawed = matches(self._tidied, "|".join(_FLAWS))
        keys = pa.table({"length": pc.binary_length(self._tidied), "id": self._tidied})
        order = pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")]).to_numpy()
        order = order[~flawed[order]]
        ranked = self._tidied.take(order)
        new = np.ones(len(order), dtype=bool)
        new[1:] = pc.not_equal(ranked[1:], ranked[:-1]).to_numpy(zero_copy_only=False)
        self.ids = ranked.filter(new)
        self.rows = np.full(len(written), -1, dtype=np.int32)
        self.rows[order] = np.cumsum(new) - 1

    def reject(self, codes: np.ndarray, lines: np.ndarray, role: str, faults: Faults) -> None:
        """Record why each of these written ids is unusable."""
        values = self._tidied.take(codes)
        for pattern, reason in _FLAWS.items():
            found = matches(values, pattern)
            faults.add(lines[found], reason.format(role=role), values.filter(found))
            lines, values = lines[~found], values.filter(~found)


def read_ids(block: Block, roles: list[str], usable: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """The ids in some columns, and each cell's position among them, roles × rows.

    Rows with an unusable id are recorded, and cleared in `usable`.
    """
    written = pa.concat_arrays([as_text(block.columns[role]) for role in roles]).dictionary_encode()
    names, codes = Names(written.dictionary), written.indices.to_numpy().reshape(len(roles), -1)
    rows = names.rows[codes]
    for at, role in enumerate(roles):
        bad = usable & (rows[at] < 0)
        names.reject(codes[at, bad], block.lines[bad], role, block.faults)
        usable &= ~bad
    return names.ids, rows


def used_ids(ids: pa.Array, used: np.ndarray, rows: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """The ids whose positions occur in `used`, and the positions `rows` among those."""
    occurs = np.zeros(len(ids), dtype=bool)
    occurs[used] = True
    return ids.filter(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[rows]
