"""Converting at the library's edge: Slicer and NIfTI use RAS, and index voxels (i, j, k)."""

import numpy as np
from numpy.typing import ArrayLike

_FLIP = np.array([-1.0, -1.0, 1.0, 1.0])
RAS_TO_LPS = np.diag(_FLIP)


def flip_points(points: ArrayLike) -> np.ndarray:
    """RAS to LPS, or LPS to RAS."""
    return np.asarray(np.asarray(points) * _FLIP[:3])


def affine_from_ras(ijk_to_ras: np.ndarray) -> np.ndarray:
    """A `Volume`'s affine from an (i, j, k) to RAS matrix."""
    return np.asarray((RAS_TO_LPS @ ijk_to_ras)[:, [2, 1, 0, 3]])


affine_to_ras = affine_from_ras  # The conversion is its own inverse.
