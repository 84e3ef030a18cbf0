"""Sampling error where the same users are seen again and again."""

import numpy as np

Z = 1.959964  # standard errors on each side of a 95% interval


def clustered_mean(sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mean and its standard error, from each cluster's sum and count along the last axis.

    Both are 0 where there is nothing to count.
    """
    n = np.maximum(counts.sum(axis=-1), 1)
    mean = sums.sum(axis=-1) / n
    return mean, np.linalg.norm(sums - mean[..., None] * counts, axis=-1) / n
