"""Harder versions of a labelled CT, to measure what the pipeline loses on them."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from livervessels.methods.resample import resample, to_array, to_tensor
from livervessels.training import augment
from livervessels.training.reference import Reference
from livervessels.values.volume import Box, Grid, Volume

_SPACING_MM = 1.0
_NOISE_HU, _CLOT_HU = 40, 50


def harder_scans(ct: Volume, reference: Reference) -> Iterator[tuple[str, Volume]]:
    """The same every time. The metal is drawn as in training, so it flatters the weights."""
    smooth = ndimage.gaussian_filter(ct.array.astype(np.float32), (0, 1, 1))
    iodine = (smooth - augment.UNENHANCED_HU).clip(0, 200)
    yield "half contrast", ct.with_array(ct.array - iodine / 2)
    yield "double contrast", ct.with_array(ct.array + iodine)
    yield "metal", ct.with_array(ct.array + _metal(reference.vein).array)
    noise = np.random.default_rng(0).standard_normal(ct.array.shape, np.float32)
    yield "noise", ct.with_array(ct.array + _NOISE_HU * noise)
    yield "thrombus", ct.with_array(ct.array + _middle_third(reference.vein) * (_CLOT_HU - smooth))


def _middle_third(vein: Volume) -> np.ndarray:
    """The share of each voxel that lies in the vein, half-way from its right end to its left."""
    across, part = vein.points_lps()[:, 0], np.zeros(vein.array.shape, np.float32)
    low, high = np.percentile(across, [33, 67])
    part[vein.array] = (low <= across) & (across <= high)
    return np.asarray(ndimage.gaussian_filter(part, 0.6 / vein.grid.spacing_mm))


def _metal(vein: Volume) -> Volume:
    """What three fiducials near the vein, and a stent in it, add to a scan."""
    random, points = np.random.default_rng(0), vein.points_lps()
    grid = Grid.covering(Box.around(points).grown(40), _SPACING_MM)
    inside = to_tensor(resample(vein, grid).array)
    places = grid.to_index(random.choice(points, 3) + random.normal(0, 10, (3, 3))) * _SPACING_MM
    added = augment.with_fiducials(0 * inside, places, _SPACING_MM, random)
    added = augment.with_stent(added, inside, _SPACING_MM, random, lining=True)
    part = vein.grid.cropped(vein.grid.window(grid.bounds))
    return resample(Volume(to_array(added), grid.affine), part).padded_to(vein.grid)
