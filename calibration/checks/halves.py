"""Dealing a log's ties into two halves, and reading opinions from each by itself."""

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Retweets
from swaysim.abm.progress import progress
from swaysim.abm.threads import thread_map
from swaysim.calibration.importing.pairs import Pairs
from swaysim.calibration.opinions.propagation import propagate

MAX_SPLITS = 64  # a pair's hash has one bit for each


def read_halves(dataset: Dataset, retweets: Retweets, splits: int, steps: list[int]) -> np.ndarray:
    """Spins read from each half at these steps: splits × 2 × steps × users.

    The halves hold all ties, those under the import's threshold too, which covers twice the users.
    A user is covered only with retweets of their own in both halves: being retweeted by the old
    camp outlasts a change of mind, and would hide it. Spins are 0 for anchors, for those not
    covered, and where the dataset itself has no opinion.
    """
    anchors, users = np.pad(dataset.anchors, (0, len(retweets.others))), dataset.n_users
    halves = np.zeros((splits, 2, dataset.n_steps, users), np.int8)

    def read(step: int) -> None:
        counts = Pairs.of(retweets.window(step))
        ties, (source, target) = counts.ties(), counts.ends()
        # Hashes of the pair alone, so the same in both directions and in every window.
        of_ties, of_counts = (pd.util.hash_array(pairs.keys >> 1) for pairs in (ties, counts))
        own = (source != target) & (source < users)
        source, of_counts = source[own], of_counts[own]
        counted = (dataset.spins[step] != 0) & (dataset.anchors == 0)
        for split, pair in enumerate(halves[:, :, step]):
            bit = np.uint64(1 << split)
            for spins, half in zip(pair, (0, bit), strict=True):
                x = propagate(ties.where(of_ties & bit == half).graph(len(anchors)), anchors)
                who = source[of_counts & bit == half]
                spins[who] = (x[who] > 0).view(np.int8) - (x[who] < 0)
            pair *= counted & pair.all(axis=0)

    with progress("Splitting ties", len(steps)) as bar:
        for _ in thread_map(read, steps):
            bar.update()
    return halves
