"""The sections on the data itself: KI section II."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from swaysim.calibration.wording import counted, listed, percent
from swaysim.viz.calibration.marks import intervals
from swaysim.viz.calibration.results import Parts, Results
from swaysim.viz.report.marks import as_percent, label_time, log_x, observed, over_time
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import SERIES

OBSERVABLE_LABELS = {
    "mean_degree": "Mean weighted degree",
    "degree_variance": "Degree variance",
    "betweenness": "Mean betweenness",
    "clustering": "Mean clustering",
}


def _course(name: str, values: pd.Series, text: Callable[[float], str]) -> str:
    texts = list(map(text, values.dropna()))
    course = f"goes from {texts[0]} to {texts[-1]}" if len(set(texts)) > 1 else f"is {texts[0]}"
    return f"the {name} {course}"


def over_time_section(results: Results) -> Parts:
    """Fig. 1."""
    timeline, opinions = results.dataset.timeline, results["opinion_observables"]

    def panel(table: pd.DataFrame, column: str, label: str, axes: Axes) -> None:
        over_time(axes, timeline, table, column, SERIES[0])
        label_time(axes, timeline, label)
        if column == "flip_rate":
            as_percent(axes)

    panels = [
        partial(panel, opinions, "flip_rate", "Flip rate"),
        partial(panel, opinions[["step", "magnetization"]], "magnetization", "Magnetization"),
    ]
    changes = [
        _course("flip rate", opinions.flip_rate, percent),
        _course("magnetization", opinions.magnetization, "{:z.2f}".format),
    ]
    if "network_observables" in results:
        network = results["network_observables"]
        panels[:0] = [partial(panel, network, *named) for named in OBSERVABLE_LABELS.items()]
        changes.append(_course("mean degree", network.mean_degree, "{:.3g}".format))
        sampled = network.pivots[network.pivots < network.nodes]
        estimate = f" Betweenness is estimated from {sampled.min()} or more pivots."
        yield "The network's measures are over the users who have a tie at each step." + (
            estimate if len(sampled) else ""
        )
    else:
        yield results.omitted("The network", "network_observables")
    yield Plot("observables", f"From the first step to the last, {listed(changes)}.", panels)


def turnover_section(results: Results) -> Parts:
    """Section II.3 and Table 1."""
    table = results["turnover"]
    first, second = (part for _, part in table.groupby("period"))
    users = second.groupby("group").users.sum()
    yield (
        f"Period 1 has the steps that start from {first['first'].iloc[0]} to "
        f"{first['last'].iloc[0]}, and period 2 those from {second['first'].iloc[0]} to "
        f"{second['last'].iloc[0]}. Period 2 has {counted(users['persistent'], 'user')} from "
        f"period 1, and {counted(users['newcomers'], 'newcomer')}."
    )
    shown = table[["period", "group", "camp", "users", "mean_degree", "flips"]]
    caption = "Flip rates a step, with 95% intervals clustered by user."
    yield Table(caption, shown.assign(flip_rate=intervals(table, "flip_rate", ".2%")))


def draw_observed_flips(axes: Axes, table: pd.DataFrame) -> None:
    """The data of Figs. 2 and 6, with their axes."""
    data = table[(table.model == "data") & (table.k_from > 0)]
    observed(axes, data.k, data.flip_rate, data.low, data.high)
    axes.set(xlabel="Weighted degree k", ylabel="Flip rate")
    # A few users in a bin of hubs have a wide interval, which must not flatten the rest.
    top = table.flip_rate[(table.k_from > 0) & (table.n >= min(30, data.n.max()))].max()
    axes.set_ylim(-0.03 * (top or 0.01), min(1.02, 1.35 * (top or 0.01)))
    log_x(axes)
    as_percent(axes)


def solid_ends(bins: pd.DataFrame) -> pd.DataFrame:
    """The first and the last bin that hold enough transitions to be quoted."""
    return bins[bins.n >= min(100, bins.n.max())].iloc[[0, -1]].drop_duplicates()


def degree_section(results: Results) -> Parts:
    """Fig. 2."""
    data = results["flips_by_degree"].query("model == 'data'")
    solid = solid_ends(data[data.k_from > 0])
    rates = listed(f"{percent(row.flip_rate)} near k = {row.k:.3g}" for row in solid.itertuples())
    alone = "".join(f" With no tie it is {percent(r)}." for r in data.flip_rate[data.k_from == 0])
    reading = f"The flip rate is {rates}.{alone} Bars are 95% binomial intervals."
    yield Plot("flips_by_degree", reading, [partial(draw_observed_flips, table=data)])


def clear_correlations(table: pd.DataFrame) -> pd.DataFrame:
    """The rows whose interval excludes zero."""
    return table[(table.low > 0) | (table.high < 0)]


def network_section(results: Results) -> Parts:
    """Fig. 3."""
    points, table = results["standardised_observables"], results["flip_correlations"]

    def panel(axes: Axes) -> None:
        for row, colour, marker in zip(table.itertuples(), SERIES, "os^D", strict=False):
            part = points[points.observable == row.observable].sort_values("z")
            label = f"{OBSERVABLE_LABELS[row.observable]}, ρ = {row.correlation:.2f}"
            axes.plot(part.z, part.flip_rate, marker, color=colour, alpha=0.7, label=label)
            axes.plot(part.z, part.trend, color=colour)
        axes.set(xlabel="Standardised observable (z-score)", ylabel="Flip rate")
        as_percent(axes)

    clear = [OBSERVABLE_LABELS[name].lower() for name in clear_correlations(table).observable]
    reading = (
        "Allowing for how alike neighbouring steps are, the flip rate is clearly related to "
        f"{listed(clear or ['none of these'])}."
    )
    yield Plot("flips_against_network", reading, [panel])
    shown = {
        "observable": table.observable.map(OBSERVABLE_LABELS),
        "Spearman's ρ": intervals(table, "correlation"),
        "steps": table.steps,
        "effective_steps": table.effective_steps.round().astype(int),
    }
    yield Table(
        "95% intervals from the effective number of independent steps.", pd.DataFrame(shown)
    )
