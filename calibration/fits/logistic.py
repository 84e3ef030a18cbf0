"""Logistic regression on weighted rows by Newton's method, for many groups of rows at once."""

from dataclasses import dataclass

import numpy as np

from swaysim.abm.compiling import compiled

MAX_ITERATIONS = 100
TOLERANCE = 1e-9  # on the squared length of a Newton step, in standard errors


@dataclass(frozen=True, eq=False)
class Solution:
    """One fit for each group of rows.

    Attributes:
        coefficients: Groups × terms.
        information: Groups × terms × terms: the Hessian of the loss, with the prior's share.
        loss: Each group's summed log-loss in nats, without the prior's share.
    """

    coefficients: np.ndarray
    information: np.ndarray
    loss: np.ndarray


@compiled
def _derivatives(
    terms: np.ndarray,
    up: np.ndarray,
    weight: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    coefficients: np.ndarray,
    loss: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Add each group's log-loss, its gradient and its Hessian."""
    size = terms.shape[1]
    for group in range(len(starts)):
        for row in range(starts[group], stops[group]):
            if weight[row] == 0:
                continue
            field = 0.0
            for i in range(size):
                field += terms[row, i] * coefficients[group, i]
            odds = np.exp(-abs(field))  # of the less likely outcome, so nothing overflows
            rare = odds / (1 + odds)
            surprise = 1 - up[row] if field > 0 else up[row]
            loss[group] += weight[row] * (np.log(1 + odds) + surprise * abs(field))
            residual = weight[row] * (surprise - rare if field > 0 else rare - surprise)
            curvature = weight[row] * rare * (1 - rare)
            for i in range(size):
                gradient[group, i] += residual * terms[row, i]
                for j in range(i + 1):
                    hessian[group, i, j] += curvature * terms[row, i] * terms[row, j]
        for i in range(size):
            for j in range(i):
                hessian[group, j, i] = hessian[group, i, j]


def fit_logistic(
    terms: np.ndarray,
    up: np.ndarray,
    weight: np.ndarray,
    spans: np.ndarray | None = None,
    start: np.ndarray | float = 0.0,
    precision: float = 0.0,
) -> Solution:
    """Maximise the likelihood of P(up) = σ(terms · coefficients), unpenalised by default.

    Where the rows are separated or the terms collinear, the result is finite but arbitrary, and
    its `information` is close to singular.

    Args:
        terms: Rows × terms, best scaled to about 1.
        up: Each row's outcome, 0 or 1, or the share of its weight that went up.
        weight: How often each row occurred.
        spans: Groups × 2: each group's first row and the one after its last. By default, one
            group of all rows.
        start: Where the search starts, and the mean of the prior.
        precision: 1 / variance of a normal prior on each coefficient.
    """
    terms, up, weight = (np.ascontiguousarray(array, float) for array in (terms, up, weight))
    starts, stops = np.array([[0, len(up)]] if spans is None else spans, np.int64).T
    groups, size = len(starts), terms.shape[1]
    mean, prior = np.zeros((groups, size)) + start, precision * np.eye(size)
    best = Solution(mean.copy(), np.zeros((groups, size, size)), np.zeros(groups))
    lowest, step = np.full(groups, np.inf), np.zeros((groups, size))
    active = np.arange(groups)
    for _ in range(MAX_ITERATIONS):
        if not (n := len(active)):
            break
        trial = best.coefficients[active] - step[active]
        loss, gradient, hessian = np.zeros(n), np.zeros((n, size)), np.zeros((n, size, size))
        _derivatives(
            terms, up, weight, starts[active], stops[active], trial, loss, gradient, hessian
        )
        away = trial - mean[active]
        objective = loss + precision * (away**2).sum(axis=1) / 2
        gradient += precision * away
        hessian += prior

        better = objective <= lowest[active] * (1 + 1e-10) + 1e-12
        kept = active[better]
        best.coefficients[kept], best.information[kept] = trial[better], hessian[better]
        best.loss[kept], lowest[kept] = loss[better], objective[better]
        newton = _newton_steps(hessian, gradient)
        step[active] = np.where(better[:, None], newton, step[active] / 2)
        active = active[~better | ((newton * gradient).sum(axis=1) > TOLERANCE)]
    return best


def _newton_steps(hessian: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Hessian⁻¹ gradient, with a ridge that only a singular Hessian feels."""
    ridge = 1e-13 * (1 + hessian.max(axis=(1, 2), keepdims=True)) * np.eye(hessian.shape[1])
    return np.linalg.solve(hessian + ridge, gradient[..., None])[..., 0]


def sigmoid(field: np.ndarray) -> np.ndarray:
    """σ(H)."""
    return 0.5 + 0.5 * np.tanh(field / 2)


def log_loss(field: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Each row's log-loss in nats, given H and the outcome."""
    return np.log1p(np.exp(-np.abs(field))) + np.maximum(field, 0) - up * field


def flip_chance(spin: np.ndarray, chance_of_up: np.ndarray) -> np.ndarray:
    """P(s' ≠ s), from P(s' = +1)."""
    return np.where(spin > 0, 1 - chance_of_up, chance_of_up)
