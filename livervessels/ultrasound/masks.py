"""From the network's labels to masks on the volume's own, finer grid."""

import numpy as np

from livervessels.methods.centerline import crossed_voxels
from livervessels.methods.masks import dilated, pieces
from livervessels.methods.outline import mask_on_grid
from livervessels.methods.resample import Device
from livervessels.ultrasound.result import HEPATIC, KINDS, PORTAL
from livervessels.values.cropping import tight
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid, Volume


def on_grid(labels: Volume, probability: Volume, grid: Grid, device: Device) -> Volume:
    """`labels` on the part of `grid` that they cover, with walls placed by `probability`."""
    near = tight(labels, 3)
    part = grid.cropped(grid.window(near.grid.bounds))
    result = np.zeros(part.shape, np.uint8)
    for kind in (PORTAL, HEPATIC):
        own = tight(near.with_array(near.array == kind), 3)
        mask, window = own.array, part.window(own.grid.bounds)
        sureness = probability.array[labels.grid.window_of(own.grid)]
        if not mask.any():
            continue
        # A vein goes on past the volume's edge, or interpolation would wear its last slice away.
        beyond = dilated(mask) & ~mask
        beyond[beyond] = ~grid.contains(own.with_array(beyond).points_lps())
        drawn = mask_on_grid(
            own.with_array(mask | beyond),
            part.cropped(window),
            np.maximum(sureness, beyond),
            device,
        )
        np.copyto(result[window], kind, where=drawn.array)
    return Volume(result, part.affine)


def as_traced(drawn: Volume, untraced: Volume, traced: Volume, branches: list[Branch]) -> Volume:
    """`drawn`, in place, without the pieces that tracing erased and with each curve's voxels."""
    erased = tight(traced.with_array(untraced.array != traced.array), 1)
    for window, piece in pieces(dilated(erased.array)):
        near = Volume(piece, erased.grid.cropped(window).affine)
        part = drawn.cropped(near.grid.bounds.grown(1))
        points = part.points_lps()
        part.array[part.array > 0] *= ~near.at(points) | (traced.at(points) > 0)
    for segment, kind in KINDS.items():  # A thin vein could fall between voxels, and part.
        if own := [branch for branch in branches if branch.segment == segment]:
            drawn.array[crossed_voxels(own, drawn.grid)] = kind
    return drawn
