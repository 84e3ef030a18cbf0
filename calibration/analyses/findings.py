"""The main results of a calibration, in plain sentences."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.analyses.intervals import Z
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.results import HeatBathFit
from swaysim.calibration.fits.transitions import transitions

SOLID_FLIPS = 100
POOR_OVERLAP = 0.6
BUILT_IN = ("M0", "M1", "M2", "M3", "M4", "M5", "saturating")

# What a coefficient means when it is clearly positive, and when it is clearly negative.
_MEANINGS = {
    "h": ("a lean toward the positive camp", "a lean toward the negative camp"),
    "beta": ("users move toward their neighbours", "users move away from their neighbours"),
    "beta_plus": ("the positive camp follows its neighbours", "the positive camp defies them"),
    "beta_minus": ("the negative camp follows its neighbours", "the negative camp defies them"),
    "h_plus": ("at u = 0 a positive user tends to stay", "at u = 0 a positive user tends to flip"),
    "h_minus": ("at u = 0 a negative user tends to flip", "at u = 0 a negative user tends to stay"),
    "lambda": ("users tend to keep their opinion", "users are restless"),
    "lambda_k": ("better-connected users are steadier", "better-connected users are less steady"),
}


def listed(items: Iterable[object]) -> str:
    """Items as `a, b and c`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def symbol(parameter: str) -> str:
    """A parameter as the papers write it, such as `β+` for `beta_plus`."""
    stem, _, rest = parameter.partition("_")
    suffix = {"": "", "plus": "+", "minus": "−"}.get(rest, f"_{rest}")
    return {"beta": "β", "lambda": "λ", "gamma": "γ"}.get(stem, stem) + suffix


def percent(share: float) -> str:
    """A share as a percentage with two or three significant digits."""
    if 0 < share < 1e-5:
        return "under 0.001%"
    return f"{100 * share:.{3 if share >= 0.0995 else 2}g}%"


def data_notices(dataset: Dataset) -> tuple[str, ...]:
    """What a reader must know about the data before any result."""
    synthetic = "This data is synthetic. Nothing here is a finding about real people."
    return (*dataset.warnings, *[synthetic] * dataset.synthetic)


def ranking(comparison: pd.DataFrame) -> pd.DataFrame:
    """The per-step fits of `model_comparison` by model, the lowest held-out loss first."""
    return comparison[comparison.fit == "per step"].set_index("model").sort_values("held_out")


def _basis(fit: Fit) -> str:
    flips = f"{fit.flips:,} flip{'' if fit.flips == 1 else 's'}"
    basis = f"The heat-bath rules rest on {flips} in {fit.transitions:,} transitions."
    if fit.flips == 0:
        return f"{basis} With no flip, their coefficients are only bounds."
    few = " That is few, so the coefficients and the ranking of the rules are uncertain."
    return basis + few * (fit.flips < SOLID_FLIPS)


def _against_baseline(ranks: pd.DataFrame) -> Iterator[str]:
    name, best = ranks.index[0], ranks.iloc[0]
    loss = f"a log-loss of {best.held_out:.4f} nats on held-out users"
    if len(ranks) == 1:
        return
    if "M0" not in ranks.index:
        yield f"Rule {name} predicts best, with {loss}."
        return
    baseline = ranks.held_out["M0"]
    if name == "M0":
        yield f"No rule beats M0, which has no social influence and {loss}."
        return
    doubt = "" if best.low > 0 else " That lead is within sampling error."
    yield (
        f"Rule {name} predicts best, with {loss}: {percent(best.gain / baseline)} below the "
        f"{baseline:.4f} of M0, the rule with no social influence.{doubt}"
    )
    if level := list(ranks.index[1:][ranks.level_with_best[1:]].drop("M0", errors="ignore")):
        yield f"The data cannot tell it from {listed(level)}."
    for loser, row in ranks[ranks.gain < 0].iterrows():
        doubt = "" if row.high < 0 else ", though the gap is within sampling error"
        yield f"{loser} loses to M0, with {row.held_out:.4f}{doubt}."


