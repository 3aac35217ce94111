"""Vessel centerlines: a graph of points to compute with, and the branches that users see."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from livervessels.values.volume import Box, Volume

_CUBE = Box(np.zeros(3), np.zeros(3)).grown(0.5).corners


def arc_lengths(points: np.ndarray) -> np.ndarray:
    """The distance along a polyline to each of its points."""
    return np.concatenate([[0], _lengths(points[1:] - points[:-1]).cumsum()])


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.einsum("na,na->n", vectors, vectors)))


def points_at(points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The places at these distances along a polyline, or its ends for those beyond it."""
    arc = arc_lengths(points)
    return np.column_stack([np.interp(distances, arc, axis) for axis in points.T])


def cover(points: np.ndarray, size_mm: float) -> np.ndarray:
    """The corners of cubes that cover each step of a polyline, as (step, corner, 3).

    Points on the line itself could miss a voxel that it clips.
    """
    steps = points[1:] - points[:-1]
    count = int(_lengths(steps).max() / size_mm) + 1
    centres = points[:-1].T[..., None] + steps.T[..., None] * (np.arange(count + 1) / count)
    corners = centres[:, :, None] + size_mm * _CUBE.T[:, None, :, None]
    return np.asarray(corners.reshape(3, len(steps), -1).transpose(1, 2, 0))


def steps_inside(points: np.ndarray, mask: Volume) -> np.ndarray:
    """Whether each step of a polyline lies wholly in `mask`."""
    return np.asarray(mask.at(cover(points, 0.2)).all(axis=1))


@dataclass(frozen=True, eq=False)
class Branch:
    """A polyline from one fork to the next, or to a tip. `parent` is the branch that it leaves."""

    name: str
    points_lps: np.ndarray
    radii_mm: np.ndarray
    parent: str | None = None
    segment: str = ""  # The ID of the segment that it runs in.

    @property
    def length_mm(self) -> float:
        return float(arc_lengths(self.points_lps)[-1])

    @property
    def mean_diameter_mm(self) -> float:
        steps = np.diff(arc_lengths(self.points_lps))
        return float(np.average(self.radii_mm[1:] + self.radii_mm[:-1], weights=steps + 1e-9))


def fresh_names(stem: str, branches: list[Branch], count: int) -> list[str]:
    """Numbered names that none of `branches` has."""
    taken = {branch.name for branch in branches}
    names = (f"{stem} {n}" for n in range(1, len(taken) + count + 1))
    return [name for name in names if name not in taken][:count]


def renamed(new: list[Branch], stem: str, others: list[Branch]) -> list[Branch]:
    names = fresh_names(stem, others, len(new))
    return [replace(branch, name=name) for branch, name in zip(new, names, strict=True)]


def named_for(branches: list[Branch], segment: str) -> list[Branch]:
    return [replace(branch, segment=segment) for branch in branches]


def branch_rows(branches: list[Branch]) -> list[dict[str, Any]]:
    """The table of branches, as a report holds it."""
    return [
        {
            "name": branch.name,
            "parent": branch.parent,
            "segment": branch.segment,
            "length_mm": round(branch.length_mm, 1),
            "mean_diameter_mm": round(branch.mean_diameter_mm, 1),
            "min_diameter_mm": round(2 * float(branch.radii_mm.min()), 1),
            "max_diameter_mm": round(2 * float(branch.radii_mm.max()), 1),
        }
        for branch in branches
    ]


@dataclass(frozen=True, eq=False)
class VesselTree:
    """Centerline points about a voxel apart. Each names its parent; a root's is -1.

    A mask in several pieces has several roots.
    """

    points_lps: np.ndarray
    radii_mm: np.ndarray
    parents: np.ndarray

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in range(len(self))]
        for node, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                children[parent].append(node)
        return children

    @property
    def roots(self) -> list[int]:
        return list(np.flatnonzero(self.parents < 0).tolist())

    @property
    def tips(self) -> list[int]:
        """The free ends, which include a root that has one child."""
        return [
            n for n, below in enumerate(self.children) if len(below) + (self.parents[n] >= 0) < 2
        ]

    @cached_property
    def depths_mm(self) -> np.ndarray:
        """The distance along the tree from each point's root."""
        steps = np.linalg.norm(self.points_lps - self.points_lps[self.parents], axis=1)
        depths = np.zeros(len(self))
        for root in self.roots:
            for node in self.subtree(root)[1:]:
                depths[node] = depths[self.parents[node]] + steps[node]
        return depths

    def nearest(self, point_lps: np.ndarray) -> int:
        return int(np.linalg.norm(self.points_lps - point_lps, axis=1).argmin())

    def subtree(self, node: int) -> list[int]:
        """`node` and all below it, parents first."""
        nodes = [node]
        for known in nodes:
            nodes.extend(self.children[known])
        return nodes

    def path_to(self, node: int) -> list[int]:
        """From the root down to `node`."""
        path = [node]
        while self.parents[path[-1]] >= 0:
            path.append(int(self.parents[path[-1]]))
        return path[::-1]

    def rooted_at(self, *nodes: int) -> VesselTree:
        """The same points, in the same order, hanging from `nodes`: one a piece at most."""
        parents = self.parents.copy()
        for path in map(self.path_to, nodes):
            parents[path] = [*path[1:], -1]
        return VesselTree(self.points_lps, self.radii_mm, parents)

    def runs(self) -> list[list[int]]:
        """The points of each branch, from its root or fork onwards; parents come first."""
        runs = [[root, child] for root in self.roots for child in self.children[root]]
        for run in runs:
            while len(below := self.children[run[-1]]) == 1:
                run.append(below[0])
            runs.extend([run[-1], child] for child in below)
        return runs

    def branches(self, mask: Volume, names: Sequence[str] | None = None) -> list[Branch]:
        """One branch a run, inside `mask`, with few enough points to edit. `names` is by point."""
        runs = self.runs()
        stems = [names[run[1]] if names else "Branch" for run in runs]
        ending_at: dict[int, str] = {}
        branches, totals, seen = [], Counter(stems), Counter[str]()
        for run, stem in zip(runs, stems, strict=True):
            seen[stem] += 1
            name = ending_at[run[-1]] = f"{stem} {seen[stem]}" if totals[stem] > 1 else stem
            kept = self._control_points(run, mask)
            parent = ending_at.get(run[0])
            branches.append(Branch(name, self.points_lps[kept], self.radii_mm[kept], parent))
        return branches

    def _control_points(self, run: list[int], mask: Volume) -> list[int]:
        """Split until each chord is short, near the centerline and inside the vessel."""
        if len(run) < 3:
            return run
        points = self.points_lps[run]
        arc = arc_lengths(points)
        chord = points[0] + (points[-1] - points[0]) * (arc / arc[-1])[:, None]
        error = _lengths(points - chord) / self.radii_mm[run].clip(max=3)
        if error.max() <= 0.25 and arc[-1] <= 12 and steps_inside(points[[0, -1]], mask).all():
            return [run[0], run[-1]]
        # Halves keep the points evenly spaced, which a spline through them needs.
        first, second = run[: len(run) // 2 + 1], run[len(run) // 2 :]
        return self._control_points(first, mask)[:-1] + self._control_points(second, mask)
