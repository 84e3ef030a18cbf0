"""The report of a scenario run."""
