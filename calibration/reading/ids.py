"""Ids are text, and never pass through a float."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swaysim.calibration.reading.blocks import Block
from swaysim.calibration.reading.cells import as_text, distinct, matches
from swaysim.calibration.reading.faults import Faults, listing
from swaysim.calibration.reading.numbers import plain_digits

SPREADSHEET_ERROR = r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)"
_ROUNDED = "the {role} {{}} was rounded as a number; export the column again as text"
_FLAWS = {
    r"^$": "the {role} is missing",
    r"^~?\d([.,]\d+[eE]\+?|[eE]\+)\d+$|^\d{16,}[.,]0+$": _ROUNDED,
    f"^{SPREADSHEET_ERROR}$": "the {role} {{}} is a spreadsheet's error",
    "\ufffd": "the {role} {{}} is not UTF-8; save the file as 'CSV UTF-8'",
    r"[\x00-\x1f]": "the {role} {{}} holds a line break or another control character",
}
_NO_NUMBER = r"^(NaN|nan|None|null|NULL|n/a|N/A|<NA>|\\N)$"
_CUT_TO_15_DIGITS = r"^\d{15}00+$"


def _all_digits(ids: pa.Array) -> bool:
    return pc.all(pc.ascii_is_decimal(ids), min_count=0).as_py()


def _mostly_numbers(ids: pa.Array) -> bool:
    """Whether a column's ids are whole numbers, however they are formatted."""
    sample = plain_digits(ids[:: 1 + len(ids) // 1000])
    numbers = matches(sample, r"^\d*$|^[\d.,]+[eE]\+?\d+$").sum()
    if numbers <= 0.9 * len(sample) or matches(sample, r"^\d{1,15}\.\d+$").any():
        return False
    # `12.001` could be a household and a person, unless another id has two such dots.
    one_dot = matches(ids, r"^\d+\.\d{3}$").any()
    return bool(not one_dot or matches(ids, r"^\d+(\.\d{3}){2}").any())


def _tidy(ids: pa.Array) -> pa.Array:
    """Undo what saving does to ids: padding, split accents, and the formats of numbers."""
    ids = pc.utf8_trim_whitespace(ids)
    if pc.any(pc.starts_with(ids, "=")).as_py():  # ="007" keeps a number as text in Excel
        ids = pc.replace_substring_regex(ids, r'^="(\d+)"$', r"\1")
    if not pc.all(pc.string_is_ascii(ids), min_count=0).as_py():
        ids = pa.array([unicodedata.normalize("NFC", text) for text in ids.to_pylist()])
    if not _mostly_numbers(ids):
        return ids
    formatted = pc.invert(pc.ascii_is_decimal(ids))
    return pc.replace_with_mask(ids, formatted, plain_digits(ids.filter(formatted)))


def _flaws_among_numbers(ids: pa.Array) -> dict[str, str]:
    """What only the whole column shows: placeholders, and the zeros that Excel's rounding left."""
    flaws, numbers = {}, pc.ascii_is_decimal(ids)
    words = ids.filter(pc.invert(numbers))
    if 0 < len(words) < len(ids) / 10 and matches(words, f"^$|{_NO_NUMBER}").all():
        flaws[_NO_NUMBER] = "the {role} {{}} stands for a missing number"
    long = ids.take(np.flatnonzero(pc.binary_length(ids).to_numpy() > 16)[:100])
    if len(long) > 2 and matches(long, _CUT_TO_15_DIGITS).all():
        flaws[_CUT_TO_15_DIGITS] = _ROUNDED
    return flaws


def look_alikes(ids: pa.Array) -> list[str]:
    """A warning about ids that may be one account typed in two ways, or no account at all."""
    words = ids.filter(pc.invert(pc.ascii_is_decimal(ids)))
    if not len(words):
        return []
    if len(ids) > 10 and words[:2].to_pylist() == ["NA"]:
        return ["'NA' counts as a user. If it stands for a missing id, leave those cells empty."]
    _, codes = distinct(pc.utf8_lower(pc.utf8_trim(pc.utf8_normalize(ids, "NFKC"), "@.")))
    alike = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if not len(alike):
        return []
    shown = listing(ids.take(alike[np.argsort(codes[alike], kind="stable")]).to_pylist())
    return [
        f"Ids that differ only in case, letter width, '@' or '.' count as different users: {shown}."
    ]


def sort_ids(ids: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids, and each id's position among them, or -1 for a null.

    Shorter ids come first, so that numbers are in their natural order.
    """
    keys = pa.table({"length": pc.binary_length(ids), "id": ids})
    order = pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")]).to_numpy()
    order = order[: len(ids) - ids.null_count]
    ranked, new = ids.take(order), np.ones(len(order), dtype=bool)
    new[1:] = pc.not_equal(ranked[1:], ranked[:-1]).to_numpy(zero_copy_only=False)
    rows = np.full(len(ids), -1, dtype=np.int32)
    rows[order] = np.cumsum(new) - 1
    return ranked.filter(new), rows


class Names:
    """Distinct ids as they were written, tidied, checked and put in order.

    Attributes:
        ids: The usable ids.
        rows: For each written id, its position in `ids`, or -1 if it is unusable.
    """

    def __init__(self, written: pa.Array) -> None:
        plain = _all_digits(written)
        self._tidied = usable = written if plain else _tidy(written)
        self._flaws = ({} if plain else _FLAWS) | _flaws_among_numbers(usable)
        if self._flaws:
            usable = pc.if_else(matches(usable, "|".join(self._flaws)), None, usable)
        self.ids, self.rows = sort_ids(usable)

    def reject(self, codes: np.ndarray, lines: np.ndarray, role: str, faults: Faults) -> None:
        """Record why each of these written ids is unusable."""
        values = self._tidied.take(codes)
        for pattern, reason in self._flaws.items():
            found = matches(values, pattern)
            faults.add(lines[found], reason.format(role=role), values.filter(found))
            lines, values = lines[~found], values.filter(~found)


def read_ids(block: Block, roles: list[str], usable: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """The ids in some columns, and each cell's position among them, roles × rows.

    Rows with an unusable id are recorded, and cleared in `usable`.
    """
    written, codes = distinct(pa.concat_arrays([as_text(block.columns[role]) for role in roles]))
    names, codes = Names(written), codes.reshape(len(roles), -1)
    rows = names.rows[codes]
    for at, role in enumerate(roles):
        if (bad := usable & (rows[at] < 0)).any():
            names.reject(codes[at, bad], block.lines[bad], role, block.faults)
            usable &= ~bad
    return names.ids, rows


def used_rows(count: int, *used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `count` positions occur in the arrays, and what each becomes if the others go."""
    occurs = np.zeros(count, dtype=bool)
    for rows in used:
        occurs[rows] = True
    return occurs, np.cumsum(occurs, dtype=np.int32) - 1
