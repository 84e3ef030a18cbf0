"""The lag curve and the tie split, the corrected rules, and how ties follow."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swaysim.abm.data.following import gap
from swaysim.calibration.checks.lags import slope_lags
from swaysim.viz.calibration.results import Parts, Results
from swaysim.viz.report.marks import as_percent, band, zero_line
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import GREY, INK, POSITIVE


def _label_lags(axes: Axes, title: str) -> None:
    zero_line(axes)
    as_percent(axes)
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set(title=title, xlabel="Lag (steps)", ylabel="On the other side")


def _draw_lag_curve(curve: pd.DataFrame, axes: Axes) -> None:
    axes.plot(curve.lag, curve.changed, "o-", color=INK)
    _label_lags(axes, "All users")


def _draw_split(curve: pd.DataFrame, lags: np.ndarray, axes: Axes) -> None:
    if len(lags):
        axes.axvspan(lags[0], lags[-1], color=GREY, alpha=0.08, linewidth=0)
    axes.plot(curve.lag, curve.seen, "o-", color=INK, label="Seen to change")
    axes.plot(curve.lag, curve.really, "s-", color=POSITIVE, label="Real change, estimated")
    band(axes, curve.lag, curve.low.clip(lower=0), curve.high, POSITIVE)
    _label_lags(axes, "Users who retweet in both halves")


def change_section(results: Results) -> Parts:
    """The verdict and its evidence."""
    curve, split = results["lag_curve"], results.fit.tables.get("tie_split", pd.DataFrame())
    yield results.checks.real_change.sentence
    first, last = curve.iloc[0], curve.iloc[-1]
    reading = f"{first.changed:.2%} of users are on the other side at lag {first.lag:.0f}"
    if len(curve) > 1:
        reading += f", and {last.changed:.2%} at lag {last.lag:.0f}. Noise makes this curve level "
        reading += "off, and real change keeps it rising."
    else:
        reading += ". One lag cannot tell noise from real change."
    panels, lags = [partial(_draw_lag_curve, curve)], slope_lags(results.dataset.timeline)
    if not split.empty:
        panels.append(partial(_draw_split, split, lags))
        yield (
            "The tie split deals each pair of users to one of two halves, and reads opinions from "
            "each half by itself. A stray tie moves one half, and a real change moves both."
        )
    if results.checks.real_change.lasting_rate is not None:
        end = split.iloc[-1]
        reading += (
            f" By the tie split, {max(end.really, 0):.2%} really changed over lag {end.lag:.0f}, "
            f"of {end.seen:.2%} seen to. The lasting rate is the slope over the shaded lags."
        )
    yield Plot("lag_curve", reading, panels)
    yield "Even real change does not make β causal: like-minded people also choose each other."


def correction_section(results: Results) -> Parts:
    """Plain and corrected coefficients side by side."""
    how = {
        "real": "raises persistence until only the lasting share of the observed flips is left, "
        "and is the default in scenarios",
        "not_detected": "raises persistence until next to nobody moves, since no change was "
        "detected, and is the default in scenarios",
        "undetermined": "raises persistence until only the estimated lasting share of the flips "
        "is left. That estimate is too loose here, so scenarios use the plain fit by default",
    }[results.checks.real_change.verdict]
    yield (
        "The plain fit takes every observed flip for a change of mind, and so overstates how far "
        f"an intervention moves people. The corrected fit {how}. The scenario key “corrected” "
        "chooses between them. The rest of this report shows the plain fit."
    )
    table = results["corrected_coefficients"]
    changed = table[~np.isclose(table.plain, table.corrected)]
    # As text, since one rule's large coefficient would round away the others'.
    text = {name: changed[name].map("{:,.2f}".format) for name in ("plain", "corrected")}
    if len(changed):
        yield Table("The pooled coefficients that the correction changes.", changed.assign(**text))


def following_section(results: Results) -> Parts:
    """How converts' ties catch up with them."""
    checks, curve = results.checks, results["tie_following"]

    def panel(axes: Axes) -> None:
        axes.plot(curve.steps_after, curve.alignment, "o-", color=INK, label="Converts")
        axes.plot(curve.steps_after, curve.usual, "--", color=GREY, label="All users")
        axes.locator_params("x", integer=True)
        axes.set(xlabel="Steps after the flip", ylabel="Agreement with ties, s·u")

    yield (
        "On the recorded graph, a user whom a simulation converts keeps the old camp's ties, and "
        "is pulled back. Ties that follow move over at the rate measured here. Scenarios on "
        f'this data use ties = "{"follow" if checks.follow else "recorded"}" by default.'
    )
    if not checks.real_change.about_people:
        yield "Real change is not established here, so these converts may be misread users."
    converts = f"The {curve.n.iloc[0]:,} users who changed sides and stayed"
    reading = (
        f"{converts} closed {checks.follow_rate:.0%} a step of the gap to the usual agreement with "
        "one's ties."
        if gap(curve) > 0
        else f"{converts} already agreed with their ties as much as others do. With no gap to "
        "close, no speed can be measured, and ties that follow do so at once."
    )
    yield Plot("tie_following", reading, [panel], columns=1)
