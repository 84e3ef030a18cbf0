"""DM Figs. 1 and 2: density, flow and attractors in the plane of two coordinates."""

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.metrics import ratio
from swaysim.calibration.analyses.frames import CAMPS, by_step
from swaysim.calibration.fits.moves import thinned

CELLS = 80  # along each axis
BANDWIDTH = 2.0  # of the Gaussian kernel, in cells
MIN_MOVES = 5  # within the kernel, for a flow vector


class Plane:
    """A grid over the bulk of a dataset's (x, y), with Gaussian smoothing."""

    def __init__(self, dataset: Dataset) -> None:
        if dataset.y is None:
            raise Unsupported(
                "The opinions have one coordinate. The node2vec readout gives a second."
            )
        self.points = dataset.x, dataset.y
        self.known = np.isfinite(dataset.x) & np.isfinite(dataset.y)
        if not self.known.any():
            raise Unsupported("No user has both coordinates.")
        self.edges = []
        for values in self.points:
            low, high = np.quantile(thinned(values[self.known]), [0.002, 0.998])
            if low == high:
                raise Unsupported("One of the two coordinates does not vary.")
            margin = (high - low) / 10
            self.edges.append(np.linspace(low - margin, high + margin, CELLS + 1))
        self.x, self.y = np.meshgrid(*((e[:-1] + e[1:]) / 2 for e in self.edges), indexing="ij")
        self.area = np.prod([edges[1] - edges[0] for edges in self.edges])
        self.kernel = np.exp(-((np.subtract.outer(*[np.arange(CELLS)] * 2) / BANDWIDTH) ** 2) / 2)

    def smoothed(self, step: int, who: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        """Around each cell, the smoothed count of some users, then the sum of each weight."""
        i, j = (
            np.clip(
                (values[step, who] - edges[0]) / (edges[1] - edges[0]) + 1, 0, CELLS + 1
            ).astype(int)
            for values, edges in zip(self.points, self.edges, strict=True)
        )
        sums = [np.bincount(i * (CELLS + 2) + j, w, (CELLS + 2) ** 2) for w in (None, *weights)]
        inside = np.reshape(sums, (-1, CELLS + 2, CELLS + 2))[:, 1:-1, 1:-1]
        return self.kernel @ inside @ self.kernel

    def density(self, counts: np.ndarray, users: int) -> np.ndarray:
        """Smoothed counts as a probability density."""
        return counts / (users * self.area * 2 * np.pi * BANDWIDTH**2)


def opinion_landscape(dataset: Dataset) -> pd.DataFrame:
    """Fig. 1: the smoothed density and mean one-step displacement on a grid, over all steps.

    `peak` marks the densest cell of each camp. Anchors do not count in the flow.
    """
    plane, steps = Plane(dataset), range(dataset.n_steps)
    counts = np.sum([plane.smoothed(step, plane.known[step])[0] for step in steps], axis=0)
    flow = np.zeros((3, CELLS, CELLS))
    for step in steps[:-1]:
        who = plane.known[step] & plane.known[step + 1] & (dataset.anchors == 0)
        flow += plane.smoothed(step, who, *(v[step + 1, who] - v[step, who] for v in plane.points))
    dx, dy = ratio(flow[1:], flow[0] * (flow[0] >= MIN_MOVES))
    peak = np.zeros(counts.shape, bool)
    for spin in CAMPS.values():
        side = counts * (plane.x * spin > 0)
        peak.flat[side.argmax()] |= side.any()
    density = plane.density(counts, int(plane.known.sum()))
    columns = {"x": plane.x, "y": plane.y, "density": density, "dx": dx, "dy": dy, "peak": peak}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def attractors(dataset: Dataset) -> pd.DataFrame:
    """Fig. 2: each camp's density peak at each step, beside the barycentre of its anchors."""
    plane, rows = Plane(dataset), []
    for step, known in enumerate(plane.known):
        for camp, spin in CAMPS.items():
            counts = plane.smoothed(step, known & (dataset.spins[step] == spin))[0]
            if counts.any():
                peak = np.unravel_index(counts.argmax(), counts.shape)
                anchors = known & (dataset.anchors == spin)
                centre = (float(ratio(v[step, anchors].sum(), anchors.sum())) for v in plane.points)
                height = plane.density(counts, known.sum())[peak]
                rows.append((step, camp, plane.x[peak], plane.y[peak], height, *centre))
    table = pd.DataFrame(
        rows, columns=["step", "camp", "x", "y", "density", "anchor_x", "anchor_y"]
    )
    return by_step(dataset, table.pop("step").to_numpy(int)).join(table)
