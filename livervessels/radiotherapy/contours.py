"""A slice of a mask as closed polygons."""

import numpy as np
from scipy.spatial import KDTree
from skimage import measure


def polygons(plane: np.ndarray) -> list[np.ndarray]:
    """One polygon of (row, column) a piece, half-way between pixels, so with four points or more.

    A hole is joined to its outline by a cut of no width. Every reader understands that, while
    some fill a hole that is a contour of its own.
    """
    found = []
    for piece in measure.regionprops(measure.label(plane, connectivity=1)):
        rings = [_corners(ring) for ring in measure.find_contours(np.pad(piece.image, 1), 0.5)]
        outline, *holes = sorted(rings, key=lambda ring: ring[:, 0].min())
        for hole in holes:
            gaps, nearest = KDTree(outline).query(hole)
            inner = int(gaps.argmin())
            outer, hole = nearest[inner], np.roll(hole, -inner, axis=0)
            outline = np.vstack([outline[: outer + 1], hole, hole[:1], outline[outer:]])
        found.append(outline - 1 + piece.bbox[:2])
    return found


def _corners(ring: np.ndarray) -> np.ndarray:
    steps = np.diff(ring, axis=0)
    return np.asarray(ring[:-1][(steps != np.roll(steps, 1, axis=0)).any(axis=1)])
