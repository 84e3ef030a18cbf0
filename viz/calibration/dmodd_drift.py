"""The sections on the landscape, the drift and the potential: DM Figs. 1, 2 and 4."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from swaysim.calibration.analyses.findings import wells
from swaysim.calibration.fits.uncertainty import Z
from swaysim.calibration.wording import listed
from swaysim.viz.calibration.marks import intervals
from swaysim.viz.calibration.results import Parts, Results
from swaysim.viz.report.marks import (
    CAMP_COLOURS,
    band,
    label_time,
    observed,
    over_time,
    zero_line,
)
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import GREY, INK, SERIES

VARIANT_COLOURS = {"data": INK, "dmodd": SERIES[0], "dmodd_eq4": SERIES[1]}
VARIANT_LABELS = {"data": "Data", "dmodd": "D-MODD with A", "dmodd_eq4": "D-MODD with Eq.\xa04"}
ARROW_SPACING = 5  # cells


def _landscape_plot(results: Results) -> Plot:
    table, tracks = results["opinion_landscape"], results["attractors"]
    side = round(len(table) ** 0.5)
    x, y, density, dx, dy = (
        table[name].to_numpy().reshape(side, side) for name in table.columns[:5]
    )
    peaks = table[table.peak]

    def contours(axes: Axes) -> None:
        levels = density.max() * np.array([0.01, 0.03, 0.1, 0.3, 0.6, 1.01])
        axes.contourf(x, y, density, levels, colors=["0.93", "0.85", "0.75", "0.62", "0.5"])
        axes.set(xlabel="Opinion x", ylabel="Second coordinate y")

    def with_peaks(axes: Axes) -> None:
        contours(axes)
        axes.plot(peaks.x, peaks.y, "o", color=INK, label="Density peak")
        for camp, part in tracks.dropna().groupby("camp"):
            centre, colour = part[["anchor_x", "anchor_y"]].mean(), CAMP_COLOURS[camp]
            axes.plot(
                *centre, "*", color=colour, markersize=9, zorder=1.5, label=f"Anchors, {camp}"
            )
        axes.set_title("Density, from 1% to 60% of its peak")

    def with_flow(axes: Axes) -> None:
        contours(axes)
        arrows = np.array([x, y, dx, dy])[:, 2::ARROW_SPACING, 2::ARROW_SPACING].reshape(4, -1)
        arrows = arrows[:, np.isfinite(arrows[2])]
        if arrows[2:].any():
            axes.quiver(*arrows, angles="xy", color=SERIES[0], width=0.005)
        axes.set_title("Mean move in one step")

    places = listed(f"({row.x:.2f}, {row.y:.2f})" for row in peaks.itertuples())
    return Plot("landscape", f"Users gather around {places}.", [with_peaks, with_flow])


def landscape_section(results: Results) -> Parts:
    """Figs. 1 and 2."""
    yield _landscape_plot(results)
    timeline, camps = results.dataset.timeline, results["attractors"].groupby("camp")

    def panel(column: str, label: str, axes: Axes) -> None:
        for camp, part in camps:
            over_time(
                axes, timeline, part, column, CAMP_COLOURS[camp], label=f"{camp.title()} camp"
            )
        label_time(axes, timeline, label)

    ranges = listed(
        f"{part.x.min():.2f} to {part.x.max():.2f} in the {camp} camp" for camp, part in camps
    )
    labels = {"x": "x of the peak", "y": "y of the peak", "density": "Density at the peak"}
    panels = [partial(panel, *named) for named in labels.items()]
    yield Plot("attractors", f"Over time, the peak's x runs from {ranges}.", panels)


def drift_section(results: Results) -> Parts:
    """Fig. 4, and the fixed points."""
    bins, curves = results.fit.drift_diffusion, results["drift_curves"]
    points = results["fixed_points"]

    def measured(axes: Axes, name: str) -> None:
        half = Z * bins[f"{name}_error"]
        observed(axes, bins.x, bins[name], bins[name] - half, bins[name] + half)
        axes.plot(curves.x, curves[name], color=SERIES[0], label="As simulated")
        band(axes, curves.x, curves[f"{name}_low"], curves[f"{name}_high"], SERIES[0])
        axes.set_xlabel("Opinion x")

    def drift(axes: Axes) -> None:
        zero_line(axes)
        measured(axes, "drift")
        axes.plot(curves.x, curves.eq4, color=SERIES[1], label="Eq. 4: F = |A|(x* − x)")
        band(axes, curves.x, curves.eq4_low, curves.eq4_high, SERIES[1])
        axes.set_ylabel("Drift A(x), a step")

    def diffusion(axes: Axes) -> None:
        measured(axes, "diffusion")
        axes.set(ylabel="Diffusion D(x), a step", ylim=(0, None))

    yield Plot("drift_diffusion", f"{wells(points)} Bands are 95%.", [drift, diffusion])
    notes = np.select(
        [~points.in_data, ~points.significant], ["no data here", "within the noise"], "clear"
    )
    shown = points[[]].assign(
        kind=np.where(points.stable, "stable", "unstable"),
        x=intervals(points, "x", ".3g").where(points.in_data, points.x.map("{:.3g}".format)),
        slope=points.slope,
        evidence=notes,
    )
    yield Table("Where A crosses zero, with 95% intervals.", shown)
    yield _potential_plot(results)


def _potential_plot(results: Results) -> Plot:
    potential, density = results["effective_potential"], results["stationary_density"]

    def well(axes: Axes) -> None:
        axes.plot(potential.x, potential.potential, color=SERIES[0])
        axes.set(xlabel="Opinion x", ylabel="Effective potential V(x)")

    def steady(axes: Axes) -> None:
        edges = np.append(density.x, density.x.iloc[-1] + density.width[0]) - density.width[0] / 2
        axes.stairs(density.observed, edges, fill=True, color=GREY, alpha=0.4, label="Data")
        axes.stairs(
            density.stationary, edges, color=SERIES[0], lw=1.2, label="Steady state of Eq. 1"
        )
        axes.set(xlabel="Opinion x", ylabel="Density")

    reading = (
        f"The steady state shares {density.shared.sum():.0%} of its mass with the data. Turnover, "
        "trends and sudden jumps can all make the two differ."
    )
    return Plot("potential", reading, [well, steady])
