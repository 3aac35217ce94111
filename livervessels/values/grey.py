"""B-mode images that were stored in colour."""

import numpy as np

from livervessels.values.errors import InputError


def to_grey(array: np.ndarray) -> np.ndarray:
    """The brightest of red, green and blue, which keeps grey as it is and undoes a tint."""
    if array.shape[-1] not in (3, 4):
        raise InputError("The image has several values a voxel, and is neither grey nor RGB.")
    glimpse = array[..., ::3, ::3, :3].astype(np.float32)
    high, low = glimpse.max(axis=-1), glimpse.min(axis=-1)
    if np.count_nonzero(high - low > 0.5 * high.max()) > 0.01 * np.count_nonzero(high):
        raise InputError("The image has colour in it, as with Doppler, and plain B-mode is needed.")
    return np.asarray(np.maximum(np.maximum(array[..., 0], array[..., 1]), array[..., 2]))
