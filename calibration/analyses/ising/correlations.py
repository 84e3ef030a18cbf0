"""KI Fig. 3, Table 3 and Table 4: flips, persistence and β against the network's shape."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.metrics import ratio
from swaysim.calibration.analyses.frames import stacked
from swaysim.calibration.analyses.intervals import MIN_POINTS, correlation
from swaysim.calibration.analyses.ising.observables import (
    OBSERVABLES,
    network_observables,
    opinion_observables,
)
from swaysim.calibration.analyses.ising.rules import fields, heat_bath_rules
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.transitions import fitted_transitions, transitions

# The paper reads persistence off the intercepts of the two rules that have no term for it.
INTERCEPTS = {"M1": ["h"], "M2": ["h_plus", "h_minus"]}

Series = tuple[dict[str, str], np.ndarray]


def _correlate(
    series: Iterable[Series], dataset: Dataset, network: pd.DataFrame | None, ranks: bool = False
) -> pd.DataFrame:
    """Each series, which has a value for each step with a successor, against each observable."""
    network = network_observables(dataset) if network is None else network
    by_step = network.set_index("step").reindex(range(dataset.n_steps - 1))
    observables = {name: by_step[name].to_numpy(float) for name in OBSERVABLES}
    rows = [
        {**labels, "observable": name, **result}
        for labels, values in series
        for name, observable in observables.items()
        if (result := correlation(values, observable, ranks))
    ]
    if not rows:
        raise Unsupported(
            f"A correlation needs {MIN_POINTS} steps with transitions and ties, over which both "
            "series vary."
        )
    return pd.DataFrame(rows)


def flip_correlations(dataset: Dataset, network: pd.DataFrame | None = None) -> pd.DataFrame:
    """Fig. 3: Spearman's ρ of the flip rate with each network observable.

    Pass the table of `network_observables` as `network` if you have it already.
    """
    return _correlate([({}, transitions(dataset).flip_rates)], dataset, network, ranks=True)


def standardised_observables(dataset: Dataset, network: pd.DataFrame | None = None) -> pd.DataFrame:
    """Fig. 3's points: each observable's z-score beside the flip rate, with a straight `trend`."""
    network = network_observables(dataset) if network is None else network
    steps = network.merge(opinion_observables(dataset).dropna(subset="flip_rate"))
    rate, parts = steps.flip_rate, {}
    for name in flip_correlations(dataset, network).observable:
        z = (steps[name] - steps[name].mean()) / steps[name].std()
        trend = rate.mean() + z.cov(rate) * z
        parts[name] = steps[["step", "time", "flip_rate"]].assign(z=z, trend=trend)
    return stacked(parts, "observable")


def _persistences(dataset: Dataset, fit: Fit) -> Iterator[Series]:
    rows = fitted_transitions(dataset)
    n = rows.per_step()
    for name, rule in heat_bath_rules(dataset, fit).items():
        for parameter in INTERCEPTS.get(name, []):
            size = np.abs(rule.coefficients[:, list(rule.features).index(parameter)])
            yield {"model": name, "quantity": f"|{parameter}|"}, np.where(n > 0, size, np.nan)
        if name not in INTERCEPTS:
            # Half the gap in H between the spins: λ in M3, and λ_k⟨ln(1 + k)⟩ in M4.
            plus, minus = (fields(rule, rows, spin=spin, u=0.0) for spin in (1.0, -1.0))
            mean = ratio(rows.per_step((plus - minus) / 2), n)
            yield {"model": name, "quantity": "persistence"}, mean


def persistence_correlations(
    dataset: Dataset, fit: Fit, network: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Table 3: Pearson's r of each rule's persistence with each network observable."""
    return _correlate(_persistences(dataset, fit), dataset, network)


def coupling_correlations(
    dataset: Dataset, fit: Fit, network: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Table 4: Pearson's r of each coefficient of u with each network observable."""
    seen = fitted_transitions(dataset).per_step() > 0
    series = (
        ({"model": name, "quantity": parameter}, np.where(seen, values, np.nan))
        for name, rule in heat_bath_rules(dataset, fit).items()
        for (parameter, feature), values in zip(
            rule.features.items(), rule.coefficients.T, strict=True
        )
        if feature.times_u
    )
    return _correlate(series, dataset, network)
