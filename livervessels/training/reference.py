"""A labelled vein cut to the SBRT extent. Nothing here depends on a prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from livervessels.ct.anatomy import read_anatomy
from livervessels.ct.extent import cut_to_extent
from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.masks import heaviest_component
from livervessels.methods.resample import resample
from livervessels.training import dataset
from livervessels.values.volume import Box, Grid, Volume

Landmarks = dict[str, Any]  # As in a report's `landmarks_lps_mm`.


@dataclass(frozen=True, eq=False)
class Reference:
    """Masks on the scan's whole grid."""

    tree: Volume
    vein: Volume
    liver: Volume
    landmarks: Landmarks


def cut_reference(labels: Volume, landmarks: Landmarks | None = None) -> Reference:
    """Cut at `landmarks`, or at those read from the label's own shape."""
    whole = labels.with_array(labels.array == dataset.VEIN)
    liver = labels.with_array(np.isin(labels.array, (dataset.LIVER, dataset.TUMOUR)))
    fine = resample(whole, Grid.covering(Box.around(whole.points_lps()).grown(5), 1.0))
    # Blurring joins the steps that thick slices leave. It shapes only the centerline.
    smooth = heaviest_component(ndimage.gaussian_filter(fine.array, 0.7) >= 0.42)
    tree = trace_centerlines(fine.with_array(smooth))
    if landmarks is None:
        coarse = resample(liver, Grid.covering(labels.grid.bounds, 5.0))
        landmarks = read_anatomy(tree, coarse.with_array(coarse.array > 0.5)).landmarks()
    confluence, ends = np.array(landmarks["confluence"]), np.array(landmarks["extent_ends"])
    vein = cut_to_extent(whole.cropped(fine.grid.bounds), tree, confluence, ends)
    return Reference(whole, vein.padded_to(labels.grid), liver, landmarks)
