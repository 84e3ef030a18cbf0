"""One look for every figure. The colours are Okabe and Ito's colour-blind-safe set."""

import re
from typing import Any

from matplotlib.rcsetup import cycler

POSITIVE, NEGATIVE = "#0072B2", "#D55E00"
INK, GREY = "#1A1A1A", "#7A7A7A"
SERIES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A7A7A")

SETTINGS: dict[Any, Any] = {
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "swaysim",  # the same figure gives the same bytes
    "text.hinting": "no_hinting",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


def literal(text: str) -> str:
    """A user's text as a label that Matplotlib neither parses as mathematics nor hides."""
    text = re.sub(r"[\x00-\x1f]", " ", text)  # an SVG may not hold these
    return text.replace("$", r"\$").replace("_", "\u200b_", text.startswith("_"))
