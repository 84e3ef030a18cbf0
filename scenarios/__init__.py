"""Scenario files, interventions, paired runs and sweeps."""
