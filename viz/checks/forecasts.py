"""Forecast scores, and the reliability plot."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.checks.forecast import MAJORITY, MEMORY, NOBODY
from swaysim.calibration.checks.past import is_filtered
from swaysim.calibration.checks.results import Checks
from swaysim.viz.calibration.results import Parts
from swaysim.viz.report.marks import as_percent, rule_colours
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import GREY, INK, literal

MIN_OUTCOMES = 30  # a bin of the reliability plot with fewer is not drawn


def _steps(horizon: int) -> str:
    return "1 step" if horizon == 1 else f"{horizon} steps"


def _draw_reliability(table: pd.DataFrame, models: list[str], horizon: int, axes: Axes) -> None:
    table = table[(table.horizon == horizon) & (table.n >= MIN_OUTCOMES)]
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    for model, colour in (rule_colours(models) | {NOBODY: INK}).items():
        part = table[table.model == model]
        axes.plot(part.predicted, part.observed, "o-", color=colour, label=literal(model))
    # Most chances are small, and some shares are 0, which a logarithm could not show.
    root = (lambda share: abs(share) ** 0.5, lambda root: root**2)
    ticks = [0, 0.01, 0.1, 0.25, 0.5, 0.8]
    axes.set_xscale("function", functions=root)
    axes.set_yscale("function", functions=root)
    axes.set(xlim=(0, 1), ylim=(0, 1), yticks=ticks, title=f"{_steps(horizon)} ahead")
    axes.set_xticks(ticks, [f"{tick:.0%}" for tick in ticks])
    axes.set(xlabel="Forecast chance of changing sides", ylabel="Share who did")
    as_percent(axes)


def _finding(loss: pd.Series, best: str, horizon: int) -> str:
    rival = loss[loss.index.intersection([NOBODY, MAJORITY, "M0"]).difference([best])].idxmin()
    return (
        f"{_steps(horizon)} ahead, the best rule is {best}, with a log-loss of {loss[best]:.4f}. "
        f"The best baseline, “{rival}”, has {loss[rival]:.4f}. A small gap may be chance."
    )


def forecast_parts(checks: Checks, dataset: Dataset) -> Parts:
    """Which model forecasts best, and whether its chances can be believed."""
    scores, origins = checks.tables["forecast_scores"], checks.tables["forecast_origins"]
    models, horizons = scores.model.unique(), sorted(scores.horizon.unique())
    wide = scores.pivot(index="model", columns="horizon").loc[models]
    best = wide.log_loss.drop([NOBODY, MAJORITY]).idxmin()
    starts = ", ".join(map(dataset.timeline.label, origins.origin.unique()))
    yield (
        f"Each forecast is fitted to the {MEMORY} steps up to its origin, or as many as there are, "
        f"and runs on the origin's network. Origins: {starts}."
        + " The import's filter on users looks ahead, so all accounts were read again by "
        "propagation without it."
        * is_filtered(dataset)
        + " The forecasts are of opinions as they are read, noise included."
        * (dataset.retweets is not None)
    )
    yield " ".join(_finding(wide.log_loss[horizon], best[horizon], horizon) for horizon in horizons)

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
    draw = partial(_draw_reliability, checks.tables["forecast_reliability"], shown)
    yield Plot(
        "forecast_reliability",
        "A forecast whose chances can be believed lies on the dotted line. Below it, the rule "
        "expects more change than came.",
        [partial(draw, horizon) for horizon in dict.fromkeys([horizons[0], horizons[-1]])],
    )
