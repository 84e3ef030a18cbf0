"""The labels that a panel's waves go by: `W1`, `Wave 2` and Excel's `Jan-20`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import distinct, matches
from swaysim.calibration.reading.faults import listing

_MONTH = r"(?i)^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_LABEL = r"^\s*(\pL+)[\s_.#'-]*(\d+)\s*$"


def spell_out_waves(block: Block) -> Block:
    """The block with each labelled time as a number or a date. Other times stay as they are."""
    cells = block.columns["time"]
    if cells.type != pa.string() or not matches(cells[:20].fill_null(""), _LABEL).any():
        return block
    texts, codes = distinct(cells)
    if np.mean((labelled := matches(texts, _LABEL))[codes]) < 0.5:
        return block
    labels, file = texts.filter(labelled), block.faults.name
    words = pc.utf8_lower(pc.replace_substring_regex(labels, _LABEL, r"\1"))
    numbers = pc.replace_substring_regex(labels, _LABEL, r"\2")
    if matches(words, _MONTH).all():
        times = _months(words.to_pylist(), numbers.to_pylist(), labels, file)
    elif len(words.unique()) == 1:
        times = numbers
    else:
        raise SwaysimError(
            f"The times in {file} have no clear order: {listing(labels.to_pylist())}. "
            "Number the waves 0, 1, 2, ..., or give their dates."
        )
    spelled = pc.replace_with_mask(texts, labelled, times).take(codes)
    return replace(block, columns=block.columns | {"time": spelled})


def _months(months: list[str], years: list[str], labels: pa.Array, file: str) -> pa.Array:
    if all(len(year) == 4 for year in years):
        return labels
    texts = [f"{month[:3]} {year}" for month, year in zip(months, years, strict=True)]
    dates = pd.to_datetime(texts, format="%b %y", errors="coerce")
    days = len(set(months)) == 1 and len(set(years)) > 1 and max(map(int, years)) <= 31
    if days or dates.hasnans or np.ptp(dates.year) > 50:
        raise SwaysimError(
            f"The times in {file} do not tell their year: {listing(labels.to_pylist())}. "
            "Write it in full, as in Jan 2020 or 2020-01-20."
        )
    return pa.array(dates.strftime("%Y-%m").tolist())
