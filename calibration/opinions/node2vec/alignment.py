"""The papers' frame: the anchors' barycentres at (2, 2) and (-2, -2).

A point of the plane is a complex number, x + iy, so that a similarity transform is a product.
"""

import numpy as np

from swaysim.calibration.opinions.stances import CAMP

NOWHERE = complex(np.nan, np.nan)


def align(points: np.ndarray, stances: np.ndarray) -> np.ndarray:
    """Shift, turn and scale the points so that the barycentres land in their places."""
    positive, negative = points[stances > 0].mean(), points[stances < 0].mean()
    if positive == negative:
        return np.full_like(points, NOWHERE)
    return (2 * points - positive - negative) / (positive - negative) * CAMP * (1 + 1j)


def along(points: np.ndarray) -> np.ndarray:
    """The coordinate on the axis through the barycentres, which no reflection changes."""
    return (points.real + points.imag) / 2


def across(points: np.ndarray) -> np.ndarray:
    """The coordinate at right angles to that axis."""
    return (points.imag - points.real) / 2


def resolve_reflection(points: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The points or their mirror image, x and y swapped, whichever lies nearer to `before`."""
    mirrored = np.nansum(across(points) * across(before)) < 0
    return points.imag + 1j * points.real if mirrored else points
