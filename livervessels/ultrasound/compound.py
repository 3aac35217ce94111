"""Compounding tracked frames into a volume, in the sweep's frame of reference."""

import itertools
from collections.abc import Iterator

import numpy as np

from livervessels.methods.masks import FORWARD_STEPS
from livervessels.ultrasound.holes import fill_holes
from livervessels.ultrasound.sector import clipped, find_sector
from livervessels.values.errors import InputError
from livervessels.values.sweep import Clipping, Compounding, Sweep
from livervessels.values.volume import Box, Grid, Volume

MAX_VOXELS = 200_000_000  # About 3 GB while compounding.
MAX_SWEEP_MM = 600.0
MAX_GAP_MM = 6.0  # Wider gaps between frames stay empty, since filling them would invent anatomy.
_USUAL_VOXELS, _FINEST_MM = 30e6, 0.5


def compound(sweep: Sweep, stated: Compounding | None = None) -> Volume:
    """The volume that Plus would make with `stated`, or else ours. Empty voxels are darkest.

    Ours averages within the sector, on voxels of 0.5 mm or more, and fills the gaps between frames.
    """
    chosen = np.flatnonzero(sweep.valid)[:: stated.frame_step if stated else 1]
    frames, poses = sweep.frames[chosen], sweep.poses[chosen]
    kept = clipped(frames.shape[1:], sweep.clipping)
    if not stated or sweep.clipping == Clipping():
        kept &= find_sector(frames)
    if not kept.any():
        raise InputError("The frames are blank, or the clipping leaves nothing of them.")
    if stated:
        outline = _corners(clipped(kept.shape, Clipping(sweep.clipping.rectangle)))
    else:
        outline = _outline(kept)
    rims = outline @ poses[:, :3].swapaxes(1, 2)
    box = Box.around(rims.reshape(-1, 3))
    how = stated or _own_compounding(box, sweep)
    grid = _grid(box, how)
    floor = np.nanmin(frames)
    if not stated:
        factor = max(int(how.spacing_mm[0] / sweep.pixel_mm.max() / 1.4), 1)
        frames, poses, kept = _shrunk(frames, poses, kept, factor)
    values, known = _pasted(frames, poses, kept, grid, how, floor)
    directions = FORWARD_STEPS if stated else np.eye(3, dtype=int)
    fill_holes(values, known, how.stick_voxels, how.sticks, directions)
    if sweep.frames.dtype.kind != "f":
        np.rint(values, out=values)
    return Volume(values.astype(sweep.frames.dtype, copy=False), grid.affine)


