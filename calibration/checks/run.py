"""All the checks of a calibration, in one call."""

from collections.abc import Mapping

import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.following import follow_rate, following_curve
from swaysim.abm.errors import SwaysimError, Unsupported
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.calibration.checks.correction import correct
from swaysim.calibration.checks.lags import lag_curve
from swaysim.calibration.checks.results import Checks, Correction
from swaysim.calibration.checks.scores import score_forecasts
from swaysim.calibration.checks.tie_split import tie_split
from swaysim.calibration.checks.verdict import judge, ready_made
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.transitions import fitted_transitions


def _corrected_table(
    plain: Mapping[str, HeatBath], corrections: Mapping[str, Correction]
) -> pd.DataFrame:
    rows = [
        (name, parameter, plain[name].values().get(parameter, 0.0), value)
        for name, correction in corrections.items()
        for parameter, value in correction.apply(plain[name]).values().items()
    ]
    return pd.DataFrame(rows, columns=["model", "parameter", "plain", "corrected"])


def run_checks(
    dataset: Dataset, fit: Fit, forecasts: bool = True, independent: bool = False, seed: int = 0
) -> Checks:
    """Test whether change is real, correct a fit's rules, and measure how ties follow.

    Args:
        dataset: The data.
        fit: Its plain fit, of one rule or of many.
        forecasts: Whether to score forecasts too. No default depends on them.
        independent: Declare that a panel's opinions were measured without its network.
        seed: Fixes the forecasts' simulations.
    """
    fit.check_made_from(dataset)
    from_log = dataset.retweets is not None
    if independent and from_log:
        raise SwaysimError("These opinions were read from the network, so are not independent.")
    tables, left_out, corrections, rate = {"lag_curve": lag_curve(dataset)}, {}, {}, None
    if from_log:
        split = tie_split(dataset)
        change, tables["tie_split"] = judge(split), split.curve
    else:
        change = ready_made(dataset, independent)
    if change.lasting_rate is not None and fit.heat_baths:
        rows = fitted_transitions(dataset)
        plain = {name: model.rule(pooled=True) for name, model in fit.heat_baths.items()}
        corrections = {name: correct(rule, rows, change) for name, rule in plain.items()}
        tables["corrected_coefficients"] = _corrected_table(plain, corrections)
    else:
        left_out["corrected_coefficients"] = "It takes a lasting rate and a heat-bath rule."
    try:
        tables["tie_following"] = following_curve(dataset)
        rate = follow_rate(tables["tie_following"])
    except Unsupported as reason:
        left_out["tie_following"] = str(reason)
    if not forecasts:
        left_out["forecast_scores"] = "Forecasts were not asked for."
    else:
        try:
            found = score_forecasts(dataset, models=fit.models, seed=seed)
            tables |= {f"forecast_{name}": table for name, table in vars(found).items()}
        except Unsupported as reason:
            left_out["forecast_scores"] = str(reason)
    decided, follow = change.verdict != "undetermined", from_log and rate is not None
    return Checks(change, corrections, decided, rate, follow, tables, left_out)
