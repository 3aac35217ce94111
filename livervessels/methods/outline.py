"""Drawing a mask on another grid, with its wall placed between voxels."""

import itertools

import numpy as np
import torch

from livervessels.methods.masks import dilated, eroded
from livervessels.methods.resample import Device, lattice, sample, to_array, to_tensor, to_units
from livervessels.values.volume import Grid, Volume

_CHUNK = 500_000


def mask_on_grid(
    mask: Volume, grid: Grid, probability: np.ndarray | None = None, device: Device = "cpu"
) -> Volume:
    """`mask` on `grid`. `probability`, on the mask's grid, places the wall wherever they agree.

    Only the cells that the wall passes are interpolated, so a very fine grid costs little.
    """
    field = mask.array
    if probability is not None:
        field = np.where(field == (probability > 0.5), probability, np.where(field, 0.75, 0.25))
    values = to_tensor(field)[None].to(device)
    size = np.maximum(1.2 * mask.grid.spacing_mm.min() // grid.spacing_mm, 1).astype(int)
    if size.prod() == 1:
        return Volume(
            to_array(sample(values, lattice(mask.grid, grid, device))[0] > 0.5), grid.affine
        )
    cells = grid.coarsened(size, partial=True)
    wall = dilated(mask.array > 0) & ~eroded(mask.array > 0)
    # 1 well inside, 2 at the wall.
    zones = to_tensor(np.where(wall, np.uint8(2), mask.array > 0))[None].to(device)
    zone = to_array(
        sample(zones, lattice(mask.grid, cells, device), mode="nearest")[0].to(torch.uint8)
    )
    result = np.zeros(np.array([cells.shape, size]).T.ravel(), bool)
    k, j, i = np.nonzero(zone == 1)
    result[k, :, j, :, i, :] = True
    offsets = to_tensor(np.array(list(itertools.product(*map(range, size))))).to(device)
    doubtful = np.argwhere(zone == 2)
    for chunk in np.array_split(doubtful, len(doubtful) * len(offsets) // _CHUNK + 1):
        places = to_units(
            to_tensor(chunk * size).to(device)[None, :, None] + offsets, mask.grid, grid.affine
        )
        k, j, i = chunk.T
        result[k, :, j, :, i, :] = to_array(sample(values, places) > 0.5).reshape(-1, *size)
    whole = result.reshape(cells.shape * size)
    return Volume(np.ascontiguousarray(whole[tuple(map(slice, grid.shape))]), grid.affine)
