"""A labelled vein cut to the SBRT extent. Nothing here depends on a prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from livervessels.ct.anatomy import read_anatomy
from livervessels.ct.extent import cut_to_extent
from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.masks import boundary
from livervessels.methods.sampling import largest_piece
from livervessels.training import dataset, structures
from livervessels.values.cropping import tight
from livervessels.values.errors import InputError
from livervessels.values.volume import Box, Volume

Landmarks = dict[str, Any]  # As in a report's `landmarks_lps_mm`.


@dataclass(frozen=True, eq=False)
class Reference:
    """Masks on the scan's whole grid."""

    tree: Volume
    vein: Volume
    liver: Volume
    landmarks: Landmarks


def label_hilum_lps(vein: Volume, liver: Volume) -> np.ndarray:
    """The middle of the part of a labelled vein that is at the liver."""
    points = vein.points_lps()
    near = liver.cropped(Box.around(points).grown(30))
    wall = near.with_array(boundary(near.array)).points_lps()
    distance = KDTree(wall).query(points)[0]
    return np.asarray(np.median(points[distance <= distance.min() + 10], axis=0))


def cut_reference(labels: Volume, landmarks: Landmarks | None = None) -> Reference:
    """Cut at `landmarks`, or at those read from the label's own shape."""
    whole = labels.with_array(labels.array == structures.VEIN)
    liver = labels.with_array(dataset.liver_mask(labels))
    tree = trace_centerlines(largest_piece(whole))
    if landmarks is None:
        if not liver.array.any():
            raise InputError("A reference needs a labelled liver, or its cut points in --cuts.")
        landmarks = read_anatomy(tree, label_hilum_lps(whole, liver)).landmarks()
    confluence, ends = np.array(landmarks["confluence"]), np.array(landmarks["extent_ends"])
    vein = cut_to_extent(tight(whole, 5), tree, confluence, ends)
    return Reference(whole, vein.padded_to(labels.grid), liver, landmarks)
