"""Opinions for every window, with measures of how far they can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import check_size
from swaysim.abm.progress import progress
from swaysim.abm.threads import thread_map
from swaysim.calibration.opinions import quality as judge
from swaysim.calibration.opinions.graph import anchored_part
from swaysim.calibration.opinions.node2vec.alignment import along, resolve_reflection
from swaysim.calibration.opinions.propagation import Spreader
from swaysim.calibration.opinions.settings import ReadoutSettings
from swaysim.calibration.opinions.stances import as_stances, has_both_camps, hold_out, hold_stances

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


class _Reading(NamedTuple):
    """One window's result. The arrays cover `users`, whom an anchor reaches."""

    present: int
    users: np.ndarray
    values: np.ndarray  # x, or x + iy for node2vec
    marks: np.ndarray
    again: np.ndarray  # the values under another seed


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
    x = np.full((len(graphs), len(anchors)), np.nan)
    y = x.copy() if settings.method == "node2vec" else None
    if y is not None:
        from swaysim.calibration.opinions.node2vec.projection import load_umap

        load_umap()  # here, where Ctrl-C can stop it and before the BLAS libraries are counted
    anchored, marks, rows = np.flatnonzero(anchors), [], []
    last_seen = np.full(len(anchors), np.nan, complex)
    opinion = along if y is not None and settings.coordinate == "axis" else np.real

    def read(step: int) -> _Reading:
        return _read_window(graphs[step], anchors, settings, step, resume)

    # One BLAS thread, since the windows have the cores and rounding must not follow their number.
    with threadpool_limits(1, "blas"), progress("Opinions", len(graphs), "window") as bar:
        for step, (present, users, values, held, again) in enumerate(
            thread_map(read, range(len(x)))
        ):
            if y is not None:
                values = last_seen[users] = resolve_reflection(values, last_seen[users])
                again = resolve_reflection(again, values)
                y[step, users] = values.imag
            stances, now = anchors[users], opinion(values)
            if has_both_camps(stances):
                now = x[step, users] = hold_stances(np.where(now == 0, np.nan, now), stances)
            measures = judge.measure(present, now, stances, held, opinion(again), labels[users])
            rows.append({"step": step, **measures})
            marks.append(np.zeros(len(anchored), np.int8))
            marks[-1][np.searchsorted(anchored, users[stances != 0])] = held[stances != 0]
            bar.update()

    quality, shares = pd.DataFrame(rows), judge.own_side_shares(np.array(marks))
    mixed = judge.separation_warning(shares, anchors[anchored])
    sentences = (
        mixed,
        *judge.window_warnings(quality, not mixed),
        judge.seed_warning(quality, x, anchors),
    )
    doubtful = anchored[:0] if mixed else anchored[shares < 0.5]
    return Readout(x, y, quality, tuple(filter(None, sentences)), doubtful)


def _read_window(
    graph: csr_array, anchors: np.ndarray, settings: ReadoutSettings, step: int, resume: Path | None
) -> _Reading:
    graph = csr_array(graph)
    window = anchored_part(graph, anchors)
    stances, present = anchors[window.users], int(np.count_nonzero(np.diff(graph.indptr)))
    unknown = np.full(len(stances), complex(np.nan, np.nan))
    if not has_both_camps(stances):
        return _Reading(present, window.users, unknown, np.zeros_like(stances), unknown)
    if settings.method == "propagation":
        spreader = Spreader(window)
        marks = hold_out(window, stances, lambda rest, hidden: spreader.lean(rest)[hidden])
        return _Reading(present, window.users, spreader.opinions(stances), marks, unknown)

    from swaysim.calibration.opinions.node2vec.method import read_window

    every = settings.seed_check_every
    arrays = read_window(window, stances, settings, every > 0 and step % every == 0, resume)
    return _Reading(present, window.users, *arrays)
