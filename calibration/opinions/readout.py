"""Opinions for every window, with measures of how far they can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import check_size
from swaysim.abm.progress import progress
from swaysim.abm.threads import thread_map
from swaysim.calibration.opinions.graph import as_graph
from swaysim.calibration.opinions.propagation import read_window
from swaysim.calibration.opinions.quality import (
    measure,
    own_side_shares,
    seed_warning,
    separation_warning,
    window_warnings,
)
from swaysim.calibration.opinions.settings import ReadoutSettings
from swaysim.calibration.opinions.stances import as_stances
lazy from swaysim.calibration.opinions.node2vec.method import read_windows

_DEFAULTS = ReadoutSettings()


@dataclass(frozen=True, eq=False)
class Readout:
    """Opinions and their quality.

    Attributes:
        x: Opinions, steps × accounts, NaN where unknown. An anchor's has its stance's sign.
        y: The papers' second coordinate, shaped like `x`. None for `propagation`.
        quality: A row for each window.
        warnings: Sentences to show first, the gravest at the front.
        doubtful: The anchors, by position, whose ties mostly put them in the other camp.
    """

    x: np.ndarray
    y: np.ndarray | None
    quality: pd.DataFrame
    warnings: tuple[str, ...]
    doubtful: np.ndarray


def read_opinions(
    graphs: Sequence[csr_array],
    anchors: np.ndarray,
    settings: ReadoutSettings = _DEFAULTS,
    *,
    labels: np.ndarray | None = None,
    resume: Path | None = None,
) -> Readout:
    """Read each window's opinions from its graph, one window to a thread.

    Args:
        graphs: Each window's symmetric tie weights, among all accounts.
        anchors: Each account's stance, ±1, or 0 for an account that is no anchor.
        settings: The method and its settings.
        labels: Outside labels to compare the opinions with, shaped like `anchors`.
        resume: A folder in which `node2vec` keeps finished windows, and finds them again.
    """
    anchors = as_stances(anchors, "anchors")
    labels = np.zeros_like(anchors) if labels is None else as_stances(labels, "labels")
    if not len(graphs) or labels.shape != anchors.shape:
        raise SwaysimError("Give at least one graph, and as many labels as there are accounts.")
    check_size(len(anchors), len(graphs))
    graphs = [as_graph(graph, len(anchors)) for graph in graphs]
    x, y = np.full((len(graphs), len(anchors)), np.nan), None
    if settings.method == "propagation":
        readings = thread_map(lambda graph: read_window(graph, anchors), graphs)
    else:
        y, readings = x.copy(), read_windows(graphs, anchors, settings, resume)

    anchored, rows = np.flatnonzero(anchors), []
    marks = np.zeros((len(graphs), len(anchored)), np.int8)
    with progress("Opinions", len(graphs), "window") as bar:
        for step, reading in enumerate(readings):
            users, stances = reading.users, anchors[reading.users]
            x[step, users] = reading.x
            if y is not None:
                y[step, users] = reading.y
            tied = int(np.count_nonzero(np.diff(graphs[step].indptr)))
            rows.append({"step": step, **measure(reading, tied, stances, labels[users])})
            marks[step, np.searchsorted(anchored, users[stances != 0])] = reading.marks[
                stances != 0
            ]
            bar.update()

    quality, shares = pd.DataFrame(rows), own_side_shares(marks)
    mixed = separation_warning(shares, anchors[anchored])
    sentences = mixed, *window_warnings(quality, not mixed), seed_warning(quality, x, anchors)
    doubtful = anchored[:0] if mixed else anchored[shares < 0.5]
    return Readout(x, y, quality, tuple(filter(None, sentences)), doubtful)
