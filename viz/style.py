"""One look for every figure. The colours are Okabe and Ito's colour-blind-safe set."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from swaysim.abm.data.timeline import Timeline

POSITIVE, NEGATIVE = "#0072B2", "#D55E00"
INK, GREY = "#1A1A1A", "#7A7A7A"
SERIES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A7A7A")

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "swaysim",  # the same figure gives the same bytes
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw and save figures inside this, so that the user's own settings stay as they are."""
    with mpl.rc_context(_SETTINGS):
        yield


def literal(text: str) -> str:
    """A user's text as a label that Matplotlib neither parses as mathematics nor hides."""
    return text.replace("$", r"\$").replace("_", "\u200b_", text.startswith("_"))


def time_axis(axes: Axes, timeline: Timeline) -> None:
    """Label an x axis on which `timeline.starts` is plotted."""
    if timeline.dated:
        locator = AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.set_xlabel("Start of step (UTC)" if timeline.dated else "Time")
