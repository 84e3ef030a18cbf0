"""The analyses of the D-MODD paper (DM)."""
