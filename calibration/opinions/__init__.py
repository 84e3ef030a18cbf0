"""Reading opinions from graphs, given a few accounts of known stance."""
