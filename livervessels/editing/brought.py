"""A drawing for a segmentation that the user brought."""

from typing import Any

import numpy as np

from livervessels.ct.anatomy import read_anatomy
from livervessels.ct.extent import cut_to_extent, tract_of
from livervessels.ct.result import TRACT, TRACT_MARGIN_MM, TREE, VEIN
from livervessels.editing.follow import with_traced
from livervessels.editing.retrace import retraced
from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.sampling import largest_piece
from livervessels.ultrasound.result import NAMES
from livervessels.values.cropping import tight
from livervessels.values.drawing import Drawing
from livervessels.values.errors import InputError
from livervessels.values.tree import named_for, renamed
from livervessels.values.volume import Grid, Volume


def portal_drawing(mask: Volume, scan: Grid) -> tuple[Drawing, dict[str, Any]]:
    """The named and cut tree of the largest piece of `mask`, and what a report says of it."""
    mask = tight(mask, 1)
    if not mask.array.any():
        raise InputError("The segment is empty.")
    fine = largest_piece(mask)
    tree = trace_centerlines(fine)
    if not len(tree):
        raise InputError("The segment is not shaped like a vessel, so it has no centerline.")
    # With no liver to go by: the hilum lies among the wide parts on the patient's right.
    wide = tree.points_lps[tree.radii_mm >= 0.55 * np.percentile(tree.radii_mm, 98)]
    anatomy = read_anatomy(tree, np.median(wide[wide[:, 0] <= np.median(wide[:, 0])], axis=0))
    ends = anatomy.tree.points_lps[[anatomy.confluence, *anatomy.ends]]
    vein = cut_to_extent(mask, anatomy.tree, ends[0], ends[1:])
    findings = {"landmarks_lps_mm": anatomy.landmarks(), "branching": anatomy.branching}
    masks = {VEIN: vein, TREE: mask, TRACT: tract_of(vein, TRACT_MARGIN_MM, scan)}
    branches = named_for(anatomy.tree.branches(fine, anatomy.names), TREE)
    return Drawing(masks, branches, ends, TRACT_MARGIN_MM), findings


def ultrasound_drawing(masks: dict[str, Volume]) -> Drawing:
    masks, branches = {name: tight(mask) for name, mask in masks.items()}, []
    for segment, mask in masks.items():
        branches += renamed(named_for(retraced(mask, [])[1], segment), NAMES[segment], [])
    if not branches:
        raise InputError("The segments are not shaped like vessels, so they have no centerline.")
    return with_traced(Drawing(masks, []), branches)
