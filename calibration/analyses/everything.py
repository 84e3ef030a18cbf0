"""Every analysis of both papers, in one go."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import check_limit
from swaysim.abm.progress import progress
from swaysim.calibration.analyses import REPLICATES
from swaysim.calibration.analyses.dmodd import kernels, landscape, markov, potential, volatility
from swaysim.calibration.analyses.ising import (
    correlations,
    drift,
    losses,
    observables,
    replays,
    responses,
    turnover,
)
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.results import Unsupported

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
        for name in ("pivots", "replicates", "bin_width"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise SwaysimError(f"The {name.replace('_', ' ')} must be above 0, not {value}.")
        for name in ("pivots", "replicates", "seed"):
            if not isinstance(value := getattr(self, name), Integral | None):
                raise SwaysimError(f"The {name} must be a whole number, not {value!r}.")
        check_limit("replicates", self.replicates)
        if not 0 <= self.seed < 2**63:
            raise SwaysimError(f"The seed must lie between 0 and 2^63, not {self.seed}.")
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


def analyses(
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
        "fixed_points": partial(potential.fixed_points, fit),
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


def analyse(dataset: Dataset, fit: Fit, options: Options) -> tuple[Tables, dict[str, str]]:
    """Every table by name, and the reason for each analysis that the data cannot support."""
    tables: Tables = {}
    left_out, work = {}, analyses(dataset, fit, options, tables)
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
