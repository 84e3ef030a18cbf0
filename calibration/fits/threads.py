"""How many threads a calibration uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from swaysim.abm.data.dataset import Dataset

SMALL = 1000  # opinions a step, under which threads only wait for each other in the interpreter


@contextmanager
def threads_for(dataset: Dataset) -> Iterator[None]:
    """One thread for small data. BLAS gets none of its own, which would spin beside ours."""
    allowed = numba.get_num_threads()
    if np.count_nonzero(dataset.spins) < SMALL * dataset.n_steps:
        numba.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        numba.set_num_threads(allowed)
