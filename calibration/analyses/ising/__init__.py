"""The analyses of the kinetic Ising paper (KI)."""
