"""Laying out a `Plot` and saving it.

Drawing is most of a command's time on small data. So margins and label positions are fixed, which
spares Matplotlib from measuring every label several times over.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from swaysim.viz.report.section import Plot
from swaysim.viz.style import SETTINGS

DPI = 300
# In inches: the page, a row of panels, the room around each Axes, and a row of the shared legend.
WIDTH, ROW = 7.2, 2.4
LEFT, RIGHT, BOTTOM, TOP = 0.78, 0.14, 0.52, 0.28
LEGEND_ROW, LEGEND_LETTERS = 0.2, 115


def _draw(plot: Plot) -> Figure:
    """The panels in rows. Labelled lines of panels with no legend share one, above them all."""
    columns = min(plot.columns, len(plot.panels))
    rows, cell = -(-len(plot.panels) // columns), WIDTH / columns
    figure = Figure((WIDTH, rows * ROW), DPI)
    entries: dict[str, Any] = {}
    width, height = cell - LEFT - RIGHT, ROW - BOTTOM - TOP
    panels = [figure.add_axes((0, 0, width / WIDTH, height / (rows * ROW))) for _ in plot.panels]
    for axes, draw in zip(panels, plot.panels, strict=True):
        draw(axes)
        axes.xaxis.set_label_coords(0.5, -0.27 / height)
        axes.yaxis.set_label_coords(-(LEFT - 0.2) / width, 0.5)
        if axes.get_legend() is None:
            handles, labels = axes.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
    if len(entries) > 1:
        across = max(1, LEGEND_LETTERS // (8 + max(map(len, entries))))
        lines = -(-len(entries) // across)
        across = -(-len(entries) // lines)
        figure.legend(
            [*entries.values()], [*entries], loc="upper center", ncols=across, borderpad=0
        )
        figure.set_figheight(rows * ROW + lines * LEGEND_ROW + 0.05)
    for index, axes in enumerate(panels):
        row, column = divmod(index, columns)
        box = np.array([column * cell + LEFT, (rows - 1 - row) * ROW + BOTTOM, width, height])
        axes.set_position(tuple(box / np.tile(figure.get_size_inches(), 2)))
    return figure


def _write_png(pixels: memoryview, file: Path) -> None:
    Image.fromarray(np.asarray(pixels)).convert("RGB").save(file, dpi=(DPI, DPI), compress_level=1)


def save_plots(plots: Iterable[Plot], folder: Path) -> dict[str, bytes]:
    """Write each plot as SVG and PNG, and give the SVG by name."""
    folder.mkdir(exist_ok=True)
    images, writing = {}, []
    with mpl.rc_context(SETTINGS), ThreadPoolExecutor(1) as compressor, catch_warnings():
        # In a PNG a letter that the font lacks is a box. The page uses the browser's fonts.
        filterwarnings("ignore", "Glyph .* missing")
        for plot in plots:
            figure = _draw(plot)
            svg, png = (folder / f"{plot.name}.{suffix}" for suffix in ("svg", "png"))
            figure.savefig(svg, metadata={"Date": None})
            images[plot.name] = svg.read_bytes()
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
            writing.append(compressor.submit(_write_png, canvas.buffer_rgba(), png))
    for job in writing:
        job.result()
    return images
