"""A voxel array with its place in the patient."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from livervessels.values.errors import InputError

Window = tuple[slice, ...]
MAX_VOXELS = 2**31


def check_shape(shape: Sequence[int], colour: bool = False) -> None:
    """Refuse what is not one 3D grey image of a workable size. A header is enough to tell."""
    if colour or math.prod(shape[3:]) > 1:
        raise InputError("The image is a colour or 4D image, not a single 3D volume.")
    if len(shape) < 3 or min(shape[:3]) < 2:
        raise InputError("The image has only one slice, and a 3D volume is needed.")
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f"The image has more than the {MAX_VOXELS:,} voxels that can be handled.")


def indices(mask: np.ndarray) -> np.ndarray:
    """`np.argwhere`, several times as quick."""
    return np.column_stack(np.unravel_index(np.flatnonzero(mask), mask.shape))


def mapped(points: ArrayLike, affine: np.ndarray) -> np.ndarray:
    """As one matrix product, which for stacks of points is far quicker than many."""
    rows = np.reshape(points, (-1, 3)).astype(float, copy=False) @ affine[:3, :3].T
    rows += affine[:3, 3]
    return np.asarray(rows.reshape(np.shape(points)))


@dataclass(frozen=True, eq=False)
class Box:
    """An axis-aligned box in LPS millimetres."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def around(cls, points_lps: ArrayLike) -> Box:
        axes = np.ascontiguousarray(np.transpose(points_lps))
        return cls(axes.min(axis=1), axes.max(axis=1))

    @property
    def corners(self) -> np.ndarray:
        return np.array(list(itertools.product(*zip(self.low, self.high, strict=True))))

    @property
    def centre(self) -> np.ndarray:
        return np.asarray((self.low + self.high) / 2)

    def grown(self, margin_mm: float) -> Box:
        return Box(self.low - margin_mm, self.high + margin_mm)

    def intersection(self, other: Box) -> Box:
        return Box(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def contains(self, points_lps: np.ndarray) -> np.ndarray:
        return np.asarray(((points_lps >= self.low) & (points_lps <= self.high)).all(axis=-1))


@dataclass(frozen=True, eq=False)
class Grid:
    """A voxel lattice. `affine` maps an array index (k, j, i, 1) to LPS millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def covering(cls, box: Box, spacing_mm: ArrayLike) -> Grid:
        """The axial grid centred on `box`. `spacing_mm` is one number, or (x, y, z)."""
        spacing = np.broadcast_to(np.asarray(spacing_mm, float), 3)
        # The tolerance keeps rounding noise in a header from changing the number of voxels.
        counts = np.maximum(np.ceil((box.high - box.low) / spacing - 1e-3), 0).astype(int) + 1
        affine = np.eye(4)
        affine[:3, :3] = np.diag(spacing)[:, ::-1]
        affine[:3, 3] = (box.low + box.high - (counts - 1) * spacing) / 2
        return cls(tuple(counts[::-1].tolist()), affine)

    @classmethod
    def turned(
        cls, points_lps: np.ndarray, axes_lps: ArrayLike, spacing_mm: float, margin_mm: float = 0
    ) -> Grid:
        """The grid around some points whose array axes are the orthonormal rows of `axes_lps`."""
        turn = np.eye(4)
        turn[:3, :3] = np.asarray(axes_lps)[::-1].T
        own = cls.covering(Box.around(points_lps @ turn[:3, :3]).grown(margin_mm), spacing_mm)
        return cls(own.shape, turn @ own.affine)

    @classmethod
    def of_box(cls, centre_lps: ArrayLike, edges_lps: ArrayLike) -> Grid:
        """A box at any angle, as a grid of one voxel. `edges_lps` has one edge a row."""
        affine = np.eye(4)
        affine[:3, :3], affine[:3, 3] = np.transpose(edges_lps), centre_lps
        if not np.isfinite(affine).all() or np.linalg.det(affine) == 0:
            raise InputError("The region of interest has no volume.")
        return cls((1, 1, 1), affine)

    @property
    def corners_lps(self) -> np.ndarray:
        """The eight outer corners, half a voxel beyond the last centres."""
        return self.to_lps(self._extent.corners)

    @property
    def _extent(self) -> Box:
        return Box(np.full(3, -0.5), np.array(self.shape) - 0.5)

    @property
    def spacing_mm(self) -> np.ndarray:
        """The step along each array axis."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def bounds(self) -> Box:
        """The box around all voxel centres."""
        return Box.around(self.to_lps(Box(np.zeros(3), np.array(self.shape) - 1).corners))

    def to_lps(self, indices: ArrayLike) -> np.ndarray:
        return mapped(indices, self.affine)

    def centres_lps(self) -> np.ndarray:
        """Every voxel's centre, as (k, j, i, 3)."""
        return self.to_lps(np.moveaxis(np.indices(self.shape), 0, -1))

    def to_index(self, points_lps: ArrayLike) -> np.ndarray:
        return mapped(points_lps, self._inverse)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.asarray(np.linalg.inv(self.affine))

    def nearest(self, points_lps: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """An index of the voxel nearest to each point, and whether the point lies in it."""
        # With a row for each axis, numpy's inner loops are long.
        exact = self._inverse[:3, :3] @ np.reshape(points_lps, (-1, 3)).T + self._inverse[:3, 3:]
        index = np.rint(exact, out=exact).astype(int)
        held = np.minimum(np.maximum(index, 0), np.subtract(self.shape, 1)[:, None])
        shape = np.shape(points_lps)[:-1]
        return tuple(held.reshape(3, *shape)), (index == held).all(axis=0).reshape(shape)

    def contains(self, points_lps: np.ndarray) -> np.ndarray:
        """Whether each point lies in some voxel."""
        return self._extent.contains(self.to_index(points_lps))

    def window(self, box: Box) -> Window:
        """The slices that cover `box`, as far as the grid reaches."""
        spans = zip(self.window_of(self.around(box)), self.shape, strict=True)
        return tuple(
            slice(*(min(max(end, 0), n) for end in (at.start, at.stop))) for at, n in spans
        )

    def around(self, box: Box) -> Grid:
        """The part of this lattice that covers `box`, even beyond this grid."""
        corners = self.to_index(box.corners)
        start, last = np.floor(corners.min(axis=0) + 1e-3), np.ceil(corners.max(axis=0) - 1e-3)
        return self.cropped(
            tuple(slice(int(a), int(b) + 1) for a, b in zip(start, last, strict=True))
        )

    def joined(self, other: Grid) -> Grid:
        """The least part of this lattice that holds both this grid and another part of it."""
        spans = zip(self.window_of(other), self.shape, strict=True)
        return self.cropped(tuple(slice(min(at.start, 0), max(at.stop, n)) for at, n in spans))

    def holds(self, part: Grid) -> bool:
        """Whether `part` lies on this lattice, with its axes in the same order."""
        corners = Box(np.zeros(3), np.array(part.shape).clip(2) - 1).corners
        shifts = self.to_index(part.to_lps(corners)) - corners
        return bool(np.abs(shifts - shifts[0].round()).max() < 0.1)

    def window_of(self, part: Grid) -> Window:
        """The slices that give `part`, which was cropped from this grid."""
        start = np.rint(self.to_index(part.affine[:3, 3])).astype(int)
        return tuple(map(slice, start.tolist(), (start + part.shape).tolist()))

    def coarsened(self, factors: np.ndarray, partial: bool = False) -> Grid:
        """The grid of blocks of `factors` voxels. With `partial`, incomplete last blocks count."""
        affine = self.affine @ np.diag([*factors, 1])
        affine[:3, 3] = self.to_lps((factors - 1) / 2)
        return Grid(tuple(((self.shape + partial * (factors - 1)) // factors).tolist()), affine)

    def cropped(self, window: Window) -> Grid:
        affine = self.affine.copy()
        affine[:3, 3] = self.to_lps([part.start for part in window])
        return Grid(tuple(part.stop - part.start for part in window), affine)


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D array, indexed (k, j, i), and the affine that maps those indices to LPS millimetres."""

    array: np.ndarray
    affine: np.ndarray

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.array.shape, self.affine)

    def with_array(self, array: np.ndarray) -> Volume:
        return Volume(array, self.affine)

    def cropped(self, box: Box) -> Volume:
        window = self.grid.window(box)
        return Volume(self.array[window], self.grid.cropped(window).affine)

    def reordered(self, like: Grid | None = None) -> Volume:
        """The same voxels, not copied, in the order nearest to that of `like`, or to z, y and x."""
        wanted = (like.affine[:3, :3] / like.spacing_mm).T if like else np.eye(3)[::-1]
        axes = wanted @ self.affine[:3, :3] / self.grid.spacing_mm
        orders = itertools.permutations(range(3))
        order = list(max(orders, key=lambda order: np.abs(axes[:, order]).trace().round(6)))
        array, affine = self.array.transpose(order), self.affine[:, [*order, 3]]
        for axis in np.flatnonzero(axes[:, order].diagonal() < 0).tolist():
            array = np.flip(array, axis)
            affine[:, 3] += affine[:, axis] * (array.shape[axis] - 1)
            affine[:, axis] *= -1
        return Volume(array, affine)

    def padded_to(self, grid: Grid) -> Volume:
        """This volume inside zeros on `grid`, another part of its lattice, and cropped to it."""
        array = np.zeros(grid.shape, self.array.dtype)
        there, here = (
            tuple(slice(max(at.start, 0), max(at.stop, 0)) for at in outer.window_of(inner))
            for outer, inner in ((grid, self.grid), (self.grid, grid))
        )
        array[there] = self.array[here]
        return Volume(array, grid.affine)

    def same_voxels(self, other: Volume) -> bool:
        """Whether two masks on one lattice are equal, however they are cropped."""
        if self is other:
            return True
        counts = np.count_nonzero(self.array), np.count_nonzero(other.array)
        return counts[0] == counts[1] and np.array_equal(
            self.padded_to(other.grid).array, other.array
        )

    def united(self, other: Volume) -> Volume:
        """The voxels of either of two masks on one lattice."""
        grid = self.grid.joined(other.grid)
        return Volume(self.padded_to(grid).array | other.padded_to(grid).array, grid.affine)

    def points_lps(self) -> np.ndarray:
        """The centres of the non-zero voxels."""
        return self.grid.to_lps(indices(self.array.astype(bool, copy=False)))

    def volume_ml(self) -> float:
        """The volume of the non-zero voxels."""
        return int(np.count_nonzero(self.array)) * self.grid.voxel_ml

    def at(self, points_lps: np.ndarray) -> np.ndarray:
        """The nearest voxel's value at each point, and zero outside the grid."""
        index, inside = self.grid.nearest(points_lps)
        return np.where(inside, self.array[index], self.array.dtype.type(0))


def check_geometry(volume: Volume) -> None:
    check_shape(volume.array.shape, colour=np.iscomplexobj(volume.array))
    if not np.isfinite(volume.affine).all() or volume.grid.voxel_ml == 0:
        raise InputError("The image's header gives its voxels no valid size or position.")
