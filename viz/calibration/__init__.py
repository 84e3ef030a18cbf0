"""The calibration report and its figures."""
