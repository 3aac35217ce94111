"""Interpolating small regions without torch, which Slicer's own process never loads."""

import numpy as np
from scipy import ndimage

from livervessels.methods.masks import heaviest_component
from livervessels.values.cropping import tight
from livervessels.values.volume import Box, Grid, Volume


def values_at(volume: Volume, points_lps: np.ndarray, fill: float | None = None) -> np.ndarray:
    """Linear interpolation at points (..., 3). Outside lies `fill`, or else the nearest voxel."""
    index = np.moveaxis(volume.grid.to_index(points_lps), -1, 0)
    values = np.nan_to_num(ndimage.map_coordinates(volume.array, index, np.float32, 1, "nearest"))
    return np.asarray(
        values if fill is None else np.where(volume.grid.contains(points_lps), values, fill)
    )


def fine_mask(mask: Volume, box: Box | None = None, spacing_mm: float = 1.0) -> Volume:
    """`mask`, or its part in `box`, on cubic voxels and without the steps of thick slices."""
    grid = Grid.covering(box or tight(mask).grid.bounds.grown(5), spacing_mm)
    to_mask = np.linalg.inv(mask.affine) @ grid.affine
    shares = ndimage.affine_transform(
        mask.array.astype(bool, copy=False).view(np.uint8),
        to_mask,
        0,
        grid.shape,
        np.float32,
        1,
        "grid-constant",
    )
    return Volume(ndimage.gaussian_filter(shares, 0.7 / spacing_mm) >= 0.42, grid.affine)


def largest_piece(mask: Volume) -> Volume:
    """That of `fine_mask`, ready to trace."""
    fine = fine_mask(mask)
    return fine.with_array(heaviest_component(fine.array))


def moved_onto(mask: Volume, scan: Grid) -> Volume:
    """`mask` on a part of `scan`: its own voxels if they are the scan's, or else the nearest."""
    part = scan.cropped(scan.window(Box.around(mask.grid.corners_lps)))
    if not all(part.shape):
        return Volume(np.zeros((1, 1, 1), bool), scan.affine)
    if scan.holds(mask.grid):
        return tight(mask.padded_to(part))
    to_mask = np.linalg.inv(mask.affine) @ part.affine
    array = ndimage.affine_transform(mask.array, to_mask, 0, part.shape, bool, 0, "grid-constant")
    return tight(Volume(array, part.affine))


def even_directions(count: int) -> np.ndarray:
    """Unit vectors spread evenly over the sphere."""
    height = (2 * np.arange(count) + 1) / count - 1
    angle, ring = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - height**2)
    return np.stack([height, ring * np.cos(angle), ring * np.sin(angle)], 1)
