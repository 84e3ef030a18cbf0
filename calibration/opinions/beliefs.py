"""Belief propagation for two camps: the kernels behind the `propagation` readout.

The model is a degree-corrected block model, in which the weight between two users is Poisson, with
a mean that depends on their degrees and camps. Each user tells each neighbour the odds of its own
camp, leaving out what that neighbour told it, so that a hub cannot be confirmed by its own
followers. The model's parameters are fitted again after every sweep.

A tie's weight comes as a `level`, a whole number of ticks, so that its powers come from a table.
"""

from math import exp, log, sqrt

import numpy as np

from swaysim.abm.compiling import compiled

TICKS = 32  # Levels in one unit of weight.
ANCHOR_EVIDENCE = 7.0  # Log-odds. Finite, so that a hub's ties can outvote a mistaken label.
MAX_SWEEPS = 40
TOLERANCE = 1e-3  # The mean change in probability at which the sweeps stop.
_MAX_EVIDENCE = 80.0  # Log-odds that one tie can carry. Keeps products within a float's range.


@compiled(error_model="numpy")
def first_guess(
    indptr: np.ndarray,
    indices: np.ndarray,
    levels: np.ndarray,
    degree: np.ndarray,
    source: np.ndarray,
) -> np.ndarray:
    """Spread `source` outward from the anchors, one ring of neighbours at a time."""
    score, ring = np.zeros(len(degree)), np.zeros(len(degree), np.int32)
    queue = np.empty(len(degree), np.int32)
    head = count = 0
    for user in range(len(degree)):
        if source[user]:
            score[user], ring[user], queue[count] = source[user], 1, user
            count += 1
    while head < count:
        user = queue[head]
        head += 1
        share = score[user] / (TICKS * degree[user])
        for tie in range(indptr[user], indptr[user + 1]):
            other = indices[tie]
            if not ring[other]:
                ring[other], queue[count] = ring[user] + 1, other
                count += 1
            if ring[other] > ring[user]:
                score[other] += share * levels[tie]
    return score


@compiled(error_model="numpy")
def affinities(
    positive: float, negative: float, across: float, users: int
) -> tuple[float, float, float]:
    """ω₊₊, ω₋₋ and ω₊₋: the weight inside each camp and across, over what chance would give."""
    # The added ties keep a tiny graph's estimates finite.
    positive, negative, across = positive + 4, negative + 4, across + 0.5
    total = positive + negative + 2 * across
    share = (positive + across) / total
    # Under a weaker coupling than this, beliefs fade out before they have found the camps.
    weakest = min(sqrt(users / total), 0.5)
    cross = min(across / (total * share * (1 - share)), 1 - weakest)
    return (1 - cross * (1 - share)) / share, (1 - cross * share) / (1 - share), cross


@compiled(error_model="numpy")
def _begin(ties: tuple, degree: np.ndarray, total: float, guess: np.ndarray) -> tuple:
    """The state that a guess of the camps implies, as `settle` names it."""
    indptr, indices, reverse, levels = ties
    chance = np.empty(len(degree))  # P(positive camp)
    heard = np.empty(len(indices), np.float32)  # the odds that each tie's other end sent
    expected = np.empty(len(indices), np.float32)  # a tie's weight by chance, unless negligible
    positive = across = 0.0  # the weight inside the positive camp, and between the camps
    for user in range(len(degree)):
        chance[user] = 0.1 + 0.8 * guess[user]
        odds, toward = chance[user] / (1 - chance[user]), 0.0
        for tie in range(indptr[user], indptr[user + 1]):
            heard[reverse[tie]] = odds
            toward += levels[tie] * guess[indices[tie]]
            by_chance = degree[user] / total * degree[indices[tie]]
            expected[tie] = by_chance if by_chance > 0.05 else 0
        positive += guess[user] * toward / TICKS
        across += (1 - guess[user]) * toward / TICKS
    return chance, heard, expected, positive, total - positive - 2 * across, across