def _coefficients(dataset: Dataset, model: HeatBathFit) -> str:
    rule, parts = model.rule(pooled=True), []
    errors = np.sqrt(np.diag(model.pooled.covariance[0]))  # at the fitted shapes
    for name, error in zip(model.parameters, errors, strict=True):
        value = rule.values()[name]
        decimals = int(np.clip(1 - np.floor(np.log10(Z * error + 1e-9)), 0, 6))
        part = f"{symbol(name)} = {value:.{decimals}f} ± {Z * error:.{decimals}f}"
        if abs(value) <= Z * error:
            part += " (not clearly different from 0)"
        elif model.name in BUILT_IN:
            part += f" ({_MEANINGS[name][value < 0]})"
        parts.append(part)
    shapes = "".join(f" at {name} = {value:.3g}" for name, value in model.shapes.items())
    sentence = f"Pooled over all steps, with 95% margins, {model.name}{shapes} has {listed(parts)}."
    if "network" not in rule.levers:
        return sentence
    rows = transitions(dataset).fitted()
    spin, k = np.array([1.0, -1.0]), np.full(2, rows.k_quantiles(np.array([0.5]))[0])
    agreed, opposed = (
        np.abs((spin > 0) - rule.probability(spin, k, side * spin)).mean() for side in (1, -1)
    )
    seen = int(rows.count @ (rows.spin * rows.u < 0))
    thin = (
        " The second is an extrapolation: most neighbours disagree in "
        f"{f'only {seen}' if seen else 'none'} of the transitions."
    )
    return (
        f"{sentence} So a user of median degree (k = {k[0]:.3g}) flips with a chance of "
        f"{percent(agreed)} a step if all neighbours agree, and {percent(opposed)} if none do."
        f"{thin * (seen < SOLID_FLIPS)} This is an association, not proof of influence: "
        "like-minded people also choose each other."
    )


def _noise(fit: Fit) -> str:
    if fit.checks and fit.checks.use_corrected and fit.checks.corrections:
        return (
            " These values describe the flips as they were read, noise included. Scenarios use "
            "rules corrected for that noise."
        )
    return ""


def wells(points: pd.DataFrame) -> str:
    """What the table of `fixed_points` says."""
    clear = points[points.significant]
    stable, unstable = (
        clear.x[clear.stable == kind].map("{:.3g}".format) for kind in (True, False)
    )
    if stable.empty:
        return "The drift of x has no clear attractor within the data."
    count = "one attractor" if len(stable) == 1 else f"{len(stable)} attractors"
    sentence = f"The drift of x has {count}, at {listed(stable)}"
    if unstable.empty:
        return f"{sentence}."
    gap = (
        "" if clear.in_data[~clear.stable].all() else ", where there is too little data to place it"
    )
    return f"{sentence}, with a divide at {listed(unstable)}{gap}."


def _steady_state(density: pd.DataFrame) -> str:
    """A caution where the attractors are not where the users are, as when they jump sides."""
    shared = density.shared.sum()
    return (
        f"But the steady state of that drift shares only {shared:.0%} of its mass with the data, "
        "so the drift does not tell where users gather."
    ) * bool(shared < POOR_OVERLAP)


def memory(test: pd.DataFrame) -> str:
    """What the table of `chapman_kolmogorov` says."""
    failed, lags = (
        test.lag[~test.passes],
        f"lags 2 to {test.lag.max()}" if len(test) > 1 else "lag 2",
    )
    if failed.empty:
        return (
            f"x passes the Chapman–Kolmogorov test at {lags}: it shows no memory beyond one step."
        )
    where = lags if len(failed) == len(test) else f"{len(failed)} of the {lags}"
    return (
        f"x fails the Chapman–Kolmogorov test at {where}: users have memory or differ from each "
        "other, or the dynamics change over time. D-MODD allows for none of these."
    )


def findings(dataset: Dataset, fit: Fit) -> tuple[str, ...]:
    """A few paragraphs: what the fit rests on, the best rule, its coefficients, and the drift."""
    found, tables = [], fit.tables
    if fit.heat_baths:
        found.append(_basis(fit))
        best = next(iter(fit.heat_baths))
        if "model_comparison" in tables and fit.flips:
            ranks = ranking(tables["model_comparison"])
            best = ranks.index[0]
            found.append(" ".join(_against_baseline(ranks)))
        if fit.flips:
            found.append(_coefficients(dataset, fit.heat_baths[best]) + _noise(fit))
    readers = {
        "fixed_points": wells,
        "stationary_density": _steady_state,
        "chapman_kolmogorov": memory,
    }
    sentences = (read(tables[name]) for name, read in readers.items() if name in tables)
    found.append(" ".join(filter(None, sentences)))
    return tuple(filter(None, found))
