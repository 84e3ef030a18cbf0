"""Skip-gram with negative sampling (Mikolov et al. 2013), trained on a batch of walks.

It takes word2vec's expected step, with less work: where word2vec draws fresh negatives for each
of a user's contexts, here one set serves them all, and counts once for each.
"""

import numpy as np

from swaysim.abm.engine.lanes import Lanes, inlined, kernel, load, store
from swaysim.abm.engine.noise import mix
from swaysim.calibration.opinions.node2vec.lanes import prefetch, total
from swaysim.calibration.opinions.node2vec.sampling import below, draw, fraction

_SIGMOID = 1 / (1 + np.exp(-np.linspace(-8, 8, 1025, dtype=np.float32)))


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    """σ(x), from a table as in word2vec. Even NaN gives an index within it."""
    at = x * np.float32(64) + np.float32(512.5)
    return _SIGMOID[np.uint32(min(at, np.float32(1024)) if at > 0 else np.float32(0))]


@inlined
def _learn(vector: Lanes, contexts: np.ndarray, other: int, label: int, rate: float) -> Lanes:
    """One pair's gradient step. It moves the other's context, and gives the vector's move."""
    context = load(contexts, other, vector)
    step = (np.float32(label) - _sigmoid(total(vector * context))) * np.float32(rate)
    store(contexts, other, context + vector * step)
    return context * step


@kernel
def train(
    like: tuple,
    model: tuple,
    walks: np.ndarray,
    keep: np.ndarray,
    noise: np.ndarray,
    context: int,
    rate: float,
    key: np.uint64,
    negatives: np.ndarray,
) -> None:
    """Update the model from each column of `walks`.

    Args:
        like: A tuple as long as a padded vector.
        model: Each user's vector, and its vector as a context.
        walks: Steps × walks. They are thinned in place.
        keep: The chance that a visit to each user counts, which thins out hubs.
        noise: The alias table from which negatives are drawn.
        context: How far apart a pair may be. Each visit draws its own reach, from 1 up to this.
        rate: The learning rate.
        key: Random bits, from which all draws follow.
        negatives: Room for one walk's negatives, steps × samples.
    """
    (vectors, contexts), (steps, samples) = model, negatives.shape
    for column in range(walks.shape[1]):
        bits, visits, length = mix(key, column), walks[:, column], 0
        for step in range(steps):
            user = visits[length] = visits[step]
            length += fraction(mix(bits, step)) < keep[user]
            prefetch(vectors, user, like)
            prefetch(contexts, user, like)
        for visit in range(length):
            for sample in range(samples):
                drawn = mix(bits, steps + visit * samples + sample)
                negatives[visit, sample] = draw(noise, 0, len(noise), drawn)
                prefetch(contexts, negatives[visit, sample], like)

        for visit in range(length):
            reach = 1 + below(mix(bits, visit), context)
            first, last = max(visit - reach, 0), min(visit + reach, length - 1)
            moved = vector = load(vectors, visits[visit], like)
            for sample in range(samples):
                moved += _learn(
                    vector, contexts, negatives[visit, sample], 0, rate * (last - first)
                )
            for near in range(first, last):
                moved += _learn(vector, contexts, visits[near + (near >= visit)], 1, rate)
            store(vectors, visits[visit], moved)