@compiled(error_model="numpy")
def settle(
    ties: tuple, top_level: int, degree: np.ndarray, anchors: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    """Pass messages until they settle.

    Args:
        ties: A window's `indptr`, `indices` and `reverse`, and each tie's level.
        top_level: The highest level.
        degree: Each user's total weight.
        anchors: Each user's stance, or 0.
        guess: Each user's P(positive camp), to start from.

    Returns:
        Each user's log-odds of the positive camp, over the most that its ties could give.
    """
    (indptr, indices, reverse, levels), users, total = ties, len(degree), 0.0
    for user in range(users):
        total += degree[user]
    chance, heard, expected, positive, negative, across = _begin(ties, degree, total, guess)
    # The positive camp's total degree and its size. Anchors are chosen, so they are no fair
    # sample, and do not count in sizes.
    volume = members = ordinary = 0.0
    for user in range(users):
        volume += chance[user] * degree[user]
        members += chance[user] * (not anchors[user])
        ordinary += not anchors[user]

    lean = np.empty(users)
    like_positive, like_negative = np.empty(top_level + 1), np.empty(top_level + 1)
    discount = np.empty(users)  # takes each tie's part out of the current user's odds
    for _ in range(MAX_SWEEPS):
        omega_positive, omega_negative, omega_across = affinities(positive, negative, across, users)
        up, down = log(omega_positive / omega_across), log(omega_negative / omega_across)
        gain_positive, gain_negative = omega_positive - omega_across, omega_negative - omega_across
        for level in range(top_level + 1):
            weight = min(level / TICKS, _MAX_EVIDENCE / max(up, down))
            like_positive[level], like_negative[level] = exp(up * weight), exp(down * weight)
        prior = log((members + 5) / (ordinary - members + 5))
        positive = negative = across = change = 0.0

        for user in range(users):
            start, stop = indptr[user], indptr[user + 1]
            # The ties that a user lacks count too. This stops one camp from swallowing the other.
            others = volume - chance[user] * degree[user]
            absent = (
                gain_positive * others - gain_negative * (total - degree[user] - others)
            ) / total
            bias = prior + ANCHOR_EVIDENCE * anchors[user] - degree[user] * absent

            evidence, product, to_negative, to_positive = bias, 1.0, 0.0, 0.0
            for tie in range(start, stop):
                level, odds = levels[tie], heard[tie]
                both_positive, both_negative = like_positive[level], like_negative[level]
                if expected[tie]:
                    # Move this pair's part of `absent` into its own likelihood. Left outside,
                    # it makes the beliefs of a dense graph oscillate.
                    mean = min(expected[tie], _MAX_EVIDENCE / max(gain_positive, gain_negative))
                    both_positive *= exp(-mean * gain_positive)
                    both_negative *= exp(-mean * gain_negative)
                    other = chance[indices[tie]]
                    evidence += mean * (gain_positive * other - gain_negative * (1 - other))
                if_positive, if_negative = both_positive * odds + 1, odds + both_negative
                inverse = 1 / (if_positive * if_negative)
                product *= if_positive * if_positive * inverse
                discount[tie - start] = if_negative * if_negative * inverse
                to_negative += level * if_negative * inverse
                to_positive += level * odds * if_positive * inverse
                if not 1e-200 < product < 1e200:
                    evidence, product = evidence + log(product), 1.0
            evidence += log(product)
            odds = exp(min(max(evidence, -300.0), 300.0))
            for tie in range(start, stop):
                heard[reverse[tie]] = min(max(odds * discount[tie - start], 1e-30), 1e30)

            now = odds / (1 + odds)
            moved, chance[user] = now - chance[user], now
            members += moved * (not anchors[user])
            volume += moved * degree[user]
            change += abs(moved)
            positive += now * (degree[user] - to_negative / TICKS)
            negative += (1 - now) * (degree[user] - to_positive / TICKS)
            across += (now * to_negative + (1 - now) * to_positive) / (2 * TICKS)
            most = degree[user] * up + bias if evidence > 0 else degree[user] * down - bias
            lean[user] = evidence / max(most, abs(evidence), 1e-9)
        if change / users < TOLERANCE * min(1, users / 1000):  # a small graph can afford more
            break
    return lean
