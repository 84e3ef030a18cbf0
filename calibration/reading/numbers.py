"""Numbers as spreadsheets in any country write them."""

import re
import unicodedata
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import MAX_WEIGHT, MIN_WEIGHT
from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.faults import quote
from swaysim.calibration.reading.ids import as_text, matches

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # the mark may set off thousands or decimals
_WITH_POINT = r"[-+]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?([eE][-+]?\d+)?"
_SWAP = str.maketrans(".,", ",.")


def plain_numbers(cells: pa.Array) -> np.ndarray:
    """Cells as floats, and NaN for each that is not written as a program would write it."""
    if cells.type != pa.string() and not _is_numeric(cells.type):
        cells = as_text(cells)
    try:
        cells[:20].cast(pa.float64(), safe=False)  # a cast that fails is slow, so try a few first
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        numbers = pc.if_else(pc.match_substring_regex(cells, NUMBER), cells, None).cast(
            pa.float64()
        )
    return numbers.to_numpy(zero_copy_only=False, writable=True)


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def read_numbers(block: Block, role: str) -> np.ndarray:
    """A column as floats, NaN where a cell is no number. The column decides its decimal mark."""
    cells = block.columns[role]
    numbers = plain_numbers(cells)
    if _is_numeric(cells.type):
        return numbers
    cells = as_text(cells)
    if not np.isnan(numbers).any() and not (block.semicolons and matches(cells, r"\.").any()):
        return numbers
    distinct = cells.dictionary_encode()
    codes = distinct.indices.to_numpy()
    texts = [tidy_number(text) for text in distinct.dictionary.to_pylist()]
    unclear = [at for at, text in enumerate(texts) if re.fullmatch(_EITHER, text)]
    clear = [text for text in texts if not re.fullmatch(_EITHER, text)]
    point = any(
        _value(text) is not None and _value(text.translate(_SWAP)) is None for text in clear
    )
    comma = any(
        _value(text) is None and _value(text.translate(_SWAP)) is not None for text in clear
    )
    if point == comma:
        for at in unclear:
            # A column of `1.234` and `2.345` alone is decimal: counts would hold small ones too.
            counts = block.semicolons and any(text.isdecimal() for text in clear)
            if "," in texts[at] or counts:
                _refuse(block, role, texts[at], block.lines[np.argmax(codes == at)])
    values = []
    for text in texts:
        readings = [_value(text), _value(text.translate(_SWAP))][:: -1 if comma > point else 1]
        values.append(next((value for value in readings if value is not None), np.nan))
    return np.array(values, dtype=float)[codes]


def tidy_number(text: str) -> str:
    """Plain digits and spaces, and the minus sign in front."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    return re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)


def _value(text: str) -> float | None:
    """The number, if the decimal mark is a point."""
    digits = re.sub("[, ']", "", text)
    valid = re.fullmatch(_WITH_POINT, text, re.ASCII) and re.match(NUMBER, digits)
    return float(digits) if valid else None


def _refuse(block: Block, role: str, text: str, line: int) -> NoReturn:
    whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".") + "0"
    raise SwaysimError(
        f"{block.faults.at(line)}: the {role} {quote(text)} could hold thousands or decimals. "
        f"Write it as {whole} or as {decimal}."
    )


def read_weights(block: Block, usable: np.ndarray) -> np.ndarray:
    """The weight column. Rows with an unusable weight are recorded, and cleared in `usable`."""
    weights = read_numbers(block, "weight")
    valid = (weights == 0) | ((weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT))
    reason = f"the weight {{}} is not a number from {MIN_WEIGHT:g} to {MAX_WEIGHT:g}, or 0"
    block.reject(usable & ~valid, "weight", reason)
    usable &= valid
    return weights
