"""A vector for each user of one window, from walks and skip-gram."""

import numpy as np

from swaysim.abm.engine.lanes import BLOCK, aligned_zeros
from swaysim.calibration.opinions.graph import Window
from swaysim.calibration.opinions.node2vec.sampling import alias_table
from swaysim.calibration.opinions.node2vec.skipgram import train
from swaysim.calibration.opinions.node2vec.walks import walk
from swaysim.calibration.opinions.settings import ReadoutSettings

_BATCH = 1024  # Walks made and learned at a time.
_LAST_RATE = 0.004  # The learning rate falls linearly to this share of its start, as in word2vec.


def embed(window: Window, settings: ReadoutSettings) -> np.ndarray:
    """Users × dimensions. It runs on the calling thread alone, so a seed fixes every bit."""
    rng, users = np.random.default_rng(settings.seed), len(window.users)
    width = -(-settings.dimensions // BLOCK) * BLOCK  # padded with zeros
    like, model = (0,) * width, (aligned_zeros(users, width), aligned_zeros(users, width))
    vectors = model[0][:, : settings.dimensions]
    vectors[:] = (2 * rng.random(vectors.shape, np.float32) - 1) / settings.dimensions

    ties = window.indptr, window.indices, window.weights
    ties_and_table = *ties, alias_table(*ties)
    visits = visit_shares(window, settings.walk_length)
    rare = (settings.subsample or 1) / visits
    keep = (np.sqrt(rare) + rare).astype(np.float32)
    noise = alias_table(
        np.array([0, users], np.int32), np.arange(users, dtype=np.int32), visits**0.75
    )
    negatives = np.zeros((settings.walk_length, settings.negatives), np.int32)

    count = users * settings.walks_each(users, len(window.indices) // 2)
    batch = min(_BATCH, 1 + count // 100)  # so that the rate falls smoothly
    order, batches = rng.permutation(users), range(0, count, batch)
    # Each epoch draws the same walks again from their keys, which spares storing them.
    keys = rng.bit_generator.random_raw((1 + settings.epochs, len(batches)))
    for epoch in range(settings.epochs):
        for first, walk_key, train_key in zip(batches, keys[0], keys[1 + epoch], strict=True):
            walks = np.empty((settings.walk_length, min(batch, count - first)), np.int32)
            walks[0] = order[np.arange(first, first + walks.shape[1]) % users]
            walk(ties_and_table, settings.p, settings.q, walk_key, walks)
            left = max(1 - (epoch + first / count) / settings.epochs, _LAST_RATE)
            rate = settings.learning_rate * left
            train(like, model, walks, keep, noise, settings.context, rate, train_key, negatives)
    return vectors


def visit_shares(window: Window, walk_length: int) -> np.ndarray:
    """Each user's expected share of all visits, for unbiased walks that start once from each."""
    graph = window.matrix()
    degree = graph.sum(axis=1)
    here = visits = np.ones(len(degree))
    for _ in range(walk_length - 1):
        here = graph @ (here / degree)
        visits = visits + here
    return visits / visits.sum()
