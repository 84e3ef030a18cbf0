"""Interventions as frozen values: what, to whom, and when."""

from swaysim.scenarios.interventions import network, opinions  # noqa: F401  (they register kinds)
