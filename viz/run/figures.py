"""The panels of a run's report."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from swaysim.scenarios.result import Result
from swaysim.scenarios.scenario import BASELINE
from swaysim.viz.report.marks import as_percent, band, label_time, over_time, zero_line
from swaysim.viz.style import GREY, INK, SERIES, literal

_ARM_COLOURS = (SERIES[1], SERIES[2], SERIES[3], SERIES[4], SERIES[5], "#332288", "#882255")
_SHARES = ("flip_rate", "lasting_conversions", "cross_exposure", "cut_off")


def arm_colour(result: Result, arm: str) -> str:
    """The same colour for an arm in every figure."""
    if arm == BASELINE:
        return SERIES[0]
    return _ARM_COLOURS[list(result.plan.arms).index(arm) % len(_ARM_COLOURS)]


def _arm_dashes(result: Result, arm: str) -> str:
    """What tells arms apart once the colours repeat."""
    turn = 0 if arm == BASELINE else list(result.plan.arms).index(arm) // len(_ARM_COLOURS)
    return ("-", "--", ":", "-.")[turn % 4]


def metric_label(metric: str) -> str:
    """`flip_rate[left]` as `Flip rate, left`."""
    name, _, group = metric.partition("[")
    words = {"active": "humans present"}.get(name, name.replace("_", " ")).capitalize()
    return literal(f"{words}, {group[:-1]}" if group else words)


def _finish(axes: Axes, result: Result, label: str, metric: str = "") -> None:
    """Label the axes, and mark where interventions start and where a projection does."""
    plan, times = result.plan, result.plan.timeline.starts
    label_time(axes, plan.timeline, label)
    if metric.partition("[")[0] in _SHARES:
        as_percent(axes)
    starts = result.reach["started"].groupby(result.reach["intervention"]).min().dropna()
    for step in starts.unique():
        axes.axvline(
            times[step], color=GREY, linewidth=0.7, linestyle=":", label="An intervention starts"
        )
    if plan.projected_from is not None:
        span = times[plan.projected_from - 1], times[-1]
        axes.axvspan(*span, color=GREY, alpha=0.12, linewidth=0, label="Projection")


def trajectories(result: Result, metric: str, axes: Axes) -> None:
    """Each arm's mean and band. The magnetization also gets the data, and the frozen replay."""
    plan, times = result.plan, result.plan.timeline.starts
    for arm in reversed([BASELINE, *plan.arms]):
        spread, colour = result.band(arm, metric), arm_colour(result, arm)
        band(axes, times, spread["low"], spread["high"], colour)
        marker = "." if np.count_nonzero(~np.isnan(spread["effect"])) < 3 else None
        dashes = _arm_dashes(result, arm)
        axes.plot(times, spread["effect"], dashes, color=colour, marker=marker, label=literal(arm))
    if metric == "magnetization" and plan.dataset.n_steps > 1:
        draw = partial(over_time, axes, plan.timeline, result.reference)
        draw("observed", INK, label="Observed", linewidth=0.9)
        draw("nobody_changes", GREY, label="If nobody changed", linestyle="--", linewidth=0.9)
    _finish(axes, result, metric_label(metric), metric)


def effects(result: Result, metric: str, axes: Axes) -> None:
    """Each arm's paired difference from the baseline."""
    table = result.effects[result.effects["metric"] == metric]
    zero_line(axes)
    for arm, rows in table.groupby("arm", sort=False):
        line = {"linestyle": _arm_dashes(result, arm), "label": literal(arm)}
        over_time(axes, result.plan.timeline, rows, "effect", arm_colour(result, arm), **line)
    label = metric_label(metric)
    _finish(axes, result, f"Effect on {label[0].lower()}{label[1:]}", metric)


def turnover(result: Result, axes: Axes) -> None:
    """The baseline's change in magnetization, split by its cause."""
    table = result.turnover()
    zero_line(axes)
    for cause, colour in zip(("flips", "entries", "exits"), SERIES[1:], strict=False):
        values = table[f"change_by_{cause}"]
        axes.plot(result.plan.timeline.starts, values, color=colour, label=cause.capitalize())
    label_time(axes, result.plan.timeline, "Change in magnetization")


def variants(result: Result, varied: str, label: str, axes: Axes) -> None:
    """The last effect under each setting of one assumption."""
    table = result.sensitivity[result.sensitivity["varied"] == varied]
    settings, arms = list(dict.fromkeys(table["setting"])), list(result.plan.arms)
    zero_line(axes)
    for arm, rows in table.groupby("arm", sort=False):
        nudge = (arms.index(arm) - (len(arms) - 1) / 2) * 0.5 / len(arms)
        x, colour = rows["setting"].map(settings.index) + nudge, arm_colour(result, arm)
        axes.vlines(x, rows["low"], rows["high"], color=colour, linewidth=1)
        axes.plot(x, rows["effect"], "o", color=colour, label=literal(arm))
    as_run = set(table.loc[table["as_run"], "setting"])
    axes.set_xticks(range(len(settings)), [s + "*" * (s in as_run) for s in settings])
    axes.set(xlim=(-0.5, len(settings) - 0.5), xlabel=label, ylabel="Last effect on magnetization")
