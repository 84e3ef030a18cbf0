"""The section on autonomous replays: KI section IV."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from swaysim.calibration.checks.forecast import NOBODY
from swaysim.calibration.wording import listed
from swaysim.viz.calibration.ising_data import draw_observed_flips, solid_ends
from swaysim.viz.calibration.marks import legend_above, lines_by_model
from swaysim.viz.calibration.results import Parts, Results
from swaysim.viz.report.marks import label_time, observed, over_time, zero_line
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import GREY, INK, SERIES, literal

_SOURCES = {"one step": "One step ahead of the data", "replay": "Autonomous replay"}


def _response_plot(results: Results) -> Plot:
    table = results["response_curves"]
    data = table[table.model == "data"]

    def panel(source: str, axes: Axes) -> None:
        observed(axes, data.u, data.p_up, data.low, data.high)
        lines_by_model(axes, table[table.source == source], "u", "p_up", results.drawn)
        axes.set(xlabel="Local field u", ylabel="P(next spin = +1)", title=_SOURCES[source])

    ends = solid_ends(data).itertuples()
    chances = listed(f"{end.p_up:.2f} at u = {end.u:z.1f}" for end in ends)
    reading = f"In the data, the chance of a positive next spin is {chances}."
    return Plot("response_curves", reading, [partial(panel, source) for source in _SOURCES])


def _flip_plot(results: Results, errors: pd.DataFrame) -> Plot:
    table = results["flips_by_degree"]
    table = table[table.model.isin(["data", *results.drawn])]

    def panel(source: str, axes: Axes) -> None:
        axes.set_title(_SOURCES[source])
        lines_by_model(axes, table[table.source == source], "k", "flip_rate", results.drawn)
        draw_observed_flips(axes, table[table.source.isin(["observed", source])])

    drawn = errors.loc[list(results.drawn)]
    reading = (
        f"Of these rules, {drawn.flips_one_step.idxmin()} follows the data most closely one step "
        f"ahead, and {drawn.flips_replay.idxmin()} in a replay."
    )
    return Plot("flips_by_degree_rules", reading, [partial(panel, source) for source in _SOURCES])


def _magnetization_plot(results: Results, errors: pd.DataFrame) -> Plot:
    timeline, table = results.dataset.timeline, results["replay_magnetization"]
    parts = results["opinion_observables"][["by_flips", "by_entries", "by_exits"]]
    totals = parts.fillna(0).shift(fill_value=0).cumsum().assign(step=range(len(parts)))

    def paths(axes: Axes) -> None:
        styles = {name: {"colour": colour} for name, colour in results.drawn.items()}
        styles |= {NOBODY: {"colour": GREY, "ls": "--"}, "data": {"colour": INK}}
        for model, style in styles.items():
            part = table[table.model == model]
            over_time(axes, timeline, part, "magnetization", label=literal(model), **style)
        label_time(axes, timeline, "Magnetization")

    def split(axes: Axes) -> None:
        zero_line(axes)
        for column, colour in zip(parts, SERIES, strict=False):
            over_time(axes, timeline, totals, column, colour, label=column.replace("_", " "))
        label_time(axes, timeline, "Observed change so far")
        legend_above(axes, ncols=3)

    gaps, end = errors.magnetization, totals.iloc[-1]
    closest = gaps[list(results.drawn)].idxmin()
    reading = (
        f"Of these, {closest} stays closest to the data, {gaps[closest]:.3f} away on "
        f"average, against {gaps[NOBODY]:.3f} if nobody ever changed. Flips moved the "
        f"observed magnetization by {end.by_flips:+z.2f}, entries by {end.by_entries:+z.2f} and "
        f"exits by {end.by_exits:+z.2f}."
    )
    path = results["opinion_observables"].magnetization.dropna()
    if abs(rest := path.iloc[-1] - path.iloc[0] - parts.sum().sum()) >= 0.005:
        reading += f" Another {rest:+.2f} came across steps that have no user in common."
    return Plot("magnetization", reading, [paths, split], columns=1)


def replay_section(results: Results) -> Parts:
    """Figs. 5 and 6, and simulated against observed magnetization."""
    errors = results["replay_errors"].set_index("model")
    yield (
        "A replay starts from each user's first observed opinion, and then runs on its own, on the "
        "recorded ties and with each step's coefficients. Both were shaped by the data "
        "and pull a replay toward it, so agreement here is weaker evidence than a forecast. "
        "If ties followed opinions in the data, even the true rule flips too often here, since "
        "recorded ties do not follow a simulated flip."
    )
    yield _response_plot(results)
    yield _flip_plot(results, errors)
    yield _magnetization_plot(results, errors)
    names = {"flips_one_step": "flip rate by k, one step", "flips_replay": "flip rate by k, replay"}
    yield Table("Mean absolute distance from the data.", errors.rename(columns=names).reset_index())
