"""Which pixels of a sweep's frames are ultrasound, and not the screen around it."""

import numpy as np
from scipy import ndimage

from livervessels.values.sweep import Clipping


def clipped(shape: tuple[int, ...], clipping: Clipping) -> np.ndarray:
    """The pixels that a Plus configuration keeps. Its rectangle includes the far edges."""
    rows, columns = np.indices(shape, sparse=True)
    kept = np.ones(shape, bool)
    if clipping.rectangle:
        left, top, width, height = clipping.rectangle
        kept &= (columns >= left) & (columns <= left + width)
        kept &= (rows >= top) & (rows <= top + height)
    if clipping.fan_degrees:
        x, y = columns - clipping.fan_origin[0], rows - clipping.fan_origin[1]
        angles, radii = np.degrees(np.arctan2(x, y)), np.hypot(x, y)
        kept &= (angles >= min(clipping.fan_degrees)) & (angles <= max(clipping.fan_degrees))
        kept &= (radii >= clipping.fan_radii[0]) & (radii <= clipping.fan_radii[1])
    return kept


def find_sector(frames: np.ndarray) -> np.ndarray:
    """The largest patch that changes during the sweep. Text, which may name a patient, does not."""
    high, low = np.fmax.reduce(frames), np.fmin.reduce(frames)
    live = high > low
    if live.mean() < 0.15:  # Frames without speckle, as of a drawn phantom.
        live = high > np.nanmin(low)
    solid = ndimage.binary_fill_holes(live)
    # Opening cuts off letters that touch the sector, such as a clock's.
    core = ndimage.maximum_filter(ndimage.minimum_filter(solid, 7, mode="constant"), 7)
    labels, count = ndimage.label(core)
    sizes = np.bincount(labels.ravel())[1:]
    # A shadow can part the sector, so pieces of like size all count.
    return np.asarray(
        np.isin(labels, 1 + np.flatnonzero(sizes > sizes.max() / 8)) if count else core
    )
