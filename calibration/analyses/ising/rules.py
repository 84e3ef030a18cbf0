"""The fitted heat-bath rules, as the analyses of KI use them."""

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.rules.heat_bath import HeatBath, design
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.transitions import Transitions


def heat_bath_rules(dataset: Dataset, fit: Fit) -> dict[str, HeatBath]:
    """The plain per-step rules of this dataset's fit, if the data can tell them apart."""
    fit.check_made_from(dataset)
    if not fit.heat_baths:
        raise Unsupported("No heat-bath rule was fitted.")
    if fit.flips in (0, fit.transitions):
        which = "Every" if fit.flips else "No"
        raise Unsupported(
            f"{which} fitted transition is a flip, so no rule can be told from another."
        )
    return {name: model.rule() for name, model in fit.heat_baths.items()}


def fields(
    rule: HeatBath, rows: Transitions, spin: float | None = None, u: float | None = None
) -> np.ndarray:
    """H for each row with its step's coefficients, or what it would be at another spin or u."""
    spins = rows.spin if spin is None else np.full_like(rows.spin, spin)
    pulls = rows.u if u is None else np.full_like(rows.u, u)
    terms = design(rule.features, spins, rows.k, pulls, rule.shapes)
    return np.einsum("ij,ij->i", terms, rule.coefficients[rows.step])
