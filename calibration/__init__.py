"""From data to fitted rules. Returns tables and rules, never figures."""
