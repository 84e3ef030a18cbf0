"""Sets of users, one for each replicate: an array with an unsigned word a user, bit r for lane r.

Such sets combine with `&`, `|` and `~` at the cost of a single replicate.
"""

import numpy as np

from swaysim.abm.errors import SwaysimError

MAX_LANES = 64
NONE, ALL = np.uint64(0), np.uint64(2**64 - 1)


def to_words(mask: np.ndarray) -> np.ndarray:
    """Booleans whose last axis is the lanes, as words."""
    packed = np.zeros((*mask.shape[:-1], 8), np.uint8)
    packed[..., : -(-mask.shape[-1] // 8)] = np.packbits(mask, axis=-1, bitorder="little")
    return packed.view("<u8")[..., 0]


def to_word(lanes: np.ndarray) -> np.uint64:
    """One boolean for each lane, as a word."""
    return to_words(lanes[None])[0]


def to_mask(words: np.ndarray, lanes: int) -> np.ndarray:
    """Words as booleans, users × lanes."""
    octets = np.ascontiguousarray(words, "<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=lanes, bitorder="little").view(bool)


def nobody(users: int) -> np.ndarray:
    """An empty set."""
    return np.zeros(users, np.uint64)


def checked(words: np.ndarray, users: int) -> np.ndarray:
    """Refuse what is not a set. A boolean mask would act on the first replicate alone."""
    if getattr(words, "dtype", np.dtype(bool)).kind != "u" or words.shape != (users,):
        raise SwaysimError(
            "A set of users has an unsigned word for each user, as `course.audience()` gives. "
            "Make one from a boolean for each user with `mask * course.lanes`."
        )
    return words
