"""The analyses of both papers. Each is a function that returns a table."""

# Defaults that the command line shows. They stand here so that `--help` loads no NumPy.
REPLICATES = 16
WINDOWS, STEPS, MIN_WEIGHTS = ("7d", "14d", "21d"), ("7d", "14d"), ("1", "2")  # DM's own grid
