"""Calibration, and each analysis of both papers as a function that returns tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.storage import as_dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.files.folders import Location, check_writable, output_folder
from swaysim.abm.files.tables import write_csv
from swaysim.calibration.analyses import MIN_WEIGHTS, REPLICATES, STEPS, WINDOWS
from swaysim.calibration.analyses.calibrate import Options, calibrate_dataset
from swaysim.calibration.analyses.dmodd.fixed_points import fixed_points
from swaysim.calibration.analyses.dmodd.kernels import compare_kernels, transition_kernel
from swaysim.calibration.analyses.dmodd.landscape import attractors, opinion_landscape
from swaysim.calibration.analyses.dmodd.markov import chapman_kolmogorov
from swaysim.calibration.analyses.dmodd.potential import (
    drift_curves,
    effective_potential,
    stationary_density,
)
from swaysim.calibration.analyses.dmodd.volatility import volatility
from swaysim.calibration.analyses.ising.correlations import (
    coupling_correlations,
    flip_correlations,
    persistence_correlations,
    standardised_observables,
)
from swaysim.calibration.analyses.ising.drift import implied_drift, mean_field_drift
from swaysim.calibration.analyses.ising.losses import model_comparison
from swaysim.calibration.analyses.ising.observables import network_observables, opinion_observables
from swaysim.calibration.analyses.ising.replays import replays
from swaysim.calibration.analyses.ising.responses import flips_by_degree, response_curves
from swaysim.calibration.analyses.ising.turnover import Periods, turnover
from swaysim.calibration.fits.fit import Fit, fit_rules
from swaysim.calibration.fits.storage import load_fit, write_fit
lazy from swaysim.calibration.analyses.robustness import Robustness, check_robustness
lazy from swaysim.calibration.reading.log import Log
lazy from swaysim.calibration.reading.sources import Table
lazy from swaysim.calibration.reading.stances import StanceTable
lazy from swaysim.viz.calibration.report import write_report
lazy from swaysim.viz.calibration.robustness import write_robustness_report

__all__ = [
    "Fit",
    "Unsupported",
    "attractors",
    "calibrate",
    "chapman_kolmogorov",
    "compare_kernels",
    "coupling_correlations",
    "drift_curves",
    "effective_potential",
    "fit_rules",
    "fixed_points",
    "flip_correlations",
    "flips_by_degree",
    "implied_drift",
    "load_fit",
    "mean_field_drift",
    "model_comparison",
    "network_observables",
    "opinion_landscape",
    "opinion_observables",
    "persistence_correlations",
    "replays",
    "response_curves",
    "robustness",
    "standardised_observables",
    "stationary_density",
    "transition_kernel",
    "turnover",
    "volatility",
]


def calibrate(
    dataset: Dataset | Location,
    out: Location | None = None,
    *,
    models: Iterable[str] | None = None,
    periods: Periods | None = None,
    bin_width: float | None = None,
    pivots: int | None = None,
    replicates: int = REPLICATES,
    seed: int = 0,
    independent: bool = False,
    forecasts: bool = True,
    report: bool = True,
) -> Fit:
    """Fit every rule to a dataset, check it, and redo the analyses of both papers on it.

    Args:
        dataset: A dataset, or its folder.
        out: A folder for the fit, each table as CSV, the figures and `report.html`.
        models: The rules to fit. By default, every registered rule that can be fitted.
        periods: Two pairs (first, last) of steps or dates, to compare their users.
        bin_width: The width of the bins of x. By default it follows the data.
        pivots: How many nodes the betweenness is estimated from. By default 32 or more.
        replicates: How often each rule is replayed.
        seed: Fixes the folds, the pivots and the simulations. No coefficient depends on it.
        independent: Declare that a panel's opinions were measured without its network.
        forecasts: Whether to score each rule's forecasts.
        report: Whether `out` also gets the figures and the report.

    Returns:
        The fit. Its `tables` hold every analysis, and `left_out` says why any is missing.
    """
    if out is not None:
        check_writable(out, "fit")
    dataset = as_dataset(dataset)
    options = Options(periods, bin_width, pivots, replicates, seed, independent, forecasts)
    fit = calibrate_dataset(dataset, models, options)
    if out is not None:
        with output_folder(out, "fit") as folder:
            write_fit(fit, folder)
            if report:
                write_report(dataset, fit, folder)
    return fit


def robustness(
    log: Log | Table | Sequence[Table],
    anchors: StanceTable,
    out: Location | None = None,
    *,
    windows: Sequence[str | float] = WINDOWS,
    steps: Sequence[str | float] = STEPS,
    min_weights: Sequence[str | float] = MIN_WEIGHTS,
    **options: Any,
) -> Robustness:
    """Import and fit a log under every combination of window, step and threshold.

    Args:
        log: A file or a DataFrame, several of them, or what `read_log` returned.
        anchors: Users of known stance, as for `import_log`.
        out: A folder for the two tables, the figures and `report.html`.
        windows: The windows' lengths.
        steps: The steps from one window to the next.
        min_weights: The thresholds on a tie's weight.
        **options: Other options of `import_log`, such as `source` or `min_windows`.
    """
    if out is not None:
        check_writable(out, "robustness")
    result = check_robustness(log, anchors, windows, steps, min_weights, **options)
    if out is not None:
        with output_folder(out, "robustness") as folder:
            write_csv(result.settings, folder / "settings.csv")
            write_csv(result.drift_diffusion, folder / "drift_diffusion.csv")
            write_robustness_report(result, folder)
    return result
