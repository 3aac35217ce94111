"""From what the user changed to a drawing whose parts agree again."""

from dataclasses import replace

import numpy as np

from livervessels.ct.extent import tract_of
from livervessels.ct.result import TRACT, TREE, VEIN
from livervessels.editing.contour import (
    abandoned,
    gained,
    remeasured,
    with_known_radii,
)
from livervessels.editing.lines import SAME_LINE_MM, Lines, with_parents
from livervessels.editing.lumen import Evidence
from livervessels.editing.portal import extent_of, snapped, without_overwriting
from livervessels.values.cropping import tight
from livervessels.values.drawing import Drawing
from livervessels.values.tree import Branch
from livervessels.values.volume import Box, Grid, Volume

Masks = dict[str, np.ndarray]
REACH_MM = 22.0  # No contour changes further than this from a stretch of curve that did.


def follow(old: Drawing, seen: Drawing, evidence: Evidence) -> Drawing:
    """`old` is the last drawing that agreed, and `seen` is that drawing as the user left it."""
    scan, portal = evidence.image.grid, TRACT in old.masks
    if portal:
        seen = without_overwriting(old, seen, scan)
    names = [name for name in old.masks if name != TRACT]
    grid = _working_grid(old, seen, scan, whole=portal)
    before, masks = ({n: d.masks[n].padded_to(grid).array for n in names} for d in (old, seen))
    painted = {name: before[name] != masks[name] for name in names}
    for name, earlier in old.painted.items():
        painted[name] |= earlier.padded_to(grid).array
    if portal:  # What is painted into the extent, or out of it, holds for the tree too.
        stroke = (masks[VEIN] != before[VEIN]) & (masks[VEIN] != masks[TREE])
        masks[TREE] ^= stroke
        painted[TREE] |= stroke

    known = Lines.of(old.branches)
    seen = replace(seen, branches=[with_known_radii(branch, known) for branch in seen.branches])
    traced = [TREE] if portal else names
    _follow_curves({name: masks[name] for name in traced}, painted, old, seen, evidence, grid)
    result, branches = {}, []
    for name in traced:
        result[name] = _patched(old.masks[name], masks[name], grid)
        changed = Volume(before[name] != masks[name], grid.affine).points_lps()
        now, had = seen.branches_of(name), old.branches_of(name)
        branches += remeasured(now, had, result[name], changed, scan)
    branches = _with_parents(branches, seen.ends_lps)

    ends = snapped(seen.ends_lps, old.ends_lps, branches)
    if portal:
        was = extent_of(Volume(before[TREE], grid.affine), old.branches, old.ends_lps)
        cut = extent_of(Volume(masks[TREE], grid.affine), branches, ends)
        outside_tree = before[TREE] & ~masks[TREE]
        np.copyto(masks[VEIN], cut, where=((was != cut) | outside_tree) & ~painted[VEIN])
        result[VEIN] = _patched(old.masks[VEIN], masks[VEIN], grid)
        same = seen.margin_mm == old.margin_mm and result[VEIN] is old.masks[VEIN]
        result[TRACT] = old.masks[TRACT] if same else tract_of(result[VEIN], seen.margin_mm, scan)
    untouched = Volume(np.zeros((1, 1, 1), bool), grid.affine)
    by_hand = {n: _patched(old.painted.get(n, untouched), painted[n], grid) for n in names}
    return Drawing(old.masks | result, branches, ends, seen.margin_mm, by_hand)


def with_traced(drawing: Drawing, branches: list[Branch]) -> Drawing:
    """`drawing` with curves that were traced from its own masks, which stay as they are."""
    return replace(drawing, branches=_with_parents(branches, drawing.ends_lps))


def _with_parents(branches: list[Branch], ends_lps: np.ndarray) -> list[Branch]:
    root = ends_lps[0] if len(ends_lps) else None
    return [
        branch
        for segment in dict.fromkeys(branch.segment for branch in branches)
        for branch in with_parents([b for b in branches if b.segment == segment], root)
    ]


def _working_grid(old: Drawing, seen: Drawing, scan: Grid, whole: bool) -> Grid:
    """The part of the scan that the edit can change and, if `whole`, that holds any mask."""
    boxes = []
    for name, mask in old.masks.items():
        parts = [mask, seen.masks[name]] if whole else [_difference(mask, seen.masks[name])]
        boxes += [part.grid.bounds for part in parts if part.array.any()]
        was, now = (Lines.of(drawing.branches_of(name)) for drawing in (old, seen))
        for lines, others in ((was, now), (now, was)):
            if len(moved := lines.points_lps[others.nearest(lines.points_lps)[0] > 1e-3]):
                boxes.append(Box.around(moved).grown(REACH_MM))
    corners = np.vstack([box.corners for box in boxes]) if boxes else [scan.bounds.centre]
    part = scan.cropped(scan.window(Box.around(corners)))
    return part if all(part.shape) else Grid((1, 1, 1), scan.affine)


def _difference(first: Volume, second: Volume) -> Volume:
    if first is second:
        return first.with_array(np.zeros((1, 1, 1), bool))
    grid = first.grid.joined(second.grid)
    return tight(Volume(first.padded_to(grid).array != second.padded_to(grid).array, grid.affine))


def _patched(mask: Volume, patch: np.ndarray, grid: Grid) -> Volume:
    """`mask` with the voxels of `patch` on `grid`. It is the same object if they are its own."""
    if np.array_equal(mask.padded_to(grid).array, patch):
        return mask
    result = mask.padded_to(mask.grid.joined(grid))
    result.array[result.grid.window_of(grid)] = patch
    return tight(result)


def _follow_curves(
    masks: Masks, painted: Masks, old: Drawing, seen: Drawing, evidence: Evidence, grid: Grid
) -> None:
    """In place. No voxel comes to lie in two of `masks`."""
    was, now = ({name: Lines.of(d.branches_of(name)) for name in masks} for d in (old, seen))
    for name, mask in masks.items():
        lost = abandoned(Volume(mask, grid.affine), was[name], now[name])
        window, points = grid.window_of(lost.grid), lost.points_lps()
        if not len(points):
            continue
        owners = was[name].points_lps[was[name].search.query(points)[1]]
        mask[window] &= ~lost.array | painted[name][window]
        for other in masks.keys() - {name}:  # A curve that changed its kind takes its voxels along.
            handed = lost.array.copy()
            handed[lost.array] = now[other].nearest(owners)[0] <= SAME_LINE_MM
            mask[window] &= ~handed
            masks[other][window] |= handed
            painted[other][window] |= handed & painted[name][window]
    for name, mask in masks.items():
        for part in gained(Volume(mask, grid.affine), Lines.of(old.branches), now[name], evidence):
            window = grid.window_of(part.grid)
            taken = np.any([other[window] for other in masks.values()], axis=0)
            mask[window] |= part.array & ~taken & ~painted[name][window]
