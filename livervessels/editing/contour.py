"""A contour that follows its curves, and changes only where they did."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from livervessels.editing.lines import SAME_LINE_MM, Lines, stretches
from livervessels.editing.lumen import LEAST_RADIUS_MM, Evidence, lumen
from livervessels.methods.centerline import crossed_voxels
from livervessels.methods.masks import dilated, in_vessel
from livervessels.methods.sampling import fine_mask
from livervessels.values.tree import Branch, arc_lengths
from livervessels.values.volume import Box, Grid, Volume

MAX_RADIUS_MM = 16.0
FREE_END_RADIUS_MM = 2.5


def abandoned(mask: Volume, old: Lines, new: Lines) -> Volume:
    """The voxels of `mask` that belong to stretches of `old` which `new` has left."""
    fresh = new[old.nearest(new.points_lps)[0] > SAME_LINE_MM]
    moved = new.nearest(old.points_lps)[0] > SAME_LINE_MM
    # A line that only shifted within its lumen leaves the wall where it was.
    gone = moved & (fresh.nearest(old.points_lps)[0] > old.radii_mm)
    if not gone.any():
        return Volume(np.zeros((1, 1, 1), bool), mask.affine)
    part = mask.cropped(Box.around(old.points_lps[gone]).grown(MAX_RADIUS_MM))
    points = part.points_lps()
    gaps, owners = old.search.query(points, distance_upper_bound=MAX_RADIUS_MM, workers=-1)
    lost = np.append(gone, False)[owners]
    lost[lost] = ~in_vessel(*old[~gone].nearest(points[lost]), gaps[lost])
    array = np.zeros(part.array.shape, bool)
    array[part.array] = lost
    return part.with_array(array)


def gained(mask: Volume, old: Lines, new: Lines, evidence: Evidence) -> list[Volume]:
    """The lumens of the stretches of `new` that are not in `old`, and lie outside `mask`."""
    bare = (old.nearest(new.points_lps)[0] > SAME_LINE_MM) & ~mask.at(new.points_lps)
    bare &= mask.grid.contains(new.points_lps)
    parts = []
    for number in np.unique(new.owners[bare]):
        own = new.owners == number
        for run in stretches(dilated(bare & own, 2) & own):
            line = new[run]
            parts.append(lumen(line, old, evidence, mask.grid))
            if len(line) > 1:
                thread = Branch("", line.points_lps, line.radii_mm)
                parts[-1].array[crossed_voxels([thread], parts[-1].grid)] = True
    return parts


def with_known_radii(branch: Branch, others: Lines) -> Branch:
    """A new curve has none. It tapers from whatever its ends touch."""
    if np.isfinite(branch.radii_mm).all():
        return branch
    gaps, radii = others.nearest(branch.points_lps[[0, -1]])
    touching = gaps <= radii + 2
    ends = np.where(touching, radii if touching.all() else radii.clip(max=4), FREE_END_RADIUS_MM)
    arc = arc_lengths(branch.points_lps)
    return replace(branch, radii_mm=np.interp(arc, arc[[0, -1]], ends))


def remeasured(
    branches: list[Branch], old: list[Branch], mask: Volume, changed_lps: np.ndarray, scan: Grid
) -> list[Branch]:
    """New radii for the control points that moved, or whose wall may have."""
    if not branches:
        return []
    points = np.vstack([branch.points_lps for branch in branches])
    radii = np.concatenate([branch.radii_mm for branch in branches])
    before = np.vstack([np.empty((0, 3)), *(branch.points_lps for branch in old)])
    stale = KDTree(before).query(points)[0] > 1e-3
    stale |= KDTree(changed_lps).query(points, distance_upper_bound=MAX_RADIUS_MM)[0] <= radii + 1
    stale &= scan.contains(points)
    if stale.any():
        fine = fine_mask(mask, Box.around(points[stale]).grown(MAX_RADIUS_MM))
        wall = fine.with_array(dilated(fine.array) & ~fine.array).points_lps()
        gaps = KDTree(wall).query(points[stale])[0] * fine.at(points[stale]) if len(wall) else 0
        radii[stale] = np.clip(gaps, LEAST_RADIUS_MM, MAX_RADIUS_MM)
    parts = np.split(radii, np.cumsum([len(branch.radii_mm) for branch in branches])[:-1])
    return [replace(branch, radii_mm=part) for branch, part in zip(branches, parts, strict=True)]
