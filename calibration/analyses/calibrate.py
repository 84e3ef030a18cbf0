"""A whole calibration: the fits, every analysis, and the findings."""

from collections.abc import Iterable
from dataclasses import replace

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.analyses.everything import Options, analyse
from swaysim.calibration.analyses.findings import data_notices, findings
from swaysim.calibration.fits.fit import Fit, fit_rules


def calibrate_dataset(dataset: Dataset, models: Iterable[str] | None, options: Options) -> Fit:
    """A fit that also holds the tables of all analyses, and the findings."""
    options.check(dataset)
    fit = fit_rules(dataset, models, options.bin_width)
    tables, left_out = analyse(dataset, fit, options)
    return replace(
        fit,
        left_out={**fit.left_out, **left_out},
        notices=data_notices(dataset),
        findings=findings(dataset, fit, tables),
        tables=tables,
    )
