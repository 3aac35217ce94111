"""Procedural liver vessels with known names and radii, in LPS millimetres around the hilum."""

import numpy as np
from scipy.interpolate import make_interp_spline

from livervessels.ct import anatomy as names
from livervessels.values.tree import Branch, arc_lengths
from livervessels.values.volume import Box, Grid, Volume

Point = tuple[float, float, float]
CONFLUENCE: Point = (42, -14, -40)
BIFURCATION: Point = (0, 0, 0)


def vessel(name: str, through: list[Point], radii_mm: tuple[float, float]) -> Branch:
    """A smooth, tapering vessel through some points."""
    arc = arc_lengths(np.array(through, float))
    places = np.linspace(0, arc[-1], int(arc[-1]) + 1)
    points = make_interp_spline(arc, through, k=min(len(through) - 1, 2))(places)
    return Branch(name, points, np.linspace(*radii_mm, len(places)))


def portal_tree(branching: str = names.USUAL) -> list[Branch]:
    """A portal system of one of the three common branching types."""
    right_fork, left_fork = (-21, 5, 1), (15, -27, 15)
    anterior_start, posterior_start, left_start = {
        names.USUAL: (right_fork, right_fork, BIFURCATION),
        names.TRIFURCATION: (BIFURCATION, BIFURCATION, BIFURCATION),
        names.EARLY_POSTERIOR: ((-2, -5, 16), BIFURCATION, (-2, -5, 16)),
    }[branching]
    tree = [
        vessel(names.MAIN, [CONFLUENCE, (23, -5, -17), BIFURCATION], (7.2, 6.8)),
        vessel(
            names.SPLENIC,
            [CONFLUENCE, (68, -10, -33), (92, 14, -26), (112, 44, -18), (138, 62, -10)],
            (5.2, 3.8),
        ),
        vessel(names.MESENTERIC, [CONFLUENCE, (42, -19, -58), (44, -24, -80)], (6, 4.5)),
        vessel(names.LEFT, [left_start, (7, -12, 14), left_fork], (5.4, 5)),
        vessel("Umbilical part", [left_fork, (14, -38, 13), (14, -47, 8)], (5, 4)),
        vessel("Segment II", [left_fork, (32, -24, 22), (50, -22, 27)], (3.2, 2)),
        vessel(names.ANTERIOR, [anterior_start, (-36, -5, 13), (-56, -12, 25)], (4.6, 2.6)),
        vessel(names.POSTERIOR, [posterior_start, (-29, 23, -4), (-41, 46, -4)], (4.6, 2.6)),
    ]
    if branching == names.USUAL:
        tree.append(vessel(names.RIGHT, [BIFURCATION, right_fork], (6.2, 5.6)))
    elif branching == names.EARLY_POSTERIOR:
        tree.append(vessel(names.MAIN, [BIFURCATION, left_start], (6.2, 5.8)))
    return tree


def hepatic_veins() -> list[Branch]:
    cava: Point = (12, 26, 66)
    return [
        vessel("Right hepatic vein", [cava, (-24, 36, 50), (-62, 30, 8)], (5, 2)),
        vessel("Middle hepatic vein", [cava, (-4, -6, 52), (-22, -42, 16)], (4.5, 2)),
        vessel("Left hepatic vein", [cava, (30, -4, 56), (48, -40, 38)], (4, 1.8)),
    ]


def depth_inside(branches: list[Branch], grid: Grid, limit_mm: float = 4) -> Volume:
    """How far each voxel lies inside the nearest wall. Outside: negative, down to the limit."""
    depth = np.full(grid.shape, -limit_mm, np.float32)
    for branch in branches:
        for point, radius in zip(branch.points_lps, branch.radii_mm, strict=True):
            window = grid.window(Box(point, point).grown(radius + limit_mm))
            offsets = grid.cropped(window).centres_lps() - point
            np.maximum(depth[window], radius - np.linalg.norm(offsets, axis=-1), out=depth[window])
    return Volume(depth, grid.affine)
