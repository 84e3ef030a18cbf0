"""Fitting rules to a dataset, and the fit folder."""
