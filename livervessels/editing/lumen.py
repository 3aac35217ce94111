"""The lumen around a line that the user drew, from the enhancement map or else the image."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from livervessels.editing.lines import Lines
from livervessels.methods.sampling import values_at
from livervessels.values.volume import Box, Grid, Volume

LEAST_RADIUS_MM = 1.0
_RAY_MM = np.arange(0, 14.1, 0.5)
_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_FAINTEST_WALL = 0.35  # Of the wall that the other branches have.


@dataclass(frozen=True, eq=False)
class Evidence:
    """`enhancement` is the network's map, from 0 to 255. A brought segmentation's is its mask."""

    image: Volume
    enhancement: Volume

    def chance_at(self, points_lps: np.ndarray) -> np.ndarray:
        return values_at(self.enhancement, points_lps, fill=0) / 255


def lumen(line: Lines, others: Lines, evidence: Evidence, scan: Grid) -> Volume:
    """The voxels around one unbroken `line`. Where no wall shows, its own radii stand."""
    rays = _rays(line.points_lps, _tangents(line.points_lps))
    inside = np.logical_and.accumulate(evidence.chance_at(rays) > 0.5, axis=2)
    seen = inside[:, 0, 0]
    map_reach = 1.2 * np.percentile(inside.sum(axis=2) * 0.5, 75, axis=1) + 1
    radii, levels, darker = _walls(rays, line.radii_mm, others, evidence.image)

    reach = np.where(seen, map_reach, 1.3 * radii + 0.5)
    part = scan.cropped(scan.window(Box.around(line.points_lps).grown(reach.max())))
    near = np.zeros(part.shape, bool)
    for point, distance in zip(line.points_lps[::2], reach[::2], strict=True):
        near[part.window(Box(point, point).grown(distance + 1))] = True
    points = Volume(near, part.affine).points_lps()
    gaps, nearest = KDTree(line.points_lps).query(points, workers=-1)
    within = gaps <= reach[nearest]
    inside = (
        gaps <= np.where(seen, LEAST_RADIUS_MM, np.where(np.isnan(levels), 1, 0.7) * radii)[nearest]
    )
    inside[within] |= evidence.chance_at(points[within]) > 0.5
    unsure = within & ~inside & ~(seen | np.isnan(levels))[nearest]
    around = points[unsure, None] + 0.7 * Box(-np.ones(3), np.ones(3)).corners
    inside[unsure] = (
        values_at(evidence.image, around).mean(axis=1) > levels[nearest[unsure]]
    ) != darker
    near[near] = inside
    return Volume(near, part.affine)


def _tangents(points: np.ndarray) -> np.ndarray:
    smooth = ndimage.gaussian_filter1d(points, 1.5, axis=0, mode="nearest")
    return np.asarray(np.gradient(smooth, axis=0) if len(points) > 1 else np.zeros((1, 3)))


def _rays(points: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """Places (point, turn, step, 3) on spokes that lie across the line."""
    across = np.linalg.svd(tangents[:, None])[2][:, 1:]
    spokes = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) @ across
    return np.asarray(points[:, None, None] + spokes[:, :, None] * _RAY_MM[:, None])


def _profiles(rays: np.ndarray, image: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The image's median at each distance from the line, and how much it falls there."""
    profiles = np.median(values_at(image, rays), axis=1)
    profiles = ndimage.gaussian_filter(profiles, (1.5, 1), mode="nearest")
    return profiles, -np.gradient(profiles, axis=1) * (_RAY_MM >= LEAST_RADIUS_MM)


def _walls(
    rays: np.ndarray, prior_mm: np.ndarray, others: Lines, image: Volume
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each point's radius, the grey of its wall or NaN, and whether a lumen is the darker side."""
    profiles, falls = _profiles(rays, image)
    typical = falls
    if len(others) > 1:
        some = slice(None, None, len(others) // 60 + 1)
        tangents = _tangents(others.points_lps)[some]
        typical = _profiles(_rays(others.points_lps[some], tangents), image)[1]
    nearness = np.exp(-_RAY_MM / 8)  # Further out lie the edges of other things.
    steepest = np.abs(typical * nearness).argmax(axis=1)
    wall = float(np.median(typical[np.arange(len(typical)), steepest]))
    falls = falls * np.sign(wall)
    rows, steps = np.arange(len(falls)), (falls * nearness).argmax(axis=1)
    found = falls[rows, steps] > _FAINTEST_WALL * abs(wall)
    radii = ndimage.median_filter(np.where(found, _RAY_MM[steps], prior_mm), 7, mode="nearest")
    return radii.clip(LEAST_RADIUS_MM), np.where(found, profiles[rows, steps], np.nan), wall < 0
