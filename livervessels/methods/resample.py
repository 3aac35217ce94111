"""Resampling between any two grids, on any torch device."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from livervessels.values.volume import Grid, Volume

Device = torch.device | str
_SLAB_VOXELS = 2**21


def to_tensor(array: np.ndarray) -> Tensor:
    """A float32 copy of an array of any type, order or strides."""
    return torch.from_numpy(np.array(array, dtype=np.float32, order="C"))


def to_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def rotation(axis_angle: np.ndarray) -> np.ndarray:
    """The matrix that turns about a vector by its length, in radians."""
    x, y, z = axis_angle
    return np.array(torch.matrix_exp(torch.tensor([[0, -z, y], [z, 0, -x], [-y, x, 0]])).tolist())


def lattice(source: Grid, target: Grid, device: Device = "cpu") -> Tensor:
    """Where each voxel of `target` lies in `source`, in the units that `sample` takes."""
    return voxel_centres(Grid(target.shape, _to_units(source) @ target.affine), device)


def to_units(points: Tensor, source: Grid, to_lps: np.ndarray) -> Tensor:
    """Like `lattice`, for any points (..., 3) that the affine `to_lps` places in the patient."""
    *steps, start = _columns(_to_units(source) @ to_lps, points.device)
    for axis, step in enumerate(steps):
        start = torch.addcmul(start, points[..., axis, None], step)
    return start


def voxel_centres(grid: Grid, device: Device = "cpu") -> Tensor:
    """`Grid.centres_lps` in single precision."""
    *steps, start = _columns(grid.affine, device)
    k, j, i = (
        torch.arange(n, device=device)[:, None] * step
        for n, step in zip(grid.shape, steps, strict=True)
    )
    return (start + k[:, None, None] + j[:, None]) + i


def _columns(affine: np.ndarray, device: Device) -> Tensor:
    return to_tensor(affine[:3].T).to(device, non_blocking=torch.device(device).type == "cuda")


def _to_units(grid: Grid) -> np.ndarray:
    """The affine from LPS to (i, j, k), each from -1 to 1 between the grid's outer faces."""
    affine = np.linalg.inv(grid.affine)
    affine[:3, 3] += 0.5
    affine[:3] *= 2 / np.array(grid.shape)[:, None]
    affine[:3, 3] -= 1
    return affine[[2, 1, 0, 3]]


def sample(channels: Tensor, places: Tensor, fill: float = 0, mode: str = "bilinear") -> Tensor:
    """`channels` (c, k, j, i) at `places`, and `fill` where those lie outside every voxel."""
    # On a CPU, only the items of a batch are shared among threads.
    count = torch.get_num_threads() if places.device.type == "cpu" else 1
    flat, rows = places.reshape(-1, 3), -(-places[..., 0].numel() // count)
    if spare := rows * count - len(flat):
        flat = functional.pad(flat, (0, 0, 0, spare))
    shares = functional.grid_sample(
        channels.expand(count, *channels.shape),
        flat.view(count, 1, 1, rows, 3),
        mode,
        "border",
        False,
    )
    values = (
        shares.transpose(0, 1)
        .flatten(1)[:, : rows * count - spare]
        .reshape(len(channels), *places.shape[:-1])
    )
    return values.masked_fill_(places.abs().amax(-1) > 1, fill)


def resample(
    volume: Volume,
    grid: Grid,
    fill: float = 0,
    clip: tuple[float, float] | None = None,
    device: Device = "cpu",
) -> Volume:
    """`volume` on `grid`, by linear interpolation. `clip` limits the values beforehand."""
    part = volume.cropped(grid.bounds.grown(grid.spacing_mm.max()))
    if not part.array.size or not all(grid.shape):
        return Volume(np.full(grid.shape, fill, np.float32), grid.affine)
    source, coarse = _shrunk(part, float(grid.spacing_mm.min()), clip, device)
    values = sample(source[None], lattice(coarse, grid, device), fill)
    return Volume(to_array(values[0]), grid.affine)


def shrunk(
    volume: Volume, spacing_mm: float, clip: tuple[float, float] | None, device: Device = "cpu"
) -> Volume:
    """Average blocks of much finer voxels, so that their noise does not alias into the result."""
    values, grid = _shrunk(volume, spacing_mm, clip, device)
    return Volume(to_array(values), grid.affine)


def _shrunk(
    volume: Volume, spacing_mm: float, clip: tuple[float, float] | None, device: Device
) -> tuple[Tensor, Grid]:
    shape = np.array(volume.array.shape)
    factors = np.clip((spacing_mm / volume.grid.spacing_mm + 0.01).astype(int), 1, shape)
    depth = int(factors[0])
    # Slabs keep a float copy of a long scan out of memory, and each in the processor's cache.
    slabs, step = [], depth * max(_SLAB_VOXELS // (depth * shape[1] * shape[2]), 1)
    for start in range(0, shape[0] - depth + 1, step):
        slab = to_tensor(volume.array[start : start + step]).to(device)
        if clip:
            slab = (slab.nan_to_num_(clip[0]) if volume.array.dtype.kind == "f" else slab).clamp_(
                *clip
            )
        slabs.append(block_sums(slab, factors.tolist()))
    return torch.cat(slabs).div_(int(factors.prod())), volume.grid.coarsened(factors)


def block_sums(values: Tensor, sizes: Sequence[int]) -> Tensor:
    """Each whole block's sum or, for a mask, whether any is set. Much quicker than pooling."""
    for axis, size in enumerate(sizes):
        values = reduce(torch.add, values.unfold(axis, size, size).unbind(-1))
    return values
