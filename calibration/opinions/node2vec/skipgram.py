"""Skip-gram with negative sampling (Mikolov et al. 2013), trained on a batch of walks.

It takes word2vec's expected step, with less work: where word2vec draws fresh negatives for each
of a user's contexts, here one set serves them all, and counts once for each.
"""

import numpy as np

from swaysim.abm.engine.lanes import inlined, kernel, load, store
from swaysim.abm.engine.maths import clip, exp
from swaysim.abm.engine.noise import mix
from swaysim.calibration.opinions.node2vec.lanes import BLOCK, prefetch, total
from swaysim.calibration.opinions.node2vec.sampling import below, draw, fraction

_BLOCK = (0,) * BLOCK


@inlined
def _learn(like: tuple, model: tuple, user: int, pairs: tuple, count: int) -> None:
    """One gradient step for a user against `count` others: contexts, then negatives."""
    vectors, contexts = model
    others, wanted, rate, step = pairs
    vector = load(vectors, user, like)
    for pair in range(count):
        step[pair] = total(vector * load(contexts, others[pair], like))
    for block in range((count + BLOCK - 1) // BLOCK):
        sigmoid = 1 / (1 + exp(0 - clip(load(step, block, _BLOCK), -20, 20)))
        store(step, block, (load(wanted, block, _BLOCK) - sigmoid) * load(rate, block, _BLOCK))
    moved = vector
    for pair in range(count):
        context = load(contexts, others[pair], like)
        moved += context * step[pair]
        store(contexts, others[pair], context + vector * step[pair])
    store(vectors, user, moved)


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
    scratch: tuple,
) -> None:
    """Update the model from each column of `walks`.

    Args:
        like: A tuple as long as a padded vector.
        model: Each user's vector, and its vector as a context.
        walks: Steps × walks.
        keep: The chance that a visit to each user counts, which thins out hubs.
        noise: The alias table from which negatives are drawn.
        context: How far apart a pair may be. Each visit draws its own reach, from 1 up to this.
        rate: The learning rate.
        key: Random bits, from which all draws follow.
        scratch: From `make_scratch`.
    """
    visits, negatives, pairs = scratch
    others, wanted, rates, _ = pairs
    for column in range(walks.shape[1]):
        bits, length = mix(key, column), 0
        for step in range(len(walks)):
            user = visits[length] = walks[step, column]
            length += fraction(mix(bits, step)) < keep[user]
            prefetch(model[0], user, like)
            prefetch(model[1], user, like)
        for visit in range(length):
            for sample in range(negatives.shape[1]):
                drawn = mix(bits, len(walks) + visit * negatives.shape[1] + sample)
                negatives[visit, sample] = draw(noise, 0, len(noise), drawn)
                prefetch(model[1], negatives[visit, sample], like)

        for visit in range(length):
            reach, count = 1 + below(mix(bits, visit), context), 0
            for near in range(max(visit - reach, 0), min(visit + reach + 1, length)):
                others[count], wanted[count], rates[count] = visits[near], 1, rate
                count += near != visit
            shared = rate * count
            for sample in range(negatives.shape[1]):
                others[count], wanted[count], rates[count] = negatives[visit, sample], 0, shared
                count += 1
            _learn(like, model, visits[visit], pairs, count)


def make_scratch(walk_length: int, context: int, negatives: int) -> tuple:
    """Working arrays for `train`, which allocates nothing."""
    size = 2 * context + negatives + BLOCK
    pairs = np.zeros(size, np.int32), *np.zeros((3, size), np.float32)
    return np.zeros(walk_length, np.int32), np.zeros((walk_length, negatives), np.int32), pairs
