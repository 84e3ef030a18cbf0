"""KI Table 2: the log-loss of each rule, in sample and on users held out of the fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.threads import thread_map
from swaysim.calibration.analyses.ising.rules import heat_bath_rules
from swaysim.calibration.fits.coefficients import Terms, fit_pooled, fit_steps
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.logistic import log_loss
from swaysim.calibration.fits.results import HeatBathFit
from swaysim.calibration.fits.shapes import fit_shapes
from swaysim.calibration.fits.threads import threads_for
from swaysim.calibration.fits.transitions import Transitions, fitted_transitions
from swaysim.calibration.fits.uncertainty import Z, clustered_mean

FOLDS = 5


def _held_out_losses(model: HeatBathFit, rows: Transitions, held: np.ndarray) -> np.ndarray:
    """Rows × (per step, pooled): each row's loss under fits that lack the `held` counts."""
    features = model.rule().features
    training = replace(rows, count=rows.count - held)
    shapes = fit_shapes(features, training, near=model)
    terms = Terms.of(features, training, shapes)
    pooled = fit_pooled(terms.values, training, model.pooled.coefficients * terms.scale)[0]
    start = model.steps.coefficients * terms.scale
    steps = fit_steps(terms.values, training, pooled.coefficients, start)[0]
    each = np.einsum("ij,ij->i", terms.values, steps.coefficients[rows.step])
    whole = terms.values @ pooled.coefficients[0]
    return log_loss(np.column_stack([each, whole]), rows.up[:, None])


def model_comparison(dataset: Dataset, fit: Fit, seed: int = 0) -> pd.DataFrame:
    """The mean log-loss of a transition in nats, for each rule's per-step and pooled fits.

    `held_out` is five-fold cross-validation over users. `gain` is M0's held-out loss less the
    rule's, with a 95% interval from the same users' paired losses. `mean_of_steps` is the paper's
    figure: the in-sample loss with each step, and not each transition, counted equally.
    `level_with_best` marks the rules whose held-out loss is within sampling error of the lowest.
    """
    names, rows = list(heat_bath_rules(dataset, fit)), fitted_transitions(dataset)
    trials = rows.per_user(np.ones_like(rows.count))
    users = np.flatnonzero(trials)
    if len(users) < FOLDS:
        raise Unsupported(f"Cross-validation needs {FOLDS} users with a transition.")
    fold = np.zeros(dataset.n_users, np.int64)
    fold[users] = np.random.default_rng(seed).permutation(len(users)) % FOLDS
    held, n = rows.counts_by(fold, FOLDS), trials.sum()

    def user_losses(name: str) -> np.ndarray:
        losses = np.hstack([_held_out_losses(fit.heat_baths[name], rows, part) for part in held])
        return rows.per_user(losses).reshape(-1, FOLDS, 2)[users, fold[users]]

    with threads_for(dataset):
        losses = dict(zip(names, thread_map(user_losses, names), strict=True))

    def lead(better: np.ndarray, worse: np.ndarray) -> tuple[float, float]:
        """The mean difference in loss, and half its interval."""
        mean, error = clustered_mean(worse - better, trials[users])
        return float(mean), Z * float(error)

    table = []
    for column, kind in enumerate(("per step", "pooled")):
        held_out = {name: loss[:, column] for name, loss in losses.items()}
        best = min(held_out.values(), key=np.sum)
        for name, model in fit.heat_baths.items():
            part, behind = (model.steps, model.pooled)[column], lead(best, held_out[name])
            row = {
                "model": name,
                "fit": kind,
                "parameters": len(model.parameters) + len(model.shapes),
                "in_sample": part.log_loss @ part.n / n,
                "mean_of_steps": np.nan if column else part.log_loss[part.n > 0].mean(),
                "held_out": held_out[name].sum() / n,
                "level_with_best": behind[0] <= behind[1],
            }
            if "M0" in held_out:
                gain, half = lead(held_out[name], held_out["M0"])
                row |= {"gain": gain, "low": gain - half, "high": gain + half}
            table.append(row)
    return pd.DataFrame(table)


def ranking(comparison: pd.DataFrame) -> pd.DataFrame:
    """The per-step fits of `model_comparison` by model, the lowest held-out loss first."""
    return comparison[comparison.fit == "per step"].set_index("model").sort_values("held_out")
