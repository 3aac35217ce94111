"""Small operations on binary masks."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import fft, ndimage, sparse

from livervessels.values.volume import Grid, Volume, Window

Piece = tuple[Window, np.ndarray]  # A mask within a window.
ALL_NEIGHBOURS = np.ones((3, 3, 3), bool)
# One of each pair of opposite steps to a neighbour.
FORWARD_STEPS = np.array(
    [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
)


def components(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Label the 26-connected parts."""
    labels, count = ndimage.label(mask, ALL_NEIGHBOURS)
    return labels, int(count)


def pieces(mask: np.ndarray, least_voxels: float = 0) -> list[Piece]:
    """Each connected part's window and its mask within that, largest first."""
    labels, _ = components(mask)
    sizes = np.bincount(labels[mask])[1:]
    windows = ndimage.find_objects(labels)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= least_voxels)]
    return [(windows[n], labels[windows[n]] == n + 1) for n in order]


def without_specks(mask: Volume, least_ml: float) -> Volume:
    kept = np.zeros(mask.array.shape, bool)
    for window, piece in pieces(mask.array > 0, least_ml / mask.grid.voxel_ml):
        kept[window] |= piece
    return mask.with_array(kept)


def heaviest_component(mask: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The connected part with the most voxels, or the greatest sum of `weights`."""
    labels, count = components(mask)
    if count < 2:
        return labels > 0
    sums = np.bincount(labels[mask], None if weights is None else weights[mask])
    return np.asarray(labels == sums[1:].argmax() + 1)


def boundary(mask: np.ndarray) -> np.ndarray:
    """The voxels of `mask` that have a face on the outside."""
    return np.asarray(mask & ~ndimage.binary_erosion(mask))


def touching(mask: np.ndarray) -> np.ndarray:
    """The voxels outside `mask` that share a face with it."""
    near = np.zeros_like(mask)
    for axis in range(mask.ndim):
        there, here = np.moveaxis(near, axis, 0), np.moveaxis(mask, axis, 0)
        there[1:] |= here[:-1]
        there[:-1] |= here[1:]
    return np.asarray(near & ~mask)


def dilated(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """`mask` grown by a cube. On large masks, shifted ors are much quicker than a filter."""
    mask = mask.copy()
    for axis in range(mask.ndim):
        view, done = np.moveaxis(mask, axis, 0), 0
        while shift := min(done + 1, steps - done):
            view[shift:] |= view[:-shift]
            view[:-shift] |= view[shift:]
            done += shift
    return mask


def eroded(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """`mask` shrunk by a cube, from the array's edges too."""
    return np.asarray(~dilated(~np.pad(mask, 1), steps)[(slice(1, -1),) * mask.ndim])


def numbered(mask: np.ndarray) -> np.ndarray:
    """0, 1, 2... in the voxels of `mask`, in array order, and -1 elsewhere."""
    numbers = np.full(mask.shape, -1, np.int32)
    numbers[mask] = np.arange(np.count_nonzero(mask))
    return numbers


def neighbour_pairs(
    mask: np.ndarray, offsets: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each offset, with the flat index of each voxel's neighbour. `mask` needs an empty rim."""
    here = np.flatnonzero(mask)
    for offset in offsets:
        yield offset, here + offset @ (mask.shape[1] * mask.shape[2], mask.shape[2], 1)


def voxel_graph(mask: np.ndarray, axes: np.ndarray) -> sparse.coo_array:
    """Edges between 26-neighbours, weighted by their length. `mask` needs an empty rim."""
    numbers = numbered(mask).ravel()
    rows, columns, lengths = [], [], []
    for offset, there in neighbour_pairs(mask, FORWARD_STEPS):
        rows.append(np.flatnonzero(numbers[there] >= 0).astype(np.int32))
        columns.append(numbers[there][rows[-1]])
        lengths.append(np.full(len(rows[-1]), np.linalg.norm(axes @ offset)))
    ends = np.concatenate(rows), np.concatenate(columns)
    return sparse.coo_array((np.concatenate(lengths), ends), shape=(numbers.max() + 1,) * 2)


def way_home(node: int, previous: np.ndarray) -> list[int]:
    """From `node` to the source of a search, by the predecessors that it gave."""
    way = [int(node)]
    while previous[way[-1]] >= 0:
        way.append(int(previous[way[-1]]))
    return way


def in_vessel(gaps_mm: np.ndarray, radii_mm: np.ndarray, nearest_mm: np.ndarray) -> np.ndarray:
    """Whether voxels belong to a centerline `gaps_mm` away, when any other is `nearest_mm` away.

    A side branch is trimmed at its parent's wall. An oval trunk has no nearer line, and is not.
    """
    return np.asarray((gaps_mm <= 1.25 * radii_mm + 0.5) | (gaps_mm <= nearest_mm + 1))


def grown(mask: Volume, margin_mm: float, within: Grid) -> Volume:
    """The voxels of `within` no further than `margin_mm` from a voxel of `mask`, centre to centre.

    `mask` lies on a part of `within`. The ball is exact on anisotropic and skewed grids.
    """
    part = within.cropped(within.window(mask.grid.bounds.grown(margin_mm)))
    axes = mask.affine[:3, :3]
    reach = (margin_mm * np.linalg.norm(np.linalg.inv(axes), axis=1) + 1e-6).astype(int)
    offsets = np.moveaxis(np.indices(2 * reach + 1), 0, -1) - reach
    ball = np.linalg.norm(offsets @ axes.T, axis=-1) <= margin_mm + 1e-6
    size = [fft.next_fast_len(int(n), True) for n in np.add(part.shape, 2 * reach)]
    spectra = (fft.rfftn(array, size, workers=-1) for array in (mask.padded_to(part).array, ball))
    counts = fft.irfftn(np.multiply(*spectra), size, workers=-1)
    return Volume(counts[tuple(map(slice, reach, reach + part.shape))] > 0.5, part.affine)
