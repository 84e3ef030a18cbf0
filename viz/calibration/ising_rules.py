"""The sections on the fitted heat-bath rules: KI section III."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swaysim.abm.rules.base import RULES
from swaysim.calibration.analyses.ising.losses import ranking
from swaysim.calibration.fits.results import FEW_FLIPS
from swaysim.calibration.fits.uncertainty import Z
from swaysim.calibration.wording import counted, listed, symbol
from swaysim.viz.calibration.ising_data import OBSERVABLE_LABELS, clear_correlations
from swaysim.viz.calibration.marks import intervals, legend_above, lines_by_model
from swaysim.viz.calibration.results import Parts, Results
from swaysim.viz.report.marks import label_time, over_time, zero_line
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import NEGATIVE, POSITIVE, literal

_ROLES = "Field h", "Social coupling β", "Persistence λ", "Other terms"
_DASHES = ("-", "--", ":", "-.")


def loss_section(results: Results) -> Parts:
    """Table 2."""
    table = results["model_comparison"]
    steps, pooled = ranking(table), table[table.fit == "pooled"].set_index("model")
    yield (
        "Log-loss is in nats a transition, and lower is better. Held-out losses are from five-fold "
        "cross-validation over users. M0 has no social influence: it is the rule to beat."
    )
    shown = steps[["parameters", "in_sample", "held_out"]].copy()
    if "gain" in steps:
        shown["gain over M0"] = intervals(steps, "gain", ".4f").drop("M0")
    shown["pooled, in sample"], shown["pooled, held out"] = pooled.in_sample, pooled.held_out
    yield Table(
        "Fits of each step, then one pooled fit. The best rule is first.", shown.reset_index()
    )


def _role(results: Results, model: str, parameter: str) -> str:
    field, coupling, persistence, other = _ROLES
    if results.fit.heat_baths[model].rule().features[parameter].times_u:
        return coupling
    return {"h": field, "lambda": persistence}.get(parameter.partition("_")[0], other)


def _text(estimates: pd.DataFrame) -> str:
    """One rule's estimates with their errors, which a line break cannot part, and any flag."""
    values = ", ".join(
        f"{symbol(row.parameter)}\xa0=\xa0{row.estimate:z.3f}\xa0({row.std_error:.3f})"
        for row in estimates.itertuples()
    )
    return "; ".join(filter(None, [values, estimates.flag.iloc[0]]))


def coefficient_section(results: Results) -> Parts:
    """Fig. 4, and the pooled estimates."""
    table, colours, timeline = results.fit.coefficients, results.drawn, results.dataset.timeline
    margin = Z * table.std_error
    table = table.assign(low=table.estimate - margin, high=table.estimate + margin)
    steps = table[(table.step != "all") & table.model.isin(colours)].astype({"step": int})
    roles: dict[str, list[pd.DataFrame]] = {}
    for (model, parameter), part in steps.groupby(["model", "parameter"], sort=False):
        roles.setdefault(_role(results, model, parameter), []).append(part)

    def panel(role: str, axes: Axes) -> None:
        models = [part.model.iloc[0] for part in roles[role]]
        for index, (model, part) in enumerate(zip(models, roles[role], strict=True)):
            dashes = _DASHES[models[:index].count(model) % len(_DASHES)]
            label = literal(f"{model} {symbol(part.parameter.iloc[0])}")
            over_time(axes, timeline, part, "estimate", colours[model], ls=dashes, label=label)
        label_time(axes, timeline, role)
        legend_above(axes, ncols=min(len(models), 7), columnspacing=1, handlelength=1.6)

    flags = results.fit.heat_baths[results.best].steps.flag
    shrunk, fitted = np.isin(flags, ["few flips", "separated"]).sum(), (flags != "no data").sum()
    reading = "Each step's estimate, with a 95% band. " + (
        f"For {results.best}, it is shrunk toward the pooled fit at {shrunk} of "
        f"{counted(fitted, 'step')}, for having under {FEW_FLIPS} flips or being separated."
        if shrunk
        else f"For {results.best}, every step has enough flips to be fitted by itself."
    )
    panels = [partial(panel, role) for role in _ROLES if role in roles]
    yield Plot("coefficients", reading, panels, columns=1)

    rows = [
        {"model": model, "rule": RULES[model].summary.rpartition(": ")[2], "estimates": _text(part)}
        for model, part in table[table.step == "all"].groupby("model", sort=False)
    ]
    yield Table("Pooled estimates, with standard errors clustered by user.", pd.DataFrame(rows))
    reasons: dict[str, list[str]] = {}
    for name, reason in results.fit.left_out.items():
        if name in RULES:
            reasons.setdefault(reason, []).append(name)
    yield from (f"Not fitted: {listed(names)}. {reason}" for reason, names in reasons.items())


def topology_section(results: Results) -> Parts:
    """Tables 3 and 4."""
    yield (
        "Pearson's r between each step's estimate and the network's shape, with 95% intervals that "
        "allow for autocorrelation. Series that share a trend correlate whatever the cause, and "
        "steps that were shrunk pull r toward 0."
    )
    for name, what in (("persistence", "Persistence"), ("coupling", "The coupling β")):
        if f"{name}_correlations" not in results:
            yield results.omitted(what, f"{name}_correlations")
            continue
        table = results[f"{name}_correlations"]
        cells = table.assign(r=intervals(table, "correlation"))
        wide = cells.groupby(["model", "quantity", "observable"], sort=False).r.first()
        wide = wide.unstack(sort=False).rename(columns=OBSERVABLE_LABELS).reset_index()
        clear = len(clear_correlations(table))
        caption = f"{what}: 0 lies outside {clear} of the {counted(len(table), 'interval')}."
        yield Table(f"{caption} Chance alone gives up to one in twenty.", wide)


def drift_section(results: Results) -> Parts:
    """Eqs. 10 to 14."""
    best, curves = results.best, results["mean_field_drift"]
    table = results["implied_drift"][lambda table: table.model == best]

    def by_field(axes: Axes) -> None:
        zero_line(axes)
        for spin, part in table.groupby("spin"):
            colour = POSITIVE if spin > 0 else NEGATIVE
            axes.plot(part.u, part.observed, "o", color=colour)
            axes.plot(part.u, part.drift, color=colour, label=f"s = {spin:+d}".replace("-", "−"))
            axes.plot(part.u, part.linear, ":", color=colour)
        title = literal(f"{best}: data (points), Eq. 13, Eq. 14 (dotted)")
        axes.set(
            xlabel="Local field u", ylabel="Mean change of spin", title=title, ylim=(-2.1, 2.1)
        )
        axes.legend(loc="upper center", ncols=2, borderaxespad=0)

    def mean_field(axes: Axes) -> None:
        zero_line(axes)
        lines_by_model(axes, curves, "magnetization", "drift", results.drawn)
        axes.set(xlabel="Magnetization m", ylabel="Drift of m", title="If everyone heard everyone")

    rests = curves.magnetization[(curves.model == best) & curves.stable].map("{:z.1f}".format)
    reading = (
        f"Under the pooled {best}, a population in which everyone heard everyone would settle near "
        f"m = {' or '.join(rests)}. That is a property of the rule, and was not observed."
    )
    yield Plot("implied_drift", reading, [by_field, mean_field])
