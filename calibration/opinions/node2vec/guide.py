"""A coordinate that tells UMAP which direction of the embedding the anchors are about.

Fitted on a few anchors, UMAP places each user by its nearest ones. That fails where one camp is
small or has few anchors, and across components, whose embeddings have nothing in common.
"""

import numpy as np
from scipy.sparse import csr_array

from swaysim.calibration.opinions.graph import Window

_ROUNDS = 8
_LEAF = 1e-12  # A leaf's weight, which counts only where a user has no other neighbours.
_RIDGE = 3  # Directions with under this many times the mean variance are hardly shrunk.
_SLACK = 0.15  # The share of the anchors that refining may lose, since some may be mistaken.


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Each row over its length."""
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]


def features(window: Window, vectors: np.ndarray) -> np.ndarray:
    """What the guide is read from: the mean of each user's neighbours, with loud directions shrunk.

    The mean halves the noise between seeds. The shrinking keeps a stronger split than the camps',
    such as one by language, from taking over. A leaf, whose one tie is all that is known of it,
    says nothing about its neighbour, and shares that neighbour's features.
    """
    starts, ties = window.indptr[:-1], np.diff(window.indptr)
    leaf = ties == 1
    weights = np.where(leaf[window.indices], _LEAF, 1) * window.weights
    weights /= np.repeat(np.maximum.reduceat(weights, starts), ties)  # into float32's range
    smooth = unit_length(window.matrix(weights.astype(np.float32)) @ vectors)
    smooth[leaf] = smooth[window.indices[starts[leaf]]]
    smooth -= smooth.mean(axis=0)
    variance, directions = np.linalg.eigh(smooth.T @ smooth)
    return smooth @ (directions / np.sqrt(variance + _RIDGE * variance.mean() + 1e-12))


def guide(window: Window, vectors: np.ndarray, stances: np.ndarray) -> np.ndarray:
    """Each user's place between the camps' centres in its component, which lie at ±1.

    The centres start as the anchors' means, and are refined by two-means, unless that leads to a
    split that the anchors do not follow. `vectors` come from `features`.
    """
    only, anchored = window.only_stance(stances), stances != 0
    start = place = _between_centres(window.component, vectors, stances)
    for _ in range(_ROUNDS):
        sides = np.where(anchored, stances, np.sign(place))
        place = _between_centres(window.component, vectors, sides)

    def agreement(place: np.ndarray) -> np.ndarray:
        return np.bincount(window.component, place * stances > 0)

    strayed = agreement(place) < agreement(start) - _SLACK * np.bincount(window.component, anchored)
    return np.where(only, only, np.where(strayed[window.component], start, place))


def _between_centres(component: np.ndarray, vectors: np.ndarray, sides: np.ndarray) -> np.ndarray:
    users = np.flatnonzero(sides)
    group, groups = 2 * component[users] + (sides[users] > 0), 2 * (component.max() + 1)
    share = (1 / np.bincount(group)[group]).astype(np.float32)
    centres = csr_array((share, (group, users)), shape=(groups, len(sides))) @ vectors
    axis, middle = (centres[1::2] - centres[::2]) / 2, (centres[1::2] + centres[::2]) / 2
    axis /= np.square(axis).sum(axis=1, keepdims=True) + 1e-12
    along = np.einsum("ij,ij->i", vectors, axis.take(component, axis=0))
    return along - (middle * axis).sum(axis=1)[component]
