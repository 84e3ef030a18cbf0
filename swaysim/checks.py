"""Whether opinions really changed, how ties follow them, and how well rules forecast."""

from swaysim.abm.data.following import follow_rate, following_curve
from swaysim.calibration.checks.forecast import Forecast, forecast
from swaysim.calibration.checks.lags import lag_curve
from swaysim.calibration.checks.results import Checks, RealChange
from swaysim.calibration.checks.run import run_checks
from swaysim.calibration.checks.scores import ForecastScores, score_forecasts
from swaysim.calibration.checks.tie_split import TieSplit, tie_split
from swaysim.calibration.checks.verdict import real_change

__all__ = [
    "Checks",
    "Forecast",
    "ForecastScores",
    "RealChange",
    "TieSplit",
    "follow_rate",
    "following_curve",
    "forecast",
    "lag_curve",
    "real_change",
    "run_checks",
    "score_forecasts",
    "tie_split",
]
