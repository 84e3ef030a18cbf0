"""Update rules as frozen values. Importing this loads neither Mesa nor Numba."""

from swaysim.abm.rules import classics, heat_bath, langevin  # noqa: F401  (they register rules)
