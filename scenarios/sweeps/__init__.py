"""Sweeps: many cells of one scenario, on one machine or many. Start reading at `job.py`."""
