"""From any volume to the network's input: downsampled, turned to the beam, and normalised."""

import numpy as np
from scipy import ndimage

from livervessels.methods.masks import dilated
from livervessels.methods.resample import resample, shrunk
from livervessels.values.errors import InputError
from livervessels.values.volume import Grid, Volume

MAX_VOXELS = 30_000_000
MIN_THICKNESS_MM = 8.0
_GLIMPSE_MM = 2.0
_MARGIN_MM = 3.0


def clean(volume: Volume, spacing_mm: float) -> Volume:
    """The imaged sector in multiples of its mean, with the beam running down the second axis.

    The grid follows from the picture alone, so a file's axis order does not matter.
    """
    floor, top = _range(volume.array)
    small = shrunk(volume.reordered(), spacing_mm, (floor, top))
    grey = small.array
    grey -= floor
    grey /= top - floor
    glimpse = resample(small, Grid.covering(small.grid.bounds, _GLIMPSE_MM))
    sector = glimpse.with_array(glimpse.array > 1e-5).points_lps()
    if len(sector) < 100 or np.linalg.eigvalsh(np.cov(sector.T))[0] * 12 < MIN_THICKNESS_MM**2:
        raise InputError(
            f"What was imaged is under {MIN_THICKNESS_MM:g} mm thick: sweep across the liver."
        )
    grid = Grid.turned(sector, beam_axes(glimpse), spacing_mm, _MARGIN_MM)
    if np.prod(grid.shape) > MAX_VOXELS:
        raise InputError("The imaged region is far larger than a liver: check the calibration.")
    image = resample(small, grid)
    lit = image.array > 1e-5
    return image.with_array(image.array / image.array.mean(where=lit))


def _range(array: np.ndarray) -> tuple[float, float]:
    """The background's value and the brightest. Where NaN is the background, black is zero."""
    if array.dtype.kind != "f" or (finite := np.isfinite(array)).all():
        return float(array.min()), float(array.max())
    return float(array.min(where=finite, initial=0)), float(array.max(where=finite, initial=0))


def beam_axes(glimpse: Volume) -> np.ndarray:
    """Three unit vectors in LPS, a row each. The second runs along the beam, away from the probe.

    Echoes change fastest along the beam. A sector widens with depth, and its detail fades.
    """
    inside = ~dilated(np.pad(glimpse.array <= 1e-5, 1, constant_values=True))[1:-1, 1:-1, 1:-1]
    inside = inside if inside.sum() > 100 else glimpse.array > 1e-5
    root = np.sqrt(glimpse.array)
    detail = root - ndimage.uniform_filter(root, 5)  # Without the broad edges of shadows.
    slopes = np.stack([slope[inside] for slope in np.gradient(detail)[::-1]], axis=1)
    energy = np.linalg.norm(slopes, axis=1)
    across, along, beam = np.linalg.eigh(np.cov(slopes.T))[1].T
    points = glimpse.with_array(inside).points_lps()
    axes = np.array([across, beam, along])
    places = (points - points.mean(axis=0)) @ axes.T
    places /= places.std(axis=0) + 1e-6
    fading = (places * energy[:, None]).sum(axis=0) / (energy.sum() + 1e-9)
    narrowing = (places**3).mean(axis=0)
    return np.asarray(axes * np.where(fading + narrowing > 0, -1, 1)[:, None])
