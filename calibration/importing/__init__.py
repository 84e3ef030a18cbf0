"""From what was read to a dataset, and back out."""
