"""Opinions for every window, with measures of how far they can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from swaysim.abm.threads import thread_map
from swaysim.calibration.opinions.propagation import propagate
from swaysim.calibration.opinions.settings import ReadoutSettings


@dataclass(frozen=True, eq=False)
class Readout:
    """Opinions and their quality."""

    x: np.ndarray
    y: np.ndarray | None
    quality: pd.DataFrame
    warnings: tuple[str, ...]


def read_opinions(
    graphs: Sequence[csr_array],
    anchors: np.ndarray,
    settings: ReadoutSettings,
    *,
    labels: np.ndarray | None = None,
    resume: Path | None = None,
) -> Readout:
    """Read each window's opinions from its graph."""
    x = np.array(list(thread_map(lambda graph: propagate(graph, anchors), graphs)))
    users = np.array([np.count_nonzero(np.diff(graph.indptr)) for graph in graphs])
    quality = pd.DataFrame({"step": range(len(x)), "users": users})
    quality["no_opinion"] = 1 - np.isfinite(x).sum(axis=1) / quality["users"]
    for count in ("anchors_positive", "anchors_negative", "held_out", "labelled"):
        quality[count] = 0
    for share in ("held_out_accuracy", "seed_noise", "label_agreement"):
        quality[share] = np.nan
    return Readout(x, None, quality, ())
