"""Which cells to run: a grid, a Latin hypercube, or Saltelli's sample for Sobol indices."""

import math
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
lazy from SALib.sample.sobol import sample

from swaysim.abm.errors import SwaysimError
from swaysim.abm.limits import check_limit
from swaysim.scenarios.sweeps.design import search
from swaysim.scenarios.sweeps.design.spec import Cell, Spec


def size(spec: Spec) -> int:
    """How many cells a design has. For a search, about how many it takes."""
    design, samples = spec.options.design, spec.options.samples
    if design in ("latin", "sobol"):
        return samples * (len(spec.axes) + 2 if design == "sobol" else 1)
    dose = search.dose_axis(spec) if design == "search" else None
    return math.prod(search.USUAL if axis is dose else len(axis.labels) for axis in spec.axes)


def latin_hypercube(samples: int, keys: int, seed: int) -> np.ndarray:
    """Points in the unit cube, with exactly one in each of `samples` slices of every axis.

    Each size is built from half that size by filling the slices that are still empty. So a sweep
    with twice the samples keeps every earlier cell.
    """
    rng, points = np.random.default_rng(seed), np.empty((0, keys))
    slices = samples // (samples & -samples)  # its odd part
    while len(points) < samples:
        empty = [np.setdiff1d(np.arange(slices), np.floor(taken * slices)) for taken in points.T]
        corners = rng.permuted(np.transpose(empty), axis=0)
        points = np.vstack([points, (corners + rng.random(corners.shape)) / slices])
        slices *= 2
    return points


def unit_problem(keys: int) -> dict[str, Any]:
    """The unit cube, as SALib describes it."""
    if find_spec("SALib") is None:
        raise SwaysimError(
            'A Sobol design needs SALib. In the swaysim checkout: pip install ".[sensitivity]"'
        )
    return {"num_vars": keys, "names": list(map(str, range(keys))), "bounds": [[0, 1]] * keys}


def saltelli(samples: int, keys: int, seed: int) -> np.ndarray:
    """Scrambled Sobol points in blocks of `keys + 2`. More samples only add blocks."""
    problem = unit_problem(keys)
    return sample(problem, samples, calc_second_order=False, seed=seed)


def first_cells(spec: Spec) -> list[Cell]:
    """The design's cells in order, where one may recur. For a search, its opening scan."""
    options, count = spec.options, size(spec)
    check_limit("cells", count, "Use fewer values, or a Latin hypercube.")
    swept = [name for axis in spec.axes if axis.key == "replicates" for name in axis.labels]
    most = max((name for name in swept if isinstance(name, int)), default=spec.base.replicates)
    check_limit("cell replicates", count * most, "Use fewer of either.")
    if options.design == "grid":
        return list(product(*(axis.labels for axis in spec.axes)))
    if options.design == "search":
        return search.scan(spec)
    draw = latin_hypercube if options.design == "latin" else saltelli
    units = draw(options.samples, len(spec.axes), spec.base.seed).T
    return list(zip(*(axis.at(u) for axis, u in zip(spec.axes, units, strict=True)), strict=True))
