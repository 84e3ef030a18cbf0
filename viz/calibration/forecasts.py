"""Forecast scores, and the reliability plot."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from swaysim.calibration.checks.forecast import MAJORITY, NOBODY
from swaysim.calibration.checks.past import MEMORY, is_filtered
from swaysim.calibration.wording import counted
from swaysim.viz.calibration.marks import lines_by_model
from swaysim.viz.calibration.results import Parts, Results
from swaysim.viz.report.marks import as_percent, rule_colours
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import GREY, INK

MIN_OUTCOMES = 30  # a bin of the reliability plot with fewer is not drawn


def _draw_reliability(table: pd.DataFrame, models: list[str], horizon: int, axes: Axes) -> None:
    table = table[(table.horizon == horizon) & (table.n >= MIN_OUTCOMES)]
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    lines_by_model(axes, table, "predicted", "observed", rule_colours(models) | {NOBODY: INK}, "o-")
    # Most chances are small, and some shares are 0, which a logarithm could not show.
    root = (lambda share: abs(share) ** 0.5, lambda root: root**2)
    ticks = [0, 0.01, 0.1, 0.25, 0.5, 0.8]
    axes.set_xscale("function", functions=root)
    axes.set_yscale("function", functions=root)
    axes.set(xlim=(0, 1), ylim=(0, 1), yticks=ticks, title=f"{counted(horizon, 'step')} ahead")
    axes.set_xticks(ticks, [f"{tick:.0%}" for tick in ticks])
    axes.set(xlabel="Forecast chance of changing sides", ylabel="Share who did")
    as_percent(axes)


def _finding(loss: pd.Series, best: str, horizon: int) -> str:
    rival = loss[loss.index.intersection([NOBODY, MAJORITY, "M0"]).difference([best])].idxmin()
    ahead = f"{counted(horizon, 'step')} ahead"
    losses = f"{loss[best]:.4f} against {loss[rival]:.4f}"
    if loss[best] >= loss[rival]:
        return f"{ahead}, no rule beats the baseline “{rival}”: {best} has a log-loss of {losses}."
    return f"{ahead}, {best} has the lowest log-loss, {losses} for the baseline “{rival}”."


def forecast_section(results: Results) -> Parts:
    """Which model forecasts best, and whether its chances can be believed."""
    scores, origins = results["forecast_scores"], results["forecast_origins"]
    models, horizons = scores.model.unique(), sorted(scores.horizon.unique())
    wide = scores.pivot(index="model", columns="horizon").loc[models]
    best = wide.log_loss.drop([NOBODY, MAJORITY]).idxmin()
    dataset = results.dataset
    starts = ", ".join(map(dataset.timeline.label, origins.origin.unique()))
    method = (
        f"Each forecast is fitted to the {MEMORY} steps up to its origin, or as many as there are, "
        f"and runs on the origin's network. Origins: {starts}."
    )
    if is_filtered(dataset):
        method += " The import's filter on users looks ahead, so all accounts were read again by "
        method += "propagation without it."
    if dataset.retweets is not None:
        method += " The forecasts are of opinions as they are read, noise included."
    yield method
    found = (_finding(wide.log_loss[horizon], best[horizon], horizon) for horizon in horizons)
    yield f"{' '.join(found)} A small gap may be chance."

    table = wide.log_loss.add_prefix("log-loss at ")
    for horizon in horizons:
        coverage, count = wide.coverage[horizon].dropna(), int(wide.origins[horizon].max())
        table[f"covered at {horizon}"] = (coverage * count).map(f"{{:.0f}} of {count}".format)
    yield Table(
        "By steps ahead: the log-loss in nats, and at how many origins the 95% interval covered "
        "the magnetization of the users who stayed.",
        table.reset_index(),
    )
    shown = list(dict.fromkeys([*best, *(name for name in ("M0",) if name in models)]))
    draw = partial(_draw_reliability, results["forecast_reliability"], shown)
    yield Plot(
        "forecast_reliability",
        "A forecast whose chances can be believed lies on the dotted line. Below it, the rule "
        "expects more change than came.",
        [partial(draw, horizon) for horizon in dict.fromkeys([horizons[0], horizons[-1]])],
    )
