"""Cutting a portal tree to the extent that liver SBRT uses."""

import numpy as np
from scipy.spatial import KDTree

from livervessels.methods.masks import heaviest_component
from livervessels.values.tree import VesselTree
from livervessels.values.volume import Volume

_TANGENT_POINTS = 9


def cut_to_extent(
    mask: Volume, tree: VesselTree, confluence_lps: np.ndarray, ends_lps: np.ndarray
) -> Volume:
    """The part of `mask` along `tree` from the confluence to each end, cut square to the vessel."""
    tree = tree.rooted_at(tree.nearest(confluence_lps))
    paths = [tree.path_to(tree.nearest(end)) for end in ends_lps]
    kept = np.unique(np.concatenate(paths))
    points = mask.points_lps()
    gaps, nearest = KDTree(tree.points_lps[kept]).query(points)
    owners = kept[nearest]
    # A side branch is trimmed at its parent's wall. An oval trunk has no nearer line, and is not.
    nearest_of_all = KDTree(tree.points_lps).query(points)[0]
    inside = (gaps <= 1.25 * tree.radii_mm[owners] + 0.5) | (gaps <= nearest_of_all + 1)
    for path in [paths[0][::-1], *paths]:
        last = path[-_TANGENT_POINTS:]
        outward = tree.points_lps[last[-1]] - tree.points_lps[last[0]]
        inside &= ~(
            np.isin(owners, last[-4:]) & ((points - tree.points_lps[last[-1]]) @ outward > 0)
        )
    array = np.zeros(mask.array.shape, bool)
    array[mask.array > 0] = inside
    return mask.with_array(heaviest_component(array))
