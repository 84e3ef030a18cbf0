"""Building the analyses' tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import once_per_dataset

CAMPS = {"positive": 1, "negative": -1}


@once_per_dataset
def _times(dataset: Dataset) -> np.ndarray:
    return np.array([dataset.timeline.label(step) for step in range(dataset.n_steps)])


def by_step(dataset: Dataset, steps: np.ndarray, /, **columns: object) -> pd.DataFrame:
    """A table whose first columns are the step and its start."""
    return pd.DataFrame({"step": steps, "time": _times(dataset)[steps], **columns})


def stacked(tables: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """Tables one below the other, with their names in a first column."""
    return pd.concat(tables, names=[key]).reset_index(key).reset_index(drop=True)
