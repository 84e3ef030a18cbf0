"""The two corrections that swaysim does not use. `real_change.py` judges them beside its own."""

from dataclasses import replace

import numpy as np

from swaysim.abm.engine.world import World
from swaysim.abm.rules.heat_bath import design
from swaysim.calibration.checks.lags import lasting_rate, overlap
from swaysim.calibration.fits.logistic import fit_logistic


def hidden_state(split, plain, iterations=12):
    """EM for a hidden spin that follows the rule, with the two halves as independent readings."""
    dataset, (a, b) = split.dataset, split.halves[0]
    steps = range(dataset.n_steps)
    k, u = np.array([dataset.field(step) for step in steps])[:, :, split.users].transpose(1, 0, 2)
    right = (1 + np.sqrt(split.agreement)) / 2
    evidence = (right / (1 - right)) ** (np.stack([-(a + b), a + b], axis=-1) / 2)  # state −1, +1
    moving = (k[:-1] > 0) & (a[:-1] * a[1:] != 0)
    fields, row = np.unique(k[:-1][moving] + 1j * u[:-1][moving], return_inverse=True)
    spin = np.repeat([-1.0, 1.0], len(fields))
    both = spin, np.tile(fields.real, 2), np.tile(fields.imag, 2)
    terms, rule = design(plain.features, *both, plain.shapes), plain.certain()
    move = np.tile([[0.99, 0.01], [0.01, 0.99]], (*moving.shape, 1, 1))  # where nothing is read
    for _ in range(iterations):
        up = rule.probability(*both).reshape(2, -1).T[row]
        move[moving] = np.stack([1 - up, up], axis=-1)
        forward, backward = evidence.copy(), evidence.copy()
        for step in steps[1:]:
            forward[step] *= np.einsum("ui,uij->uj", forward[step - 1], move[step - 1])
            backward[-step - 1] *= np.einsum("uij,uj->ui", move[-step], backward[-step])
        joint = forward[:-1][moving][..., None] * move[moving] * backward[1:][moving][:, None]
        joint /= joint.sum(axis=(1, 2), keepdims=True)
        down, up = (
            np.concatenate([np.bincount(row, joint[:, i, j]) for i in (0, 1)]) for j in (0, 1)
        )
        weight = up + down + 1e-12
        rule = replace(rule, coefficients=fit_logistic(terms, up / weight, weight).coefficients)
    return rule


def simulated_rate(split, rule, follow_rate):
    """The lasting rate of a replay, seen as a window would: by each user's majority spin in it."""
    world, spins = World(split.dataset, rule.certain(), follow_rate=follow_rate), []
    for _ in range(split.dataset.n_steps):
        spins.append(world.view().spin[:, 0])
        world.advance()
    spins, span = np.array(spins), overlap(split.dataset.timeline)
    seen = np.array([spins[max(t + 1 - span, 0) : t + 1].sum(axis=0) for t in range(len(spins))])
    return slope_of(split, np.where(seen, np.sign(seen), spins).astype(np.int8))


def slope_of(split, spins):
    """The lasting rate of other spins, on the pairs of steps that the tie split covers."""
    pairs, _, _, changes = split.sums(spins).sum(axis=0)[split.lags - 1].T
    return lasting_rate(split.lags, changes / pairs)


def matched_simulation(split, plain, follow_rate, target):
    """Bisect M4's persistence until a replay with ties that follow shows the target rate."""
    low, high = np.log([0.2, 20])
    for _ in range(7):
        middle = (low + high) / 2
        rule = plain.with_values(lambda_k=np.exp(middle))
        too_many = simulated_rate(split, rule, follow_rate) > target
        low, high = (middle, high) if too_many else (low, middle)
    return plain.with_values(lambda_k=np.exp((low + high) / 2))
