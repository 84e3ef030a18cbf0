"""Calibration: fitted rules, and each analysis of both papers as a function."""

from swaysim.calibration.fits.fit import Fit, fit_rules
from swaysim.calibration.fits.storage import load_fit

__all__ = ["Fit", "fit_rules", "load_fit"]
