"""A whole calibration: the fits, the checks, every analysis, and the findings."""

from collections.abc import Iterable
from dataclasses import replace

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.analyses.everything import Options, analyse
from swaysim.calibration.analyses.findings import data_notices, findings
from swaysim.calibration.checks.run import run_checks
from swaysim.calibration.fits.fit import Fit, fit_rules
from swaysim.calibration.fits.fitting import one_blas_thread


def calibrate_dataset(dataset: Dataset, models: Iterable[str] | None, options: Options) -> Fit:
    """A fit that also holds the checks, the tables of all analyses, and the findings."""
    options.check(dataset)
    fit = fit_rules(dataset, models, options.bin_width)
    with one_blas_thread():
        checks = run_checks(dataset, fit, options.forecasts, options.independent, options.seed)
        tables, left_out = analyse(dataset, fit, options)
    fit = replace(
        fit,
        left_out={**fit.left_out, **checks.left_out, **left_out},
        checks=checks,
        notices=(*data_notices(dataset), checks.real_change.sentence),
        tables={**checks.tables, **tables},
    )
    return replace(fit, findings=findings(dataset, fit))
