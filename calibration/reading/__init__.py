"""Logs, anchors, panels and edges, from the files and tables that people hold."""

MAX_BAD = 0.02  # the share of a file's rows that may be unusable, unless --max-bad says otherwise
SYNTHETIC_NOTE = "SYNTHETIC.txt"  # marks the export of a synthetic dataset
