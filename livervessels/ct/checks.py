"""Refusing what is not a CT scan, before any network can make something plausible of it."""

import numpy as np

from livervessels.values.errors import InputError
from livervessels.values.volume import Volume, check_geometry

MAX_STEP_MM = 10.0
MIN_SIDE_MM = 40.0
MAX_FIELD_MM3 = 1.6e9


def check_ct(ct: Volume) -> None:
    """Raise `InputError` unless `ct` could be a CT of an abdomen, in Hounsfield units."""
    check_geometry(ct)
    _check_size(ct)
    _check_values(ct.array)


def _check_size(ct: Volume) -> None:
    spacing = ct.grid.spacing_mm
    size = spacing * ct.array.shape
    if spacing.max() > MAX_STEP_MM:
        raise InputError(
            f"The voxels are {spacing.max():.3g} mm apart, and the portal vein needs "
            f"{MAX_STEP_MM:g} mm or less."
        )
    if size.min() < MIN_SIDE_MM or np.prod(size) > MAX_FIELD_MM3:
        shown = " x ".join(f"{length:.4g}" for length in size[::-1])
        raise InputError(f"The image measures {shown} mm, which does not fit a scan of the liver.")


def _check_values(array: np.ndarray) -> None:
    # The rim is left out: it may hold any padding value.
    middle = array[tuple(slice(n // 7, n - n // 7, max(n // 64, 1)) for n in array.shape)]
    values = middle[np.isfinite(middle)]
    if values.size < middle.size / 2:
        raise InputError("Most of the image's voxels hold no number (NaN or infinity).")
    low, high = np.percentile(values, [0.2, 99.8])
    has_fat_or_air, is_mostly_bone = low <= -30, np.mean(values > 500) > 0.25
    if not has_fat_or_air or is_mostly_bone or high - low < 100:
        raise InputError(
            f"The image's values ({low:.4g} to {high:.4g}) are not the Hounsfield units of a CT."
        )
