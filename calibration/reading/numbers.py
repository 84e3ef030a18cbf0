"""Numbers as spreadsheets in any country write them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import MAX_WEIGHT, MIN_WEIGHT
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import as_text, distinct, matches
from swaysim.calibration.reading.faults import quote

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_FORMATTED_WHOLE = (
    r"^(\d{1,15}[.,]00?|[1-9]\d{0,2}((,\d{3})+(\.00?)?|(\.\d{3})+(,00?)?|([ ']\d{3})+([.,]00?)?))$"
)
_SCIENTIFIC = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d\d?$"
_FROM_R = r"^\d(\.\d)?e\+0[5-9]$"  # R shortens a round number, and only that


def plain_numbers(cells: pa.Array) -> np.ndarray:
    """Cells as floats, and NaN for each that is not written as a program would write it."""
    if not _is_numeric(cells.type) and cells.type != pa.string():
        cells = as_text(cells)
    try:
        cells[:20].cast(pa.float64(), safe=False)  # a cast that fails is slow, so try a few first
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        plain = pc.match_substring_regex(cells, _PLAIN)
        numbers = pc.if_else(plain, cells, None).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False, writable=True)


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def tidy_numbers(texts: pa.Array) -> pa.Array:
    """Plain digits, spaces and apostrophes, and the minus sign in front."""
    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC"))
    texts = pc.replace_substring(pc.replace_substring(texts, "−", "-"), "’", "'")
    return pc.replace_substring_regex(texts, r"^\((.+)\)$|^(.+)-$", r"-\1\2")


def plain_digits(texts: pa.Array) -> pa.Array:
    """`1,234`, `1234.0` and `1.234E+03` as `1234`. Other texts, and rounded numbers, stay."""
    tidy = tidy_numbers(texts)
    digits = pc.replace_substring_regex(tidy, r"[.,]00?$|\D", "")
    texts = pc.if_else(matches(tidy, rf"^\d+$|{_FORMATTED_WHOLE}"), digits, texts)
    if not (scientific := matches(tidy, _SCIENTIFIC)).any():
        return texts
    written = tidy.filter(scientific)
    values = plain_numbers(pc.replace_substring(written, ",", "."))
    # Whatever wrote the column would have kept as many digits as its longest cell has.
    kept = pc.max(pc.find_substring_regex(written, "[eE]")).as_py() - 1
    exact = (values == values.round()) & (values < 10 ** min(kept, 15)) | matches(written, _FROM_R)
    whole = pc.if_else(exact, as_text(pa.array(values)), written)
    return pc.replace_with_mask(texts, scientific, whole)


def read_numbers(block: Block, role: str) -> np.ndarray:
    """A column as floats, NaN where a cell is no number. The column decides its decimal mark."""
    cells = block.columns[role]
    numbers = plain_numbers(cells)
    if _is_numeric(cells.type):
        return numbers
    # Between semicolons, even a plain `1.250` may hold thousands.
    doubtful = as_text(cells.filter(np.isnan(numbers) | block.semicolons))
    if not matches(doubtful, r"\pN").any():
        return numbers
    texts, codes = distinct(cells)
    texts = tidy_numbers(texts)
    point, comma = _with_marks(texts, ".", ","), _with_marks(texts, ",", ".")
    needs_point = np.any(np.isnan(comma) & ~np.isnan(point))
    needs_comma = np.any(np.isnan(point) & ~np.isnan(comma))
    if needs_point == needs_comma:
        # A column of `1.234` and `2.345` alone is decimal: counts would hold small ones too.
        counts = block.semicolons and matches(texts, r"^\d+$").any()
        if (unclear := (np.abs(point - comma) > 0) & (matches(texts, ",") | counts)).any():
            row = unclear[codes].argmax()
            text = texts[codes[row]].as_py()
            raise SwaysimError(
                f"{block.faults.at(block.lines[row])}: the {role} {quote(text)} could hold "
                f"thousands or decimals. Write it as {re.sub('[.,]', '', text)} or as "
                f"{text.replace(',', '.')}0."
            )
    likely, other = (comma, point) if needs_comma > needs_point else (point, comma)
    return np.where(np.isnan(likely), other, likely)[codes]


def _with_marks(texts: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    """The numbers that texts spell with these two marks, or NaN."""
    apart = f"[{thousands} ']"
    form = rf"^[-+]?(\d*|[1-9]\d{{0,2}}({apart}\d{{3}})+)([{decimal}]\d*)?([eE][-+]?\d+)?$"
    texts = pc.if_else(matches(texts, form), texts, None)
    bare = pc.replace_substring_regex(texts, apart, "")
    return plain_numbers(pc.replace_substring(bare, decimal, "."))


def read_weights(block: Block, usable: np.ndarray) -> np.ndarray:
    """The weight column. Rows with an unusable weight are recorded, and cleared in `usable`."""
    weights = read_numbers(block, "weight")
    valid = (weights == 0) | ((weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT))
    reason = f"the weight {{}} is not a number from {MIN_WEIGHT:g} to {MAX_WEIGHT:g}, or 0"
    block.reject(~valid, usable, "weight", reason)
    return weights
