"""A self-contained page of sections, with its figures beside it."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import StrictUndefined, Template

from swaysim.viz.report.drawing import save_plots
from swaysim.viz.report.section import Plot, Section, Table

_TEMPLATE = Template(
    Path(__file__).with_name("report.html").read_text("utf-8"),
    autoescape=True,  # users' text stays text
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _as_text(column: pd.Series) -> pd.Series:
    """Numbers with the same decimals down a column, and a dash for what is missing."""
    known = column.dropna()
    if pd.api.types.is_bool_dtype(column):
        text = known.map({True: "yes", False: "no"})
    elif pd.api.types.is_integer_dtype(column):
        text = known.map("{:,}".format)
    elif pd.api.types.is_float_dtype(column):
        known = known[np.isfinite(known)]
        largest = max(known.abs(), default=0) or 1
        decimals = int(np.clip(3 - np.floor(np.log10(largest)), 0, 4))
        text = known.map(f"{{:,.{decimals}f}}".format if 1e-3 <= largest < 1e9 else "{:.3g}".format)
    else:
        text = known.map(str)
    return text.astype(object).reindex(column.index, fill_value="–")


def _shown(part: str | Plot | Table, images: dict[str, bytes]) -> dict[str, object]:
    if isinstance(part, Plot):
        # As the source of an <img>, an SVG can run nothing.
        image = "data:image/svg+xml;base64," + b64encode(images[part.name]).decode()
        return {"image": image, "text": part.reading}
    if isinstance(part, Table):
        frame = part.frame.reset_index(drop=True)
        cells = {str(name).replace("_", " "): _as_text(frame[name]) for name in frame}
        return {"table": pd.DataFrame(cells), "text": part.caption}
    return {"text": part}


def write_page(
    folder: Path,
    title: str,
    notices: Sequence[str],
    findings: Sequence[str],
    about: str,
    sections: Sequence[Section],
) -> None:
    """Write `report.html`, and each figure under `figures/`."""
    plots = [part for section in sections for part in section.parts if isinstance(part, Plot)]
    images = save_plots(plots, folder / "figures")
    shown = [(section, [_shown(part, images) for part in section.parts]) for section in sections]
    page = _TEMPLATE.render(
        title=title, notices=notices, findings=findings, about=about, sections=shown
    )
    (folder / "report.html").write_text(page, "utf-8")
