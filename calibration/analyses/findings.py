"""The main results of a calibration, in plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.calibration.analyses.ising.losses import ranking
from swaysim.calibration.checks.results import Checks
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.logistic import flip_chance
from swaysim.calibration.fits.results import HeatBathFit
from swaysim.calibration.fits.transitions import Transitions, fitted_transitions
from swaysim.calibration.fits.uncertainty import Z
from swaysim.calibration.wording import counted, listed, percent, symbol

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
    "lambda": ("users tend to keep their opinion", "at u = 0 users tend to flip"),
    "lambda_k": (
        "at the same u, better-connected users are steadier",
        "at the same u, better-connected users are less steady",
    ),
}
# What the flag of a pooled fit means for its values.
_DOUBTS = {
    "few flips": "With so few flips, these values are shrunk toward 0.",
    "separated": "The data does not fix their sizes, since some terms move together or predict "
    "without fail. A weak prior keeps them finite.",
}


def data_notices(dataset: Dataset) -> tuple[str, ...]:
    """What a reader must know about the data before any result."""
    synthetic = "This data is synthetic. Nothing here is a finding about real people."
    return (*dataset.warnings, *[synthetic] * dataset.synthetic)


def _ranked(fit: Fit) -> list[str]:
    comparison = fit.tables.get("model_comparison")
    return list(fit.heat_baths if comparison is None else ranking(comparison).index)


def leading_rule(fit: Fit) -> str:
    """The heat-bath rule to describe: the best on held-out users whose shapes are determined."""
    return min(
        _ranked(fit), key=lambda name: fit.heat_baths[name].pooled.flag[0] == "shape undetermined"
    )


def _basis(fit: Fit) -> str:
    flips, transitions = counted(fit.flips, "flip"), counted(fit.transitions, "transition")
    basis = f"The heat-bath rules rest on {flips} in {transitions}."
    if fit.flips in (0, fit.transitions):
        why = "With nothing but flips" if fit.flips else "With no flip"
        return f"{basis} {why}, their coefficients are only bounds, and no rule is best."
    few = " That is few, so the coefficients and the ranking of the rules are uncertain."
    return basis + few * (fit.flips < SOLID_FLIPS)


def _against_baseline(ranks: pd.DataFrame) -> Iterator[str]:
    name, best = ranks.index[0], ranks.iloc[0]
    loss = f"a log-loss of {best.held_out:.4f} nats on held-out users"
    if "M0" not in ranks.index:
        yield f"Rule {name} predicts best, with {loss}."
        return
    if name == "M0":
        yield f"No rule beats M0, which has no social influence and {loss}."
        return
    baseline = ranks.held_out["M0"]
    lead = f"with {loss}: {percent(best.gain / baseline)} below the {baseline:.4f} of M0"
    if best.low > 0:
        yield f"Rule {name} predicts best, {lead}, the rule with no social influence."
        if level := list(ranks.index[1:][ranks.level_with_best[1:]]):
            yield f"The data cannot tell it from {listed(level)}."
    else:
        yield "No rule clearly beats M0, the rule with no social influence."
        yield f"Rule {name} comes first, {lead}, which is within sampling error."
    for clear, losers in ranks[ranks.gain < 0].groupby(ranks.high < 0):
        verb, losses = "loses" if len(losers) == 1 else "lose", losers.held_out.map("{:.4f}".format)
        doubt = "" if clear else ", though that is within sampling error"
        yield f"{listed(losers.index)} {verb} to M0, with {listed(losses)}{doubt}."


def _chances(rule: HeatBath, rows: Transitions, median: float) -> str:
    """What the coupling means for a typical user."""
    spin, k = np.array([1.0, -1.0]), np.full(2, median)
    agreed, opposed = (
        percent(flip_chance(spin, rule.probability(spin, k, side * spin)).mean())
        for side in (1, -1)
    )
    seen, doubt = int(rows.count @ (rows.spin * rows.u < 0)), ""
    if seen < SOLID_FLIPS:
        doubt = f" The second {'rests on little' if seen else 'is an extrapolation'}: most "
        doubt += f"neighbours disagree in {f'only {seen}' if seen else 'none'} of the transitions."
    return (
        f"So a user of median degree (k = {median:.3g}) flips with a chance of {agreed} a step if "
        f"all neighbours agree, and {opposed} if none do.{doubt}"
    )


def _steps_bear_out(model: HeatBathFit, name: str, value: float) -> bool:
    """Whether the steps' estimates, weighted by their precision, clearly have a value's sign."""
    steps, column = model.steps, model.parameters.index(name)
    weights = (steps.n > 0) / steps.std_error[:, column] ** 2
    return bool(np.sign(value) * weights @ steps.coefficients[:, column] > Z * weights.sum() ** 0.5)


def _meaning(fit: Fit, model: HeatBathFit, name: str, k: float) -> str:
    """What a clear pooled coefficient says about users, whose median degree is k."""
    values = model.rule(pooled=True).values()
    value = values[name]
    # Pooling steps that differ in β and in their majority gives an h that none of them has.
    if name == "h" and not _steps_bear_out(model, name, value):
        return "but the single steps show no clear lean"
    if name == "lambda" and value * (value + values.get("lambda_k", 0) * np.log1p(k)) < 0:
        return "outweighed by λ_k at the median degree"
    # With no λ beside it, λ_k stands for persistence too. Only M5 shows that degree matters.
    if name == "lambda_k":
        m5 = fit.heat_baths["M5"].pooled if "M5" in fit.models else None
        if not m5 or np.sign(value) * m5.coefficients[0, -1] <= Z * m5.std_error[0, -1]:
            name = "lambda"
    return _MEANINGS[name][value < 0]


def _coefficients(fit: Fit, rows: Transitions, only_noise: bool) -> Iterator[str]:
    """The pooled values, and what they say about users where the data can tell."""
    model = fit.heat_baths[leading_rule(fit)]
    rule, parts, coupled = model.rule(pooled=True), [], False
    doubt = _DOUBTS.get(model.pooled.flag[0])
    telling, k = not (doubt or only_noise), rows.k_quantiles(np.array([0.5]))[0]
    if (best := _ranked(fit)[0]) != model.name:
        yield f"The data does not fix the shape of {best}, so {model.name} is described here."
    errors = np.sqrt(np.diag(model.pooled.covariance[0]))  # at the fitted shapes
    for name, margin in zip(model.parameters, Z * errors, strict=True):
        value = rule.values()[name]
        decimals = int(np.clip(1 - np.floor(np.log10(margin + 1e-9)), 0, 6))
        part = f"{symbol(name)} = {value:z.{decimals}f} ± {margin:.{decimals}f}"
        if abs(value) <= margin:
            part += " (not clearly different from 0)"
        elif model.name in BUILT_IN and telling:
            part += f" ({_meaning(fit, model, name, k)})"
        coupled |= rule.features[name].times_u and abs(value) > margin
        parts.append(part)
    shapes = "".join(f" at {name} = {value:.3g}" for name, value in model.shapes.items())
    yield f"Pooled over all steps, with 95% margins, {model.name}{shapes} has {listed(parts)}."
    if doubt:
        yield doubt
    if coupled and telling:
        yield _chances(rule, rows, k)
    if coupled:
        yield (
            "This is an association, not proof of influence: like-minded people also choose each "
            "other."
        )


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


def memory(test: pd.DataFrame) -> str:
    """What the table of `chapman_kolmogorov` says."""
    lags = f"lags 2 to {test.lag.max()}" if len(test) > 1 else "lag 2"
    if not (failed := (~test.passes).sum()):
        return f"x passes the Chapman–Kolmogorov test at {lags}: no memory was detected."
    where = lags if failed == len(test) else f"{failed} of the {lags}"
    return (
        f"x fails the Chapman–Kolmogorov test at {where}: users have memory or differ from each "
        "other, or the dynamics change over time. D-MODD allows for none of these."
    )


def _heat_bath_findings(dataset: Dataset, fit: Fit, checks: Checks) -> Iterator[str]:
    yield _basis(fit)
    if "model_comparison" in fit.tables and len(fit.heat_baths) > 1:
        yield " ".join(_against_baseline(ranking(fit.tables["model_comparison"])))
    if 0 < fit.flips < fit.transitions:
        only_noise = checks.real_change.verdict == "not_detected"
        sentences = list(_coefficients(fit, fitted_transitions(dataset), only_noise))
        if checks.use_corrected:
            sentences.append(
                "These values describe the flips as they were read, noise included. Scenarios use "
                "rules corrected for that noise."
            )
        elif dataset.retweets:
            sentences.append("Readout noise alone gives such values too.")
        yield " ".join(sentences)


def _dmodd_findings(dataset: Dataset, fit: Fit, checks: Checks) -> Iterator[str]:
    if (points := fit.tables.get("fixed_points")) is not None:
        yield wells(points)
        # Attractors need not be where the users are, as when users jump from side to side.
        if (shared := fit.tables["stationary_density"].shared.sum()) < POOR_OVERLAP:
            yield (
                f"Its steady state shares only {shared:.0%} of its mass with the data, so the "
                "drift does not tell where users gather."
            )
        if dataset.retweets and points.significant.any() and not checks.real_change.about_people:
            yield "Readout noise alone gives such a drift too."
    if "chapman_kolmogorov" in fit.tables:
        yield memory(fit.tables["chapman_kolmogorov"])


def findings(dataset: Dataset, fit: Fit, checks: Checks) -> tuple[str, ...]:
    """A few paragraphs: what the fit rests on, the best rule, its coefficients, and the drift."""
    found = list(_heat_bath_findings(dataset, fit, checks)) if fit.heat_baths else []
    return tuple(filter(None, [*found, " ".join(_dmodd_findings(dataset, fit, checks))]))
