"""Cutting a portal tree to the extent that liver SBRT uses."""

import numpy as np
from scipy.spatial import KDTree

from livervessels.methods.masks import grown, heaviest_component, in_vessel
from livervessels.values.cropping import tight
from livervessels.values.tree import VesselTree
from livervessels.values.volume import Box, Grid, Volume

_TANGENT_POINTS = 9
_WIDEST_MM = 30.0


def cut_to_extent(
    mask: Volume, tree: VesselTree, confluence_lps: np.ndarray, ends_lps: np.ndarray
) -> Volume:
    """The part of `mask` along `tree` from the confluence to each end, cut square to the vessel."""
    tree = tree.rooted_at(tree.nearest(confluence_lps))
    paths = [tree.path_to(tree.nearest(end)) for end in ends_lps]
    kept = np.unique(np.concatenate(paths))
    part = mask.cropped(Box.around(tree.points_lps[kept]).grown(_WIDEST_MM))
    points = part.points_lps()
    gaps, nearest = KDTree(tree.points_lps[kept]).query(points, workers=-1)
    owners = kept[nearest]
    inside = in_vessel(
        gaps, tree.radii_mm[owners], KDTree(tree.points_lps).query(points, workers=-1)[0]
    )
    # An end that lies on the way to another cuts nothing.
    paths = [path for path in paths if not any(path[-1] in other[:-1] for other in paths)]
    for path in [paths[0][::-1], *paths]:
        last = path[-_TANGENT_POINTS:]
        outward = tree.points_lps[last[-1]] - tree.points_lps[last[0]]
        inside &= ~(
            np.isin(owners, last[-4:]) & ((points - tree.points_lps[last[-1]]) @ outward > 0)
        )
    array = np.zeros(part.array.shape, bool)
    array[part.array > 0] = inside
    return part.with_array(heaviest_component(array)).padded_to(mask.grid)


def tract_of(vein: Volume, margin_mm: float, scan: Grid) -> Volume:
    """The central hepatobiliary tract around an SBRT extent."""
    return tight(grown(tight(vein), margin_mm, scan))
