"""How well rigid poses lay one cloud on another, and better poses. A pose is a 3 x 4 matrix."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from livervessels.registration.cloud import Cloud
from livervessels.values.volume import Box, Grid

WRONG_KIND = 0.4  # What a match counts for when the kinds differ: the network confuses them.
_LOOKUP_MM = 2.0


class Target:
    """The preoperative cloud, with the nearest point of each kind looked up on a grid."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        grid = Grid.covering(Box.around(cloud.points_lps).grown(10), _LOOKUP_MM)
        self._low, self._last = grid.affine[:3, 3], np.array(grid.shape[::-1]) - 1
        self._strides = np.cumprod([1, *grid.shape[:0:-1]])
        self._nearest = []
        for kind in np.unique(cloud.kinds):
            own, numbers = np.flatnonzero(cloud.kinds == kind), np.full(grid.shape, -1, np.int32)
            numbers[grid.nearest(cloud.points_lps[own])[0]] = own
            index = ndimage.distance_transform_edt(numbers < 0, None, False, True)
            self._nearest.append(numbers[tuple(index)].ravel())

    def match(
        self, moving: Cloud, poses: np.ndarray, tolerance_mm: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By pose and point: how good its best match is (0 to 1), the way there, and its number."""
        turns = poses[:, :, :3].swapaxes(1, 2)
        points, directions = moved(moving.points_lps, poses), moving.directions @ turns
        cells = ((points - self._low) / _LOOKUP_MM + 0.5).clip(0, self._last).astype(int)
        cells = cells @ self._strides
        matches = [
            self._quality(moving, points, directions, nearest[cells], tolerance_mm)
            for nearest in self._nearest
        ]
        quality, offsets, partners = matches[0]
        for other in matches[1:]:
            better = other[0] > quality
            quality[better], offsets[better], partners[better] = (part[better] for part in other)
        return quality, offsets, partners

    def _quality(
        self,
        moving: Cloud,
        points: np.ndarray,
        directions: np.ndarray,
        partners: np.ndarray,
        tolerance_mm: float,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        fixed = self.cloud
        offsets, radii = fixed.points_lps.take(partners, 0) - points, fixed.radii_mm[partners]
        # A wide vein's centerline is less certain, above all where the sector cuts it.
        misfit = _dot(offsets, offsets) / (2 * (tolerance_mm + 0.2 * radii) ** 2)
        misfit += 3 * (1 - _dot(directions, fixed.directions.take(partners, 0)) ** 2)
        misfit += 6 * ((radii - moving.radii_mm) / (radii + moving.radii_mm + 2)) ** 2
        kinds = np.where(fixed.kinds[partners] & moving.kinds, 1, WRONG_KIND)
        return np.exp(-misfit) * kinds, offsets, partners

    def scores(self, moving: Cloud, poses: np.ndarray, tolerance_mm: float) -> np.ndarray:
        chunks = np.array_split(poses, len(poses) * len(moving) // 50_000 + 1)
        weights = importance(moving)
        return np.concatenate(
            [self.match(moving, part, tolerance_mm)[0] @ weights for part in chunks]
        )

    def improved(self, moving: Cloud, poses: np.ndarray, tolerance_mm: float) -> np.ndarray:
        """One Gauss-Newton step on the distances to the matched lines, weighted by quality."""
        quality, offsets, partners = self.match(moving, poses, tolerance_mm)
        along = self.cloud.directions[partners]
        weights = np.sqrt(quality * importance(moving) + 1e-12)[..., None]
        points = moved(moving.points_lps, poses)
        centres = points.mean(axis=1)
        # How each point moves with a small turn about, or shift along, each axis.
        moves = np.zeros((len(poses), 6, len(moving), 3))
        for axis, unit in enumerate(np.eye(3)):
            moves[:, axis] = (points - centres[:, None]) @ np.cross(unit, np.eye(3))
            moves[:, 3 + axis] = unit
        # Sliding along a vessel costs little, but not nothing, as it has ends.
        moves -= 0.8 * _dot(moves, along[:, None])[..., None] * along[:, None]
        offsets -= 0.8 * _dot(offsets, along)[..., None] * along
        system = (moves * weights[:, None]).reshape(len(poses), 6, -1)
        normal = system @ system.swapaxes(1, 2) + np.diag([0.5] * 3 + [1e-3] * 3)
        steps = np.linalg.solve(normal, system @ (offsets * weights).reshape(len(poses), -1, 1))[
            ..., 0
        ]
        turns = Rotation.from_rotvec(steps[:, :3]).as_matrix()
        poses = turns @ poses
        poses[:, :, 3] += centres + steps[:, 3:] - (turns @ centres[..., None])[..., 0]
        return np.asarray(poses)


def importance(cloud: Cloud) -> np.ndarray:
    """Weights that sum to one. Twigs are often false, or absent from the other scan."""
    weights = cloud.radii_mm.clip(max=4.5)
    return np.asarray(weights / weights.sum())


def moved(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    return np.asarray(points @ poses[..., :3, :3].swapaxes(-1, -2) + poses[..., None, :3, 3])


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("...i,...i->...", first, second))
