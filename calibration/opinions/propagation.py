"""Deterministic spreading of the anchors' stances over one window's graph."""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg


def propagate(graph: csr_array, anchors: np.ndarray) -> np.ndarray:
    """Each account's opinion in one window, NaN where it has none. Thread-safe."""
    degree = graph.sum(axis=1)
    x = np.full(len(anchors), np.nan)
    present = (anchors != 0) & (degree > 0)
    if len(set(anchors[present])) < 2:
        return x
    _, component = connected_components(graph, directed=False)
    free = np.isin(component, component[present]) & ~present
    rows = graph[free]
    laplacian = diags_array(degree[free]) - rows[:, free]
    x[free] = 2 * cg(laplacian, rows @ anchors.astype(float), M=diags_array(1 / degree[free]))[0]
    x[present] = 2 * anchors[present]
    x[x == 0] = np.nan
    return x
