"""CSV files in which users' text stays text."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import IO

import pandas as pd

# A spreadsheet runs a cell that starts like a formula, so such a cell gets one more leading
# apostrophe. Readers drop one apostrophe where the rest matches, which restores every id.
FORMULA = r"^'*(?:[=@\t\r]|[+-][0-9.]*[^0-9.])"
ESCAPED = "^'" + FORMULA.removeprefix("^")


def escape(text: pd.Series) -> pd.Series:
    """Put an apostrophe before each value that a spreadsheet would run."""
    text = text.astype("string")
    return text.mask(text.str.contains(FORMULA, na=False), "'" + text)


def write_csv(table: pd.DataFrame, file: Path | IO[str]) -> None:
    """Write a table as UTF-8 CSV, with formulas made harmless."""
    text = table.select_dtypes(["object", "string", "category"]).columns
    safe = table.assign(**{column: escape(table[column]) for column in text})
    safe.to_csv(file, index=False, header=list(escape(table.columns.to_series())))


def read_csv(file: Path, text: Collection[str], types: Mapping[str, str]) -> pd.DataFrame:
    """A table as `write_csv` wrote it. Columns in `text` stay text, even `NA` or `007`."""
    table = pd.read_csv(
        file,
        dtype=dict.fromkeys(text, str) | dict(types),
        keep_default_na=False,
        na_values=[""],
    )
    for column in table.columns.intersection(text):
        table[column] = table[column].mask(table[column].str.match(ESCAPED), table[column].str[1:])
    return table
