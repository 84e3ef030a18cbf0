"""What the engine works out from a dataset once, for all the worlds that replay it."""

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import once_per_dataset
from swaysim.abm.engine.lanes import kernel

_BLOCK, _CLASSES = 2048, 9
_GOLDEN = (5**0.5 - 1) / 2


@kernel
def _sort(
    users: np.ndarray, blocks: np.ndarray, indptr: np.ndarray, starts: np.ndarray, out: np.ndarray
) -> None:
    """A counting sort by number of ties within each block, which keeps memory access local."""
    done = 0
    for first in blocks:
        block = users[first : first + _BLOCK]
        starts[:] = 0
        for i in block:
            starts[min(indptr[i + 1] - indptr[i], _CLASSES - 1) + 1] += 1
        starts[0], done = done, done + len(block)
        for ties in range(_CLASSES):
            starts[ties + 1] += starts[ties]
        for i in block:
            ties = min(indptr[i + 1] - indptr[i], _CLASSES - 1)
            out[starts[ties]] = i
            starts[ties] += 1


@once_per_dataset
def by_degree(dataset: Dataset, step: int) -> np.ndarray:
    """A step's users, with like numbers of ties together.

    The processor then predicts where each user's ties end, which is most of a kernel's time.
    """
    order, starts = np.empty_like(dataset.active(step)), np.empty(_CLASSES + 1, np.uint32)
    # Early rows tend to have more ties, so blocks are mixed to give each thread the same work.
    blocks = np.argsort(np.arange(-(-len(order) // _BLOCK)) * _GOLDEN % 1) * _BLOCK
    _sort(dataset.active(step), blocks, dataset.network.indptr[step], starts, order)
    order.flags.writeable = False  # as `active` is, so that kernels compile once for both
    return order


@once_per_dataset
def lightest_tie(dataset: Dataset) -> float:
    """The least k that a user with a tie can have, or 0 if there are no ties."""
    weights = dataset.network.weights
    return float(weights.min()) if weights.size else 0.0


@kernel
def spread_over(flags: np.ndarray, lanes: np.uint64, words: np.ndarray) -> None:
    """Put the users whose flag is not 0 in a set, in these lanes."""
    for user in range(len(words)):
        words[user] = lanes if flags[user] else np.uint64(0)


@kernel
def take_out(words: np.ndarray, who: np.ndarray) -> None:
    """`words &= ~who`, with no temporary array."""
    for user in range(min(len(words), len(who))):
        words[user] &= ~who[user]
