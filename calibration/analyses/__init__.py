"""The analyses of both papers. Each is a function that returns a table."""
