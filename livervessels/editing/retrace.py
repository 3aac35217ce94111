"""Curves that follow a contour. Those that still lie in it stay as the user left them."""

from dataclasses import replace

import numpy as np

from livervessels.editing.lines import Lines, stretches
from livervessels.methods.centerline import MIN_BRANCH_MM, trace_centerlines
from livervessels.methods.masks import dilated, eroded, pieces
from livervessels.methods.sampling import fine_mask
from livervessels.values.tree import Branch, VesselTree
from livervessels.values.volume import Volume


def retraced(mask: Volume, branches: list[Branch]) -> tuple[list[Branch], list[Branch]]:
    """What is left of `branches` inside `mask`, and the branches that they lacked."""
    if not mask.array.any():
        return [], []
    kept = [part for branch in branches for part in _inside(branch, mask)]
    fine, known, found = fine_mask(mask), Lines.of(kept), []
    for window, piece in pieces(fine.array):
        part = Volume(piece, fine.grid.cropped(window).affine)
        found += _unexplained(trace_centerlines(part), known).branches(part)
    return kept, found


def _inside(branch: Branch, mask: Volume) -> list[Branch]:
    line = Lines.of([branch])
    # A curve may clip the corner of a voxel or two.
    inside = eroded(dilated(np.pad(mask.at(line.points_lps), 2, "edge")))[2:-2]
    if inside.all():
        return [branch]
    parts = []
    for run in stretches(inside):
        if len(run) > MIN_BRANCH_MM:
            kept = line[np.union1d(run[[0, -1]], run[line.places[run] % 1 == 0])]
            parts.append(replace(branch, points_lps=kept.points_lps, radii_mm=kept.radii_mm))
    return parts


def _unexplained(tree: VesselTree, known: Lines) -> VesselTree:
    """The parts of `tree` that leave the lumens of `known`, each starting on its centerline."""
    if not (len(tree) and len(known)):
        return tree
    gaps, nearest = known.search.query(tree.points_lps)
    new = gaps > np.maximum(known.radii_mm[nearest], tree.radii_mm) + 1
    parents = np.where(new | new[tree.parents], tree.parents, -1)
    points = np.where(new[:, None], tree.points_lps, known.points_lps[nearest])
    parts = VesselTree(points, tree.radii_mm, parents.copy())
    for root in parts.roots:
        if new[nodes := parts.subtree(root)].sum() <= MIN_BRANCH_MM:
            parents[nodes] = -1
    return VesselTree(points, tree.radii_mm, parents)
