"""How many threads a calibration uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.threads import at_most, thread_count

SMALL = 1000  # opinions a step, under which threads only wait for each other in the interpreter


@contextmanager
def threads_for(dataset: Dataset) -> Iterator[None]:
    """One thread for small data. BLAS gets none of its own, which would spin beside ours."""
    small = np.count_nonzero(dataset.spins) < SMALL * dataset.n_steps
    with at_most(1 if small else thread_count()), threadpool_limits(1, "blas"):
        yield
