"""Rules that allow for noise: persistence is raised until only the lasting flips are left."""

import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import log_expit, logsumexp

from swaysim.abm.rules.heat_bath import HeatBath, design
from swaysim.calibration.checks.results import ADDED, Correction, RealChange
from swaysim.calibration.fits.transitions import Transitions
from swaysim.calibration.fits.uncertainty import Z

NO_CHANGE = 1e-6  # the share of flips that stands for none


def _persistence(rule: HeatBath, rows: Transitions) -> tuple[dict[str, float], np.ndarray]:
    """The mix of a rule's own terms that comes closest to s, and s times its value in each row.

    A rule that has no terms which hold every user on their side, such as M1, gains λs.
    """
    terms = design(rule.features, rows.spin, rows.k, rows.u, rule.shapes)
    own = np.array([not feature.times_u for feature in rule.features.values()])
    # Both spins at every k, so that a term which is the same for both, like h, gets no share.
    odd = (terms - design(rule.features, -rows.spin, rows.k, rows.u, rule.shapes)) * own / 2
    even = terms * own - odd
    gram = odd.T * rows.count @ odd + even.T * rows.count @ even
    mix = np.linalg.lstsq(gram, rows.count * rows.spin @ odd, rcond=None)[0].round(9)
    hold = rows.spin * (terms @ mix)
    if hold.min() > 0:
        return dict(zip(rule.features, mix.tolist(), strict=True)), hold
    return dict.fromkeys(rule.features, 0.0) | {ADDED: 1.0}, np.ones(len(hold))


def correct(pooled: HeatBath, rows: Transitions, change: RealChange) -> Correction:
    """Cut a rule's flips on the observed transitions by lasting rate / observed flip rate.

    Args:
        pooled: The plain rule. The tie split has one rate for all steps, so this has one row.
        rows: The transitions that it was fitted to.
        change: A verdict that has a rate. If no change was detected, no flips are left.
    """
    assert change.lasting_rate is not None and change.high is not None
    direction, hold = _persistence(pooled, rows)
    staying = rows.spin * pooled.effective_field(rows.spin, rows.k, rows.u)

    def log_flips(amount: float) -> float:
        return logsumexp(log_expit(-staying - amount * hold), b=rows.count)

    def amount_for(rate: float) -> float:
        seen = change.observed_flip_rate
        if seen and rate >= seen:
            return 0.0
        share = max(rate / seen if seen else 0, NO_CHANGE)
        enough = (np.abs(staying).max() + 1 - np.log(share)) / hold.min()
        target = np.log(share) + log_flips(0)
        return brentq(lambda amount: log_flips(amount) - target, 0, enough, xtol=1e-6)

    amount = amount_for(0 if change.verdict == "not_detected" else change.lasting_rate)
    error = (1 - amount_for(change.high) / amount) / Z if amount else 0.0
    return Correction({name: amount * part for name, part in direction.items()}, error)
