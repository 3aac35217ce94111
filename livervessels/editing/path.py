"""A centerline between two clicks, along the vessel."""

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

from livervessels.editing.lines import Lines
from livervessels.editing.lumen import Evidence
from livervessels.methods.masks import numbered, voxel_graph, way_home
from livervessels.methods.sampling import values_at
from livervessels.values.errors import InputError
from livervessels.values.tree import arc_lengths, points_at
from livervessels.values.volume import Box, Grid

MAX_LENGTH_MM = 250.0
CONTROL_STEP_MM = 6.0
_NODES = 90_000


def find_path(clicks_lps: np.ndarray, known: Lines, evidence: Evidence) -> np.ndarray:
    """Control points from one click to the other. They start or end on a curve that they meet."""
    span = float(np.linalg.norm(clicks_lps[1] - clicks_lps[0]))
    if not evidence.image.grid.contains(clicks_lps).all():
        raise InputError("Click twice inside the scan.")
    if not 2 <= span <= MAX_LENGTH_MM:
        raise InputError(f"Click two points between 2 and {MAX_LENGTH_MM:g} mm apart.")
    # A vessel may bend well away from the straight line, but not out of this ellipsoid.
    detour = 0.45 * span + 16
    half = np.sqrt((span + detour) ** 2 - span**2) / 2
    spacing = max(np.cbrt(2.1 * half**2 * (span + detour) / _NODES), 1.0)
    grid = Grid.covering(Box.around(clicks_lps).grown(half), spacing)
    centres = grid.centres_lps()
    open_ = np.linalg.norm(centres[..., None, :] - clicks_lps, axis=-1).sum(-1) <= span + detour
    costs = _costs(centres, open_, clicks_lps, evidence, spacing)
    edges = voxel_graph(np.pad(open_, 1), grid.affine[:3, :3])
    edges.data *= costs[edges.row] + costs[edges.col]
    first, last = numbered(open_)[grid.nearest(clicks_lps)[0]]
    nodes = way_home(first, dijkstra(edges, False, last, True)[1])
    line = ndimage.gaussian_filter1d(centres[open_][nodes], 2 / spacing, axis=0, mode="nearest")
    line = _new_part(np.vstack([clicks_lps[0], line[1:-1], clicks_lps[1]]), known)
    length = arc_lengths(line)[-1]
    return points_at(line, np.linspace(0, length, int(length / CONTROL_STEP_MM) + 2))


def _costs(
    centres: np.ndarray,
    open_: np.ndarray,
    clicks_lps: np.ndarray,
    evidence: Evidence,
    spacing_mm: float,
) -> np.ndarray:
    """Cheap is what the network saw, or else what has the clicks' grey; cheapest, its middle."""
    greys = ndimage.gaussian_filter(values_at(evidence.image, centres), 1 / spacing_mm)
    beside = clicks_lps[:, None] + Box(-np.ones(3), np.ones(3)).corners
    lumen, tissue = values_at(evidence.image, beside).mean(), np.median(greys[open_])
    # Past the lumen's own grey lie bone and arteries, or black shadow.
    likeness = np.exp(-4 * ((greys - lumen) / (abs(lumen - tissue) + 1e-6)) ** 2)
    likeness = np.maximum(0.6 * likeness[open_], evidence.chance_at(centres[open_]))
    whole = np.zeros(open_.shape, np.float32)
    whole[open_] = likeness
    depth = ndimage.distance_transform_edt(whole > 0.25, spacing_mm)[open_].clip(max=6)
    return np.asarray(1 / (0.05 + likeness * (1 + depth)) ** 1.5)


def _new_part(line: np.ndarray, known: Lines) -> np.ndarray:
    """`line` without the ends that run inside known vessels, joined to their centerlines."""
    gaps, radii = known.nearest(line)
    free = np.flatnonzero(gaps > radii + 0.5)
    if not len(free):
        raise InputError("A curve already runs between these two points.")
    first, last = int(free[0]), int(free[-1])
    joints = [
        known.search.query(line[n])[1] if 0 <= n < len(line) else None
        for n in (first - 1, last + 1)
    ]
    before, after = (np.empty((0, 3)) if n is None else known.points_lps[n] for n in joints)
    return np.vstack([before, line[first : last + 1], after])
