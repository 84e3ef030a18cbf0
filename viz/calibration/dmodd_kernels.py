"""The sections on kernels, memory and volatility: DM Figs. 5 and 7."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from swaysim.calibration.analyses.findings import memory
from swaysim.calibration.wording import listed
from swaysim.viz.calibration.dmodd_drift import VARIANT_COLOURS, VARIANT_LABELS
from swaysim.viz.calibration.results import Parts, Results
from swaysim.viz.report.marks import CAMP_COLOURS, band
from swaysim.viz.report.section import Plot, Table
from swaysim.viz.style import GREY, INK

LISTED = 10  # users of each kind on the page. The CSV file has more.


def kernel_section(results: Results) -> Parts:
    """Fig. 5."""
    kernels, spectra = results["kernels"], results["spectra"]
    distances = results["kernel_distances"].set_index("model").rename(VARIANT_LABELS)
    edges = np.union1d(kernels.left, kernels.right)
    top = kernels.probability[kernels.model == "data"].max()

    def heat(model: str, axes: Axes) -> None:
        matrix = kernels.probability[kernels.model == model].to_numpy().reshape(len(edges) - 1, -1)
        axes.pcolorfast(edges, edges, matrix.T, cmap="cividis", norm=PowerNorm(0.5, 0, top))
        axes.set(xlabel="Opinion x", ylabel="x one step later", title=VARIANT_LABELS[model])

    def spectrum(axes: Axes) -> None:
        for (model, colour), marker in zip(VARIANT_COLOURS.items(), "os^", strict=True):
            part = spectra[spectra.model == model]
            style = {"color": colour, "label": VARIANT_LABELS[model], "fillstyle": "none"}
            axes.plot(part["mode"], part.modulus, marker, **style)  # type: ignore[arg-type]
        axes.set(xlabel="Mode", ylabel="Modulus of eigenvalue", title="Spectra", ylim=(0, 1.05))
        axes.locator_params("x", integer=True)
        axes.legend(loc="upper right", borderaxespad=0, handletextpad=0)

    gaps = listed(f"{gap:.2f} bins for {name}" for name, gap in distances.kernel_distance.items())
    reading = (
        f"The mean distance from the data's kernel is {gaps}. Colour is probability on a "
        f"square-root scale, from 0 (dark) to {top:.2f} (yellow)."
    )
    yield Plot("kernels", reading, [*(partial(heat, model) for model in VARIANT_LABELS), spectrum])
    slow = spectra[spectra["mode"].isin([1, 2])].pivot(index="model", columns="mode").timescale
    slow = slow.rename(VARIANT_LABELS).rename(columns={1: "slowest timescale", 2: "next timescale"})
    caption = "Distances from the data (W₁, in bins for kernels), and implied timescales in steps."
    yield Table(caption, distances.join(slow, how="right").reset_index())


def markov_section(results: Results) -> Parts:
    """The Chapman–Kolmogorov test."""
    test = results["chapman_kolmogorov"]

    def panel(axes: Axes) -> None:
        axes.plot(test.lag, test.distance, "o-", color=INK, label="Data")
        axes.plot(test.lag, test.reference, "s--", color=GREY, label="Simulated Markov process")
        axes.plot(test.lag, test.limit, "_:", color=GREY, markersize=8, label="Limit for a pass")
        band(axes, test.lag, 0 * test.limit, test.limit, GREY)
        axes.set(
            xlabel="Lag in steps", ylabel="Distance W₁ in bins", ylim=(0, None), xticks=test.lag
        )

    first = test.iloc[0]
    yield (
        f"Over {first.paths:,} matching triples, the two-step kernel is {first.distance:.3f} bins "
        f"from the product of the one-step kernels, and no entry differs by more than "
        f"{first.largest_difference:.2f}. A Markov process gives {first.reference:.3f} bins here."
    )
    yield Plot("chapman_kolmogorov", memory(test), [panel])


def volatility_section(results: Results) -> Parts:
    """Fig. 7, and the users at both ends."""
    camps, users = results["volatility_by_camp"], results["extreme_users"]

    def panel(axes: Axes) -> None:
        for camp, part in results["volatility_histogram"].groupby("camp"):
            edges, label = np.append(part.left, part.right.iloc[-1]), f"{camp.title()} camp"
            axes.stairs(part.users, edges, color=CAMP_COLOURS.get(camp, GREY), lw=1.2, label=label)
        axes.set(xlabel="Standard deviation of x over time", ylabel="Users")

    medians = listed(f"{row.median:.3g} in the {row.camp} camp" for row in camps.itertuples())
    yield Plot("volatility", f"The median σ_x is {medians}.", [panel])
    names = {
        "in_steadiest_percent": "in steadiest 1%",
        "in_most_volatile_percent": "in most volatile 1%",
    }
    yield Table("σ_x by camp, which is the sign of a user's mean x.", camps.rename(columns=names))
    caption = (
        "Users to inspect; extreme_users.csv lists more. A high σ_x can also mean that the readout "
        "cannot place an account."
    )
    yield Table(caption, users.groupby("group").head(LISTED).rename(columns={"sigma_x": "σ"}))
