"""Resampling between any two grids, on any torch device."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from livervessels.values.volume import Grid, Volume


def to_tensor(array: np.ndarray) -> Tensor:
    """A float32 copy of an array of any type, order or strides."""
    return torch.from_numpy(np.array(array, dtype=np.float32, order="C"))


def to_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def rotation(axis_angle: np.ndarray) -> np.ndarray:
    """The matrix that turns about a vector by its length, in radians."""
    x, y, z = axis_angle
    return np.array(torch.matrix_exp(torch.tensor([[0, -z, y], [z, 0, -x], [-y, x, 0]])).tolist())


def lattice(source: Grid, target: Grid, device: torch.device | str = "cpu") -> Tensor:
    """Where each voxel of `target` lies in `source`, in the units that `sample` takes."""
    return voxel_centres(Grid(target.shape, _to_units(source) @ target.affine), device)


def to_units(points: Tensor, source: Grid, to_lps: np.ndarray) -> Tensor:
    """Like `lattice`, for any points (..., 3) that the affine `to_lps` places in the patient."""
    *steps, start = _columns(_to_units(source) @ to_lps, points.device)
    for axis, step in enumerate(steps):
        start = torch.addcmul(start, points[..., axis, None], step)
    return start


def voxel_centres(grid: Grid, device: torch.device | str = "cpu") -> Tensor:
    """`Grid.centres_lps` in single precision."""
    *steps, start = _columns(grid.affine, device)
    k, j, i = (
        torch.arange(n, device=device)[:, None] * step
        for n, step in zip(grid.shape, steps, strict=True)
    )
    return (start + k[:, None, None] + j[:, None]) + i


def _columns(affine: np.ndarray, device: torch.device | str) -> Tensor:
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
    values = functional.grid_sample(channels[None], places[None], mode, "border", False)[0]
    return values.masked_fill_(places.abs().amax(-1) > 1, fill)


def resample(
    volume: Volume, grid: Grid, fill: float = 0, clip: tuple[float, float] | None = None
) -> Volume:
    """`volume` on `grid`, by linear interpolation. `clip` limits the values beforehand."""
    part = volume.cropped(grid.bounds.grown(grid.spacing_mm.max()))
    if not part.array.size or not all(grid.shape):
        return Volume(np.full(grid.shape, fill, np.float32), grid.affine)
    source = shrunk(part, float(grid.spacing_mm.min()), clip)
    values = sample(torch.from_numpy(source.array)[None], lattice(source.grid, grid), fill)
    return Volume(to_array(values[0]), grid.affine)


def shrunk(volume: Volume, spacing_mm: float, clip: tuple[float, float] | None) -> Volume:
    """Average blocks of much finer voxels, so that their noise does not alias into the result."""
    shape = np.array(volume.array.shape)
    factors = np.clip((spacing_mm / volume.grid.spacing_mm + 0.01).astype(int), 1, shape)
    # Slabs keep a float copy of a long scan out of memory.
    slabs = []
    for start in range(0, shape[0] - factors[0] + 1, 16 * factors[0]):
        slab = to_tensor(volume.array[start : start + 16 * factors[0]])
        if clip:
            slab = slab.nan_to_num_(clip[0]).clamp_(*clip)
        if factors.max() > 1:
            slab = functional.avg_pool3d(slab[None], factors.tolist())[0]
        slabs.append(slab)
    return Volume(to_array(torch.cat(slabs)), volume.grid.coarsened(factors).affine)
