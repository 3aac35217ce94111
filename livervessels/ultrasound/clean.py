"""From any volume to the network's input: downsampled, turned to the beam, and normalised."""

import numpy as np
import torch

from livervessels.methods.resample import Device, lattice, resample, sample, shrunk, to_array
from livervessels.methods.slabs import slabs_around
from livervessels.ultrasound.beam import beam_axes
from livervessels.values.errors import InputError
from livervessels.values.volume import Grid, Volume

MAX_VOXELS = 30_000_000
MIN_THICKNESS_MM = 8.0
LIT = 1e-5  # Anything darker was not imaged, or is black.
_GLIMPSE_MM = 2.0
_MARGIN_MM = 3.0


def clean(
    volume: Volume, spacing_mm: float, beam_lps: np.ndarray | None = None, device: Device = "cpu"
) -> Volume:
    """The imaged sector in multiples of its mean, with the beam running down the second axis.

    The grid follows from the picture, and from `beam_lps` if that is known, so a file's axis
    order does not matter.
    """
    floor, top = _range(volume.array)
    small = shrunk(volume.reordered(), spacing_mm, (floor, top), device)
    grey = small.array
    grey -= floor
    grey /= top - floor
    glimpse = resample(small, Grid.covering(small.grid.bounds, _GLIMPSE_MM), device=device)
    lit = glimpse.array > LIT
    sector = glimpse.with_array(lit).points_lps()
    if len(sector) < 100 or np.linalg.eigvalsh(np.cov(sector.T))[0] * 12 < MIN_THICKNESS_MM**2:
        raise InputError(
            f"What was imaged is under {MIN_THICKNESS_MM:g} mm thick: sweep across the liver."
        )
    grid = Grid.turned(sector, beam_axes(glimpse, lit, beam_lps), spacing_mm, _MARGIN_MM)
    if np.prod(grid.shape) > MAX_VOXELS:
        raise InputError("The imaged region is far larger than a liver: check the calibration.")
    image = _turned(small, grid, sector, device)
    image /= image.sum() / np.count_nonzero(image > LIT)
    return Volume(image, grid.affine)


def _turned(volume: Volume, grid: Grid, sector_lps: np.ndarray, device: Device) -> np.ndarray:
    """`volume` on `grid`, interpolated only near the sector."""
    seen, image = np.zeros(grid.shape, bool), np.zeros(grid.shape, np.float32)
    seen[grid.nearest(sector_lps)[0]] = True
    source = torch.from_numpy(volume.array)[None].to(device)
    for low, high in slabs_around(torch.from_numpy(seen)):
        window = tuple(map(slice, low.tolist(), np.minimum(high, grid.shape).tolist()))
        places = lattice(volume.grid, grid.cropped(window), device)
        image[window] = to_array(sample(source, places)[0])
    return image


def _range(array: np.ndarray) -> tuple[float, float]:
    """The background's value and the brightest. Where NaN is the background, black is zero."""
    if array.dtype.kind != "f" or (finite := np.isfinite(array)).all():
        return float(array.min()), float(array.max())
    return float(array.min(where=finite, initial=0)), float(array.max(where=finite, initial=0))
