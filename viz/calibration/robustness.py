"""The report of the robustness check."""

from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from swaysim.calibration.analyses.robustness import Robustness
from swaysim.calibration.fits.uncertainty import Z
from swaysim.viz.calibration.results import Parts
from swaysim.viz.report.marks import as_percent, zero_line
from swaysim.viz.report.page import write_page
from swaysim.viz.report.section import Plot, Section, Table
from swaysim.viz.style import SERIES

_WELLS = {"lowest": "lower well", "highest": "upper well"}
_SETTING = ["window", "step", "min_weight"]
_LABELS = {"flip_rate": "Flip rate a step", "beta": "M4's β", "lambda_k": "M4's λₖ"}


def _settings(table: pd.DataFrame) -> Parts:
    done = table[table.left_out == ""]
    windows, lines = list(table.window.unique()), done.groupby(_SETTING[1:], sort=False)

    def panel(column: str, axes: Axes) -> None:
        for index, ((step, weight), part) in enumerate(lines):
            x = part.window.map(windows.index) + 0.3 * ((index + 0.5) / len(lines) - 0.5)
            colour, label = SERIES[index % len(SERIES)], f"step {step}, weight {weight}"
            axes.plot(x, part[column], "o-", color=colour, label=label)
            if (error := part.get(f"{column}_error")) is not None:
                axes.vlines(x, part[column] - Z * error, part[column] + Z * error, color=colour)
        axes.set_xticks(range(len(windows)), windows)
        axes.set(xlabel="Window", ylabel=_LABELS[column])
        if column == "flip_rate":
            as_percent(axes)

    reading = (
        "A flat line means that the window does not matter. Overlapping windows share ties, which "
        "lowers the flip rate by itself. Bars are 95% intervals."
    )
    yield Plot("settings", reading, [partial(panel, name) for name in _LABELS if name in done])
    shown = [
        *_SETTING,
        "users",
        "flips",
        "best",
        "clear_gain",
        *_LABELS,
        "flag",
        "lowest",
        "highest",
    ]
    caption = (
        "The best rule on held-out users and whether it clearly beats M0, M4's pooled coefficients "
        "with any flag, and the outer attractors."
    )
    yield Table(caption, done.filter(shown).rename(columns=_LABELS | _WELLS))
    for row in table[table.left_out != ""].itertuples():
        yield f"Window {row.window}, step {row.step}, weight {row.min_weight}: {row.left_out}"


def _curves(table: pd.DataFrame) -> Parts:
    windows, steps = list(table.window.unique()), list(table.step.unique())

    def panel(column: str, label: str, axes: Axes) -> None:
        zero_line(axes)
        for (window, step, _), part in table.groupby(_SETTING, sort=False):
            colour = SERIES[windows.index(window) % len(SERIES)]
            dashes, name = ("-", "--", ":")[steps.index(step) % 3], f"window {window}, step {step}"
            axes.plot(part.x, part[column], dashes, color=colour, lw=0.9, label=name)
        axes.set(xlabel="Opinion x", ylabel=label)

    panels = [partial(panel, "drift", "Drift A(x), a step")]
    panels.append(partial(panel, "diffusion", "Diffusion D(x), a step"))
    reading = (
        "A line a setting. Where lines part, the curve reflects the setting and not the users."
    )
    yield Plot("drift_diffusion", reading, panels)


def write_robustness_report(result: Robustness, folder: Path) -> None:
    """Write `report.html` and `figures/`."""
    title, curves = "Drift and diffusion", result.drift_diffusion
    sections = [
        Section("Flips and coefficients", list(_settings(result.settings))),
        Section(title, list(_curves(curves)))
        if len(curves)
        else Section(title, left_out="No setting has enough transitions for D-MODD."),
    ]
    about = (
        "One log, imported and fitted under each setting. Results that agree are not thereby real: "
        "swaysim calibrate checks whether opinions changed at all."
    )
    write_page(folder, "Robustness check", result.notices, result.findings, about, sections)
