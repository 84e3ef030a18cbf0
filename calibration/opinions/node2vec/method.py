"""The `node2vec` readout, from each window's graph to opinions in the papers' frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from swaysim.abm.threads import thread_map
from swaysim.calibration.opinions.graph import Window, anchored_part
from swaysim.calibration.opinions.node2vec import embedding, reference
from swaysim.calibration.opinions.node2vec.alignment import NOWHERE, along, resolve_reflection
from swaysim.calibration.opinions.node2vec.projection import Projector, load_umap
from swaysim.calibration.opinions.node2vec.resume import load_or_compute, window_file
from swaysim.calibration.opinions.settings import ReadoutSettings
from swaysim.calibration.opinions.stances import Reading, has_both_camps, hold_out, hold_stances

_BACKENDS = {"numba": embedding.embed, "node2vec": reference.embed}
_SEED_SAMPLE = 10_000  # The most users whom the second seed places.


def read_windows(
    graphs: Sequence[csr_array], anchors: np.ndarray, settings: ReadoutSettings, resume: Path | None
) -> Iterator[Reading]:
    """Read one window to a thread, and reflect each to match where its users were last seen."""

    def read(step: int) -> tuple[np.ndarray, np.ndarray | None]:
        window, every = anchored_part(graphs[step], anchors), settings.seed_check_every
        stances = anchors[window.users]
        if not has_both_camps(stances):
            return window.users, None
        own = replace(settings, seed_check_every=int(every > 0 and step % every == 0))
        compute = partial(_read_window, window, stances, own)
        if resume is None:
            return window.users, compute()
        return window.users, load_or_compute(window_file(resume, window, stances, own), compute)

    load_umap()  # here, where Ctrl-C can stop it and before the BLAS libraries are counted
    opinion = along if settings.coordinate == "axis" else np.real
    last_seen = np.full(len(anchors), NOWHERE)
    # One BLAS thread, since the windows have the cores and rounding must not follow their number.
    with threadpool_limits(1, "blas"):
        for users, found in thread_map(read, range(len(graphs))):
            if found is None:
                yield Reading.unknown(users)
                continue
            points, marks, again = found.reshape(3, -1)
            points = last_seen[users] = resolve_reflection(points, last_seen[users])
            x = hold_stances(np.where(opinion(points), opinion(points), np.nan), anchors[users])
            again = opinion(resolve_reflection(again, points))
            yield Reading(users, x, marks.real, points.imag, again)


def _read_window(window: Window, stances: np.ndarray, settings: ReadoutSettings) -> np.ndarray:
    """Three rows: each user's point, its held-out mark, and its point under another seed."""
    everyone = np.arange(len(stances))
    projector = _projector(window, settings)
    points = projector.points(stances, everyone)
    marks = hold_out(window, stances, lambda rest, hidden: along(projector.points(rest, hidden)))
    again = np.full_like(points, NOWHERE)
    if settings.seed_check_every:
        sample = np.random.default_rng(settings.seed).permutation(everyone)[:_SEED_SAMPLE]
        other = replace(settings, seed=settings.seed ^ 1)
        again[sample] = _projector(window, other).points(stances, sample)
    return np.array([points, marks, again])


def _projector(window: Window, settings: ReadoutSettings) -> Projector:
    return Projector(window, _BACKENDS[settings.backend](window, settings), settings)
