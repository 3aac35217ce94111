"""Agreement between two masks on one grid."""

import numpy as np
from scipy.spatial import KDTree

from livervessels.methods.masks import boundary
from livervessels.values.volume import Volume


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """The Dice coefficient; two empty masks agree."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(np.logical_and(first, second)) / total) if total else 1.0


def iou(first: np.ndarray, second: np.ndarray) -> float:
    """Intersection over union."""
    overlap = dice(first, second)
    return overlap / (2 - overlap)


def surface_distance_mm(first: Volume, second: Volume) -> float:
    """The mean symmetric distance between surface voxels (Ibragimov 2017, Eq. 10)."""
    a, b = (mask.with_array(boundary(mask.array > 0)).points_lps() for mask in (first, second))
    if not (len(a) and len(b)):
        return float("inf")
    return float(np.concatenate([KDTree(b).query(a)[0], KDTree(a).query(b)[0]]).mean())
