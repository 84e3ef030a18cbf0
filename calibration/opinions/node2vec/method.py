"""The `node2vec` readout of one window, from its graph to points in the papers' frame."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from swaysim.calibration.opinions.graph import Window
from swaysim.calibration.opinions.node2vec import embedding, reference
from swaysim.calibration.opinions.node2vec.alignment import along
from swaysim.calibration.opinions.node2vec.projection import Projector
from swaysim.calibration.opinions.node2vec.resume import Arrays, load_or_compute, window_file
from swaysim.calibration.opinions.settings import ReadoutSettings
from swaysim.calibration.opinions.stances import hold_out

_BACKENDS = {"numba": embedding.embed, "node2vec": reference.embed}
_SEED_SAMPLE = 10_000  # The most users whom the second seed places.


def read_window(
    window: Window,
    stances: np.ndarray,
    settings: ReadoutSettings,
    second_seed: bool,
    resume: Path | None,
) -> Arrays:
    """Each user's point, its held-out mark, and its point under another seed (NaN if not read)."""
    compute = partial(_read, window, stances, settings, second_seed)
    if resume is None:
        return compute()
    asked = replace(settings, seed_check_every=int(second_seed))
    return load_or_compute(window_file(resume, window, stances, asked), compute)


def _read(
    window: Window, stances: np.ndarray, settings: ReadoutSettings, second_seed: bool
) -> Arrays:
    everyone = np.arange(len(stances))
    projector = _projector(window, settings)
    points = projector.points(stances, everyone)
    marks = hold_out(window, stances, lambda rest, hidden: along(projector.points(rest, hidden)))
    again = np.full_like(points, complex(np.nan, np.nan))
    if second_seed:
        sample = np.random.default_rng(settings.seed).permutation(everyone)[:_SEED_SAMPLE]
        other = replace(settings, seed=settings.seed ^ 1)
        again[sample] = _projector(window, other).points(stances, sample)
    return points, marks, again


def _projector(window: Window, settings: ReadoutSettings) -> Projector:
    return Projector(window, _BACKENDS[settings.backend](window, settings), settings)
