"""What a scanner or a converter wrote outside the scan circle."""

import numpy as np

from livervessels.ct.settings import WINDOW_HU
from livervessels.values.volume import Volume


def without_padding(ct: Volume) -> Volume:
    """An axial `ct` with air in place of padding that would pass for tissue or bone."""
    some = ct.array[:: len(ct.array) // 16 + 1]
    corners = some[:, :: some.shape[1] - 1, :: some.shape[2] - 1]
    value = corners.flat[0]
    if not (value > WINDOW_HU[0] and (corners == value).all()):
        return ct
    return ct.with_array(np.where((some == value).all(axis=0), np.int16(-1000), ct.array))
