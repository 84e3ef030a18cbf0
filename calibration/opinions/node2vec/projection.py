"""From a window's vectors to the plane, by UMAP supervised by the anchors."""

import sys
from functools import cache
from threading import Lock, Timer
from typing import Any
from warnings import catch_warnings

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.errors import SwaysimError
from swaysim.abm.threads import at_most
from swaysim.calibration.opinions.graph import Window
from swaysim.calibration.opinions.node2vec.alignment import align
from swaysim.calibration.opinions.node2vec.guide import features, guide, unit_length
from swaysim.calibration.opinions.settings import ReadoutSettings
from swaysim.calibration.opinions.stances import CAMP

_FEWEST_USERS = 8  # UMAP cannot lay out fewer, so they are placed by the guide alone.
_FEWEST_ANCHORS = 3  # In a camp. With fewer, a sample of other users fills out UMAP's fit.
_FILLERS = 300
_UNLABELLED = -1  # UMAP's mark, so the camps go in as 0 and 1.

# Some of Numba's threading layers abort if two threads start UMAP's parallel kernels at once.
_one_at_a_time = Lock()


@cache
def load_umap() -> Any:
    """Import UMAP, and say why if that is slow."""
    note = "Loading UMAP. Its first use after an install compiles for about a minute.\n"
    timer = Timer(8, sys.stderr.write, [note])
    timer.start()
    try:
        with catch_warnings(action="ignore", category=ImportWarning):
            from umap import UMAP
    finally:
        timer.cancel()
    return UMAP


class Projector:
    """A window's vectors, ready to be projected with one set of anchors or several."""

    def __init__(self, window: Window, vectors: np.ndarray, settings: ReadoutSettings) -> None:
        self.window, self.settings = window, settings
        if not np.abs(vectors).max() < 1e6:
            raise SwaysimError("Skip-gram diverged. Lower --learning-rate or --context.")
        self.vectors = unit_length(vectors) if settings.umap_metric == "cosine" else vectors
        self.features = features(window, unit_length(vectors))

    def points(self, stances: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The wanted users' places in the papers' frame, as x + iy."""
        data, settings = self.vectors, self.settings
        place = guide(self.window, self.features, stances)
        place = np.where(place * stances < 0, stances, place)
        if len(data) < _FEWEST_USERS:
            return align(place.astype(complex), stances)[wanted]
        if settings.guide:
            data = np.column_stack([data, settings.guide * place]).astype(np.float32)

        fitted, neighbours = self._training_set(stances)
        others = wanted[~fitted[wanted]]
        plane = np.full((len(data), 2), np.nan)
        model = load_umap()(
            n_neighbors=neighbours,
            min_dist=settings.umap_min_dist,
            metric=settings.umap_metric,
            target_weight=settings.umap_target_weight,
            n_epochs=settings.umap_epochs,
            init="pca",  # Unlike the spectral start, it keeps two unlinked camps apart.
            random_state=settings.seed % 2**32,
            n_jobs=1,
        )
        labels = np.where(stances, stances > 0, _UNLABELLED)
        # On one thread, since other windows hold the cores.
        with _one_at_a_time, at_most(1), catch_warnings(action="ignore", category=FutureWarning):
            plane[fitted] = model.fit_transform(data[fitted], labels[fitted])
            if others.size:
                # UMAP's own start for new points. Its later steps push them out into a ring
                # around the anchors, on which a user's place is mostly chance.
                near = csr_array(model.set_params(transform_mode="graph").transform(data[others]))
                plane[others] = near @ plane[fitted] / near.sum(axis=1)[:, None]
        points = align(plane @ [1, 1j], stances)

        # An anchor's side is given, and so is that of a component which one stance alone reaches.
        only = np.where(stances, stances, self.window.only_stance(stances))
        astray = (only != 0) & ~((points.real * only > 0) & (points.imag * only > 0))
        return np.where(astray, CAMP * (1 + 1j) * only, points)[wanted]

    def _training_set(self, stances: np.ndarray) -> tuple[np.ndarray, int]:
        """Whom UMAP is fitted on, as a mask, and how many neighbours it gives each."""
        fitted, neighbours = stances != 0, self.settings.umap_neighbors
        smaller = int(min((stances > 0).sum(), (stances < 0).sum()))
        if self.settings.umap_fit == "everyone":
            fitted[:] = True
        elif smaller < _FEWEST_ANCHORS:
            fitted[:: 1 + len(fitted) // _FILLERS] = True
        else:  # More neighbours than a camp has anchors would pull its users to the other.
            neighbours = min(neighbours, smaller)
        return fitted, min(neighbours, int(fitted.sum()) - 1)