def gaps_mm(sweep: Sweep) -> np.ndarray:
    """How far each valid frame lies out of the plane of the one before, at its furthest corner."""
    poses = sweep.poses[sweep.valid, :3]
    normals = np.cross(poses[:, :, 0], poses[:, :, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    moves = np.diff(poses, axis=0) @ _corners(np.ones(sweep.frames.shape[1:], bool)).T
    return np.asarray(np.abs(np.einsum("fa,fac->fc", normals[1:], moves)).max(axis=1))


def _pixels(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.column_stack([columns, rows, np.zeros(len(rows)), np.ones(len(rows))])


def _corners(mask: np.ndarray) -> np.ndarray:
    rows, columns = (np.flatnonzero(mask.any(axis=axis))[[0, -1]] for axis in (1, 0))
    return _pixels(rows.repeat(2), np.tile(columns, 2))


def _outline(mask: np.ndarray) -> np.ndarray:
    """The first and last pixel of each row."""
    rows = np.flatnonzero(mask.any(axis=1))
    first, last = mask[rows].argmax(axis=1), mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)
    return _pixels(np.tile(rows, 2), np.concatenate([first, last]))


def _own_compounding(box: Box, sweep: Sweep) -> Compounding:
    size = box.high - box.low
    if size.max() > MAX_SWEEP_MM:
        raise InputError(
            f"The tracked frames spread over {size.max():.4g} mm, far more than a liver: "
            "the tracking is faulty or in other units."
        )
    least = max(_FINEST_MM, sweep.pixel_mm.max(), np.cbrt(size.prod() / _USUAL_VOXELS))
    spacing = float(np.ceil(least * 20 - 1e-6) / 20)
    # A gap looks up to 1.7 times as long along an axis as it is.
    gap = 1.7 * min(gaps_mm(sweep).max(), MAX_GAP_MM)
    return Compounding((spacing,) * 3, stick_voxels=int(gap / spacing) + 3)


def _grid(box: Box, how: Compounding) -> Grid:
    """As in Plus, the first voxel lies on the low corner."""
    spacing = np.array(how.spacing_mm)
    if not 0 < spacing.min() <= spacing.max() <= 10:
        raise InputError("The configuration's OutputSpacing must be over 0 and at most 10 mm.")
    counts = np.rint((box.high - box.low) / spacing) + 1
    if counts.prod() > MAX_VOXELS:
        raise InputError(
            f"At a spacing of {spacing.min():g} mm the volume would have {counts.prod():.3g} "
            f"voxels, too many for memory (the limit is {MAX_VOXELS:,})."
        )
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = np.diag(spacing)[:, ::-1], box.low
    return Grid(tuple(counts[::-1].astype(int).tolist()), affine)


def _shrunk(
    frames: np.ndarray, poses: np.ndarray, kept: np.ndarray, factor: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Average blocks of pixels that are much finer than the voxels."""
    if factor == 1:
        return frames, poses, kept
    rows, columns = (count // factor * factor for count in kept.shape)
    parts = [
        (..., slice(row, rows, factor), slice(column, columns, factor))
        for row, column in itertools.product(range(factor), repeat=2)
    ]
    means = np.zeros(frames[parts[0]].shape, np.float32)
    for part in parts:
        means += frames[part]
    means /= len(parts)
    to_pixels = np.diag([factor, factor, 1.0, 1.0])
    to_pixels[:2, 3] = (factor - 1) / 2
    return means, poses @ to_pixels, np.all([kept[part] for part in parts], axis=0)


def _pasted(
    frames: np.ndarray,
    poses: np.ndarray,
    kept: np.ndarray,
    grid: Grid,
    how: Compounding,
    floor: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The compounded values, and which voxels a pixel reached."""
    # As one complex number, a voxel's sum and its weight cost a single trip to memory.
    both = np.zeros(int(np.prod(grid.shape)), np.complex64)
    values, weights = both.real, both.imag
    pixels = _pixels(*np.nonzero(kept)).T.astype(np.float32)
    for frame, pose in zip(frames, np.linalg.inv(grid.affine) @ poses, strict=True):
        greys, places = frame[kept].astype(np.float32), pose[:3].astype(np.float32) @ pixels
        if not (bright := greys >= how.least_grey).all():
            greys, places = greys[bright], places[:, bright]
        greys -= floor
        for voxels, shares in _shares(places, grid.shape, how.linear):
            if how.mode == "MEAN":
                np.add.at(both, voxels, (greys + np.complex64(1j)) * shares)
                continue
            near = shares >= 0.125  # As in Plus: no less than an even share among eight.
            weights[voxels[near]] = 1
            if how.mode == "MAXIMUM":
                np.maximum.at(values, voxels[near], greys[near])
            else:
                values[voxels[near]] = greys[near]
    known = weights > 0
    means = np.divide(values, weights, out=np.zeros(len(both), np.float32), where=known)
    means += floor
    return means.reshape(grid.shape), known.reshape(grid.shape)


def _shares(
    places: np.ndarray, shape: tuple[int, ...], linear: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The flat index of a voxel for each of `places` (3, n), and that pixel's share in it."""
    last = np.array(shape, np.float32)[:, None] - 1

    def flat(index: np.ndarray) -> np.ndarray:
        k, j, i = index.clip(0, last).astype(np.int32)
        return np.asarray((k * shape[1] + j) * shape[2] + i, np.intp)

    if not linear:
        yield flat(places + np.float32(0.5)), np.ones(places.shape[1], np.float32)
        return
    low = np.floor(places)
    sides = 1 - (places - low), places - low
    for k, j, i in itertools.product((0, 1), repeat=3):
        corner = np.array([[k], [j], [i]], np.float32)
        yield flat(low + corner), sides[k][0] * sides[j][1] * sides[i][2]
