"""Columns of any type as plain Arrow arrays, and as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype


def to_arrow(cells: Sequence[Any] | pd.Series | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cells as one plain Arrow array. Cells of mixed types become text."""
    if isinstance(cells, pd.Series) and cells.dtype == object and infer_dtype(cells) == "datetime":
        cells = cells.map(_cell_text)  # Arrow would give all the first one's offset from UTC
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        try:
            cells = pa.array(cells, from_pandas=True)
        except pa.ArrowException, OverflowError, TypeError:
            cells = pa.array(map(_cell_text, cells), pa.string())
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if isinstance(cells.type, pa.BaseExtensionType):  # periods, intervals, UUIDs
        if cells.type.extension_name == "pandas.period":
            return to_arrow(cells.to_pandas().dt.start_time)
        return pa.array([cell and str(cell) for cell in cells.to_pylist()], pa.string())
    if cells.type in (pa.binary(), pa.large_binary()) or pa.types.is_duration(cells.type):
        return pa.array(map(_cell_text, cells.to_pylist()), pa.string())
    if cells.type in (pa.large_string(), pa.string_view(), pa.null()):
        return cells.cast(pa.string())
    return pa.nulls(len(cells), pa.string()) if pa.types.is_nested(cells.type) else cells


def _cell_text(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))  # one gap makes pandas turn a column of ids into floats
    return str(cell) if pd.api.types.is_scalar(cell) and not pd.isna(cell) else None


def as_text(cells: pa.Array) -> pa.Array:
    """Cells as text, empty where missing. A float too large to be exact is marked with `~`."""
    if not pa.types.is_floating(cells.type):
        texts = cells if cells.type == pa.string() else cells.cast(pa.string())
        return texts.fill_null("") if texts.null_count else texts
    values = cells.to_numpy(zero_copy_only=False)
    exact = (np.abs(values) < 2.0 ** (np.finfo(values.dtype).nmant + 1)) & (
        values == values.round()
    )
    whole = pa.array(np.where(exact, values, 0).astype(np.int64)).cast(pa.string())
    others = [f"~{value:e}" if abs(value) > 1e7 else str(value) for value in values[~exact]]
    texts = pc.replace_with_mask(whole, ~exact, pa.array(others, pa.string()))
    return pc.if_else(np.isnan(values), "", texts)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts a regular expression is found in."""
    found = pc.match_substring_regex(texts, pattern)
    return found.to_numpy(zero_copy_only=False, writable=True)


def distinct(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts of a column, and each cell's position among them."""
    encoded = as_text(cells).dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()
