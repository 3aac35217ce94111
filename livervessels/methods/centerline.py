"""From a mask to its centerline tree, by cheapest paths that keep away from the wall.

Paths only step between voxels of the mask, so no branch can take a shortcut through tissue.
"""

import itertools

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from livervessels.methods.masks import heaviest_component, touching, voxel_graph
from livervessels.values.tree import Branch, VesselTree, arc_lengths, cover, steps_inside
from livervessels.values.volume import Grid, Volume, indices

MIN_BRANCH_MM = 4.0  # How far a branch must stand out from its parent's wall.


def trace_centerlines(mask: Volume) -> VesselTree:
    """One tree for each elongated piece of `mask`, rooted at its widest end. A ring is opened."""
    if not mask.array.any():
        return VesselTree(np.empty((0, 3)), np.empty(0), np.empty(0, int))
    lumen = _Lumen(mask)
    parent_of = lumen.grow()
    voxels = list(parent_of)
    number = {-1: -1} | {voxel: n for n, voxel in enumerate(voxels)}
    parents = np.array([number[parent_of[voxel]] for voxel in voxels], int)
    tree = VesselTree(lumen.points[voxels], lumen.clearance[voxels], parents)
    return _smoothed(_rooted_at_widest_ends(tree), mask)


class _Lumen:
    """A mask's voxels as a graph, searched from the widest voxel of each piece."""

    def __init__(self, mask: Volume) -> None:
        self._mask = mask
        padded = np.pad(mask.array > 0, 1)
        self.points = mask.grid.to_lps(indices(padded) - 1)
        wall = mask.grid.to_lps(indices(touching(padded)) - 1)
        search = KDTree(wall, 32, compact_nodes=False, balanced_tree=False)
        self.clearance = search.query(self.points, workers=-1)[0]
        edges = voxel_graph(padded, mask.affine[:3, :3])
        self._edges = edges.tocsr()
        self._pieces = connected_components(self._edges, directed=False)[1]
        by_width = np.argsort(-self.clearance, kind="stable")
        seeds = by_width[np.unique(self._pieces[by_width], return_index=True)[1]]
        self._reach = dijkstra(self._edges, False, seeds, min_only=True)
        self._by_reach = np.argsort(-self._reach, kind="stable")[::-1]
        self._sorted_reach = self._reach[self._by_reach]
        self._sorted_points = self.points[self._by_reach].T.copy()
        edges.data = edges.data / (self.clearance[edges.row] * self.clearance[edges.col]) ** 2
        self._previous = dijkstra(edges, False, seeds, True, min_only=True)[1]

    def grow(self) -> dict[int, int]:
        """Join the furthest voxel that no branch explains, until all are. Gives voxels' parents."""
        unexplained = np.ones(len(self.points), bool)
        parent_of: dict[int, int] = {}
        for tip in filter(unexplained.__getitem__, self._by_reach[::-1].tolist()):
            path = [tip]
            while path[-1] not in parent_of and self._previous[path[-1]] >= 0:
                path.append(int(self._previous[path[-1]]))
            unexplained[self._around(path)] = False
            path = path[_end_cap(self.points[path], self.clearance[path]) :]
            if parent_of:
                path = self._joined_early(path, list(parent_of))
            if self._is_branch(tip, path, list(parent_of)):
                parent_of.setdefault(path[-1], -1)
                parent_of.update(itertools.pairwise(path))
        return parent_of

    def _around(self, path: list[int]) -> np.ndarray:
        """The voxels of the vessel along `path`, not of one that merely passes close by."""
        voxels = []
        for centre in path[::3]:  # Every third ball is enough to cover the vessel.
            radius, reach = 1.25 * self.clearance[centre] + 2, self._reach[centre]
            near = self._ball(centre, radius, reach - 1.3 * radius, reach + 1.3 * radius)
            voxels.append(near[self._pieces[near] == self._pieces[centre]])
        return np.concatenate(voxels)

    def _ball(self, centre: int, radius: float, least: float, most: float) -> np.ndarray:
        """The voxels within `radius` of `centre` whose reach is from `least` to `most`."""
        band = slice(*self._sorted_reach.searchsorted([least, most]))
        offsets = self._sorted_points[:, band] - self.points[centre, :, None]
        return np.asarray(
            self._by_reach[band][np.einsum("an,an->n", offsets, offsets) <= radius**2]
        )

    def _joined_early(self, path: list[int], tree: list[int]) -> list[int]:
        """End `path` where it reaches the tree's core, rather than let it run alongside."""
        gaps, joints = self._nearest(path, tree)
        for step in np.flatnonzero(gaps < 0.6 * self.clearance[joints]):
            if gaps[step] == 0:
                return path[: step + 1]
            if steps_inside(self.points[[path[step], joints[step]]], self._mask).all():
                return [*path[: step + 1], int(joints[step])]
        return path

    def _is_branch(self, tip: int, path: list[int], tree: list[int]) -> bool:
        """A branch is a dead end that clears its parent's wall, or the far side of a loop."""
        length, width = arc_lengths(self.points[path])[-1], self.clearance[path[-1]]
        if length < width + MIN_BRANCH_MM:
            return False
        if not tree or self._is_dead_end(tip):
            return True
        gaps, joints = self._nearest(path, tree)
        return bool((gaps - 2 * self.clearance[joints]).max() > 2 * MIN_BRANCH_MM)

    def _is_dead_end(self, tip: int) -> bool:
        """Whether all ways on from `tip` lead back first, unlike along a flat vessel's edge."""
        near = np.sort(self._ball(tip, 20, self._reach[tip] - MIN_BRANCH_MM / 2, np.inf))
        if near[self._reach[near].argmax()] == tip:
            return True
        parts = connected_components(self._edges[near][:, near], directed=False)[1]
        around = near[parts == parts[near == tip]]
        return bool(around[self._reach[around].argmax()] == tip)

    def _nearest(self, path: list[int], tree: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """For each voxel of `path`, the distance to the tree and the tree's voxel there."""
        gaps, nearest = KDTree(self.points[tree]).query(self.points[path])
        return gaps, np.array(tree)[nearest]


def _end_cap(points: np.ndarray, clearance: np.ndarray) -> int:
    """How many points only climb from the rim of a vessel's end to its axis."""
    count = 0
    while True:
        gaps = np.linalg.norm(points[count + 1 :] - points[count], axis=1)
        if not (clearance[count + 1 :] - clearance[count] > 0.45 * gaps).any():
            return count
        count += 1


def _rooted_at_widest_ends(tree: VesselTree) -> VesselTree:
    def width_at(tip: int) -> float:
        near = [tip]
        for node in near:
            if len(near) < 10:
                near += [
                    n
                    for n in (*tree.children[node], tree.parents[node])
                    if n >= 0 and n not in near
                ]
        return float(tree.radii_mm[near[:10]].mean())

    tips, widest = set(tree.tips), []
    for root in tree.roots:
        widest.append(max(sorted(tips.intersection(tree.subtree(root))), key=width_at))
    return tree.rooted_at(*widest)


def _smoothed(tree: VesselTree, mask: Volume) -> VesselTree:
    """Take the voxel staircase out of each branch, as far as it stays inside the mask."""
    points, radii = tree.points_lps.copy(), tree.radii_mm.copy()
    for run in tree.runs():
        points[run] = _smoothed_line(tree.points_lps[run], mask)
        radii[run[1:-1]] = ndimage.gaussian_filter1d(tree.radii_mm[run], 1.5, mode="nearest")[1:-1]
    return VesselTree(points, radii, tree.parents)


def _smoothed_line(rough: np.ndarray, mask: Volume) -> np.ndarray:
    straight = np.linspace(rough[0], rough[-1], len(rough))
    # Mirroring through the ends keeps them, and so the forks, in place.
    bend = rough - straight
    mirrored = np.concatenate([bend, -bend[-2:0:-1]])
    shift = ndimage.gaussian_filter1d(mirrored, 3, axis=0, mode="wrap")[: len(bend)] - bend
    shift[[0, -1]] = 0
    share = np.ones((len(rough), 1))
    while True:
        line = rough + share * shift
        ends = np.convolve(~steps_inside(line, mask), [True, True])
        if not share[ends].any():
            return np.asarray(line)
        share[ends] = (share[ends] - 0.25).clip(0)


def with_centerlines(mask: Volume, branches: list[Branch]) -> Volume:
    """The piece of `mask` along `branches`, with every voxel that they cross.

    A thin branch can fall between thick slices. This keeps it whole and its curve inside it.
    """
    crossed = np.zeros(mask.array.shape, bool)
    crossed[crossed_voxels(branches, mask.grid)] = True
    return mask.with_array(heaviest_component(mask.array | crossed, crossed))


def crossed_voxels(branches: list[Branch], grid: Grid) -> tuple[np.ndarray, ...]:
    """An index of the voxels that `branches` cross, or the nearest ones where they leave `grid`."""
    points = np.concatenate([cover(branch.points_lps, 0.05).reshape(-1, 3) for branch in branches])
    return grid.nearest(points)[0]
