"""A whole calibration: the fits, the checks, every analysis of both papers, and the findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.progress import progress
from swaysim.calibration.analyses import REPLICATES
from swaysim.calibration.analyses.dmodd import kernels, landscape, markov, potential, volatility
from swaysim.calibration.analyses.dmodd.fixed_points import fixed_points
from swaysim.calibration.analyses.findings import data_notices, findings
from swaysim.calibration.analyses.ising import (
    correlations,
    drift,
    losses,
    observables,
    replays,
    responses,
    turnover,
)
from swaysim.calibration.checks.run import run_checks
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.fit import Fit, fit_rules
from swaysim.calibration.fits.moves import check_width
from swaysim.calibration.fits.threads import threads_for

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Options:
    """The settings of `calibrate` that the analyses and checks read."""

    periods: turnover.Periods | None = None
    bin_width: float | None = None
    pivots: int | None = None
    replicates: int = REPLICATES
    seed: int = 0
    independent: bool = False
    forecasts: bool = True

    def check(self, dataset: Dataset) -> None:
        """Refuse a bad setting before any long work."""
        check_whole("seed", self.seed, 0, 2**63 - 1)
        replays.check_replicates(self.replicates)
        if self.pivots is not None:
            check_whole("number of pivots", self.pivots, 1)
        if self.bin_width is not None:
            check_width(self.bin_width)
        if self.periods is not None:
            turnover.period_steps(dataset.timeline, self.periods)


def _replay_tables(dataset: Dataset, fit: Fit, options: Options) -> Tables:
    result = replays.replays(dataset, fit, options.replicates, options.seed)
    return {
        "flips_by_degree": result.flips_by_degree,
        "response_curves": result.response_curves,
        "replay_magnetization": result.magnetization,
        "replay_errors": result.errors,
    }


def _kernel_tables(dataset: Dataset, fit: Fit, options: Options) -> Tables:
    result = kernels.compare_kernels(dataset, fit, options.bin_width)
    return {
        "kernels": result.kernels,
        "spectra": result.spectra,
        "kernel_distances": result.distances,
    }


def _analyses(
    dataset: Dataset, fit: Fit, options: Options, tables: Tables
) -> dict[str, Callable[[], Any]]:
    """Each analysis by name, in order. Later ones read the `tables` of earlier ones."""
    seed, width = options.seed, options.bin_width

    def against_network(analysis: Callable[..., pd.DataFrame], *inputs: Any) -> Callable[[], Any]:
        return lambda: analysis(*inputs, network=tables.get("network_observables"))

    return {
        "model_comparison": partial(losses.model_comparison, dataset, fit, seed),
        "opinion_observables": partial(observables.opinion_observables, dataset),
        "turnover": partial(turnover.turnover, dataset, options.periods),
        "drift_curves": partial(potential.drift_curves, fit, seed),
        "fixed_points": partial(fixed_points, fit),
        "effective_potential": partial(potential.effective_potential, fit),
        "stationary_density": partial(potential.stationary_density, dataset, fit, width),
        "kernels": partial(_kernel_tables, dataset, fit, options),
        "volatility": partial(volatility.volatility_tables, dataset),
        "opinion_landscape": partial(landscape.opinion_landscape, dataset),
        "attractors": partial(landscape.attractors, dataset),
        "flips_by_degree": partial(responses.flips_by_degree, dataset),  # the replays add to it
        "implied_drift": partial(drift.implied_drift, dataset, fit),
        "mean_field_drift": partial(drift.mean_field_drift, dataset, fit),
        "network_observables": partial(
            observables.network_observables, dataset, options.pivots, seed
        ),
        "flip_correlations": against_network(correlations.flip_correlations, dataset),
        "standardised_observables": against_network(correlations.standardised_observables, dataset),
        "persistence_correlations": against_network(
            correlations.persistence_correlations, dataset, fit
        ),
        "coupling_correlations": against_network(correlations.coupling_correlations, dataset, fit),
        "replays": partial(_replay_tables, dataset, fit, options),
        "chapman_kolmogorov": partial(
            markov.chapman_kolmogorov, dataset, bin_width=width, seed=seed
        ),
    }


def _analyse(dataset: Dataset, fit: Fit, options: Options) -> tuple[Tables, dict[str, str]]:
    """Every table by name, and the reason for each analysis that the data cannot support."""
    tables: Tables = {}
    left_out, work = {}, _analyses(dataset, fit, options, tables)
    if not fit.heat_baths:
        left_out["coefficients"] = "No heat-bath rule was fitted."
    with progress("Analysing", len(work), "analysis") as bar:
        for name, analysis in work.items():
            try:
                result = analysis()
                tables |= result if isinstance(result, dict) else {name: result}
            except Unsupported as reason:
                left_out[name] = str(reason)
            bar.update()
    return tables, left_out


def calibrate_dataset(
    dataset: Dataset, models: Iterable[str] | None = None, options: Options | None = None
) -> Fit:
    """A fit that also holds the checks, the tables of all analyses, and the findings."""
    options = options or Options()
    options.check(dataset)
    with threads_for(dataset):
        fit = fit_rules(dataset, models, options.bin_width)
        checks = run_checks(dataset, fit, options.forecasts, options.independent, options.seed)
        tables, left_out = _analyse(dataset, fit, options)
    fit = replace(
        fit,
        left_out={**fit.left_out, **checks.left_out, **left_out},
        checks=checks,
        notices=(*data_notices(dataset), checks.real_change.sentence),
        tables={**checks.tables, **tables},
    )
    return replace(fit, findings=findings(dataset, fit, checks))
