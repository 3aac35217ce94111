"""What follows from a corrected portal tree: the SBRT extent, and the tract around it."""

from dataclasses import replace

import numpy as np

from livervessels.ct.extent import cut_to_extent, tract_of
from livervessels.ct.result import TRACT, TREE, VEIN
from livervessels.editing.lines import Lines
from livervessels.values.drawing import Drawing
from livervessels.values.tree import Branch, VesselTree
from livervessels.values.volume import Grid, Volume

END_REACH_MM = 10.0
LOOSE_END = (
    "An end of the SBRT extent is not joined to its start, so the extent is incomplete: "
    "draw the missing branch, or move the end."
)


def snapped(ends_lps: np.ndarray, before_lps: np.ndarray, branches: list[Branch]) -> np.ndarray:
    """The ends, with those that the user moved put back on a centerline."""
    moved = np.array([not np.isclose(before_lps, end, 0, 1e-3).all(1).any() for end in ends_lps])
    if not (moved.any() and branches):
        return ends_lps
    lines = Lines.of(branches)
    return np.where(moved[:, None], lines.points_lps[lines.search.query(ends_lps)[1]], ends_lps)


def joined_ends(branches: list[Branch], ends_lps: np.ndarray) -> tuple[VesselTree, np.ndarray]:
    """The tree, and which ends lie on the piece that holds the start."""
    lines = Lines.of(branches)
    tree = lines.tree(ends_lps[0])
    gaps, nodes = lines.search.query(ends_lps)
    roots = np.array([tree.path_to(int(node))[0] for node in nodes])
    return tree, np.asarray((roots == roots[0]) & (gaps <= END_REACH_MM))


def extent_of(mask: Volume, branches: list[Branch], ends_lps: np.ndarray) -> np.ndarray:
    if branches:
        tree, joined = joined_ends(branches, ends_lps)
        if joined[1:].any():
            return cut_to_extent(mask, tree, ends_lps[0], ends_lps[1:][joined[1:]]).array
    return np.zeros(mask.array.shape, bool)


def extent_warnings(drawing: Drawing) -> list[str]:
    whole = drawing.branches and len(drawing.ends_lps) > 1
    return [] if whole and joined_ends(drawing.branches, drawing.ends_lps)[1].all() else [LOOSE_END]


def without_overwriting(old: Drawing, seen: Drawing, scan: Grid) -> Drawing:
    """`seen` with the voxels back that painting another segment took from the vein.

    Slicer's editor does that by default. It shows, as the stroke is then missing from the tract.
    """
    tract = old.masks[TRACT]
    left = seen.masks[TRACT].padded_to(tract.grid).array
    if not (hole := tract.array & ~left).any():
        return seen
    if np.array_equal(
        left, tract_of(seen.masks[VEIN], old.margin_mm, scan).padded_to(tract.grid).array
    ):
        return seen  # The editor's own Undo took vein and tract back together.
    masks = dict(seen.masks)
    for name in (VEIN, TREE):
        taken = old.masks[name].padded_to(tract.grid).array & hole
        masks[name] = masks[name].united(tract.with_array(taken))
    return replace(seen, masks=masks)
