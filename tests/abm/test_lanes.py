import numba
import numpy as np
import pytest

from swaysim.abm.engine import lanes
from swaysim.abm.engine.lanes import gather_four, load, store, unpack, where
from swaysim.abm.engine.words import to_mask

WIDTHS = [4, 16, 32, 64]


@pytest.mark.parametrize("registers", [False, True])
@pytest.mark.parametrize("width", WIDTHS)
def test_bit_r_is_lane_r_on_any_processor(monkeypatch, width, registers):
    monkeypatch.setattr(lanes, "MASK_REGISTERS", registers)

    @numba.njit
    def spread(words, like, out):
        for row, word in enumerate(words):
            store(out, row, where(unpack(word, like), 1.0, 0.0))

    words = np.random.default_rng(0).integers(2**64, size=50, dtype=np.uint64)
    spread(words, (0,) * width, out := np.empty((50, width), np.float32))
    np.testing.assert_array_equal(out, to_mask(words, width))


@pytest.mark.parametrize("width", WIDTHS)
def test_four_neighbours_are_gathered_as_numpy_would(width):
    @numba.njit
    def fetch(table, index, like, out):
        for row, values in enumerate(gather_four(table, load(index, 0, like))):
            store(out, row, values)

    rng = np.random.default_rng(1)
    table, index = rng.random(100, np.float32), rng.integers(97, size=width, dtype=np.uint32)
    fetch(table, index, (0,) * width, out := np.empty((4, width), np.float32))
    np.testing.assert_array_equal(out, table[index + np.arange(4)[:, None]])
