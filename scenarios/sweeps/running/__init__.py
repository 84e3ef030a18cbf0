"""Simulating cells: the tasks, what one does, and where they run."""
