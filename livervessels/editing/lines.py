"""Branches, which users edit freely, as points to compute with."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree
from scipy.spatial import KDTree

from livervessels.values.tree import Branch, VesselTree

SAME_LINE_MM = 0.6


@dataclass(frozen=True, eq=False)
class Lines:
    """Points at most 1 mm apart, in each branch's order. `owners` holds their branches' numbers."""

    points_lps: np.ndarray
    radii_mm: np.ndarray
    owners: np.ndarray
    places: np.ndarray  # Along the branch, counted in control points.

    @classmethod
    def of(cls, branches: list[Branch]) -> Lines:
        sizes = np.array([len(branch.points_lps) for branch in branches], int)
        owners, places = _spread(sizes)
        points = np.vstack([np.empty((0, 3)), *(branch.points_lps for branch in branches)])
        radii = np.concatenate([[], *(branch.radii_mm for branch in branches)])
        controls = np.column_stack([points, radii, owners, places])
        # Step by step, so that moving one control point leaves the other steps' points alone.
        steps = np.diff(controls, axis=0, append=controls[-1:])
        steps[steps[:, 4] != 0] = 0
        counts = np.linalg.norm(steps[:, :3], axis=1).astype(int) + 1
        own, places = _spread(counts)
        table = controls[own] + (places / counts[own])[:, None] * steps[own]
        return cls(table[:, :3], table[:, 3], table[:, 4].astype(int), table[:, 5])

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, chosen: np.ndarray) -> Lines:
        parts = self.points_lps, self.radii_mm, self.owners, self.places
        return Lines(*(part[chosen] for part in parts))

    @cached_property
    def search(self) -> KDTree:
        return KDTree(self.points_lps)

    def nearest(self, points_lps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance to the nearest point, which is infinite if there is none, and its radius."""
        gaps, nearest = self.search.query(points_lps)
        return gaps, np.append(self.radii_mm, 0)[nearest]

    def tree(self, root_lps: np.ndarray | None = None) -> VesselTree:
        """The points in the same order, joined wherever a branch ends in another's lumen.

        Each piece hangs from its point nearest to `root_lps`, or else from its first.
        """
        along = np.flatnonzero(np.diff(self.owners) == 0)
        ends = np.setxor1d(along, along + 1)
        balls = self.search.query_ball_point(
            self.points_lps[ends], self.radii_mm[ends] + self.radii_mm.max() + 1
        )
        ends, near = np.repeat(ends, list(map(len, balls))), np.concatenate(balls)
        gaps = np.linalg.norm(self.points_lps[near] - self.points_lps[ends], axis=1)
        joined = gaps <= self.radii_mm[near] + self.radii_mm[ends] + 1
        joined &= self.owners[near] != self.owners[ends]
        rows, columns = np.r_[along, ends[joined]], np.r_[along + 1, near[joined]]
        costs = np.r_[np.full(len(along), 1e-3), 1 + gaps[joined]]
        graph = minimum_spanning_tree(sparse.csr_matrix((costs, (rows, columns)), (len(self),) * 2))
        pieces = connected_components(graph, directed=False)[1]
        order = np.arange(len(self))
        if root_lps is not None:
            order = np.linalg.norm(self.points_lps - root_lps, axis=1).argsort(kind="stable")
        roots = order[np.unique(pieces[order], return_index=True)[1]]
        parents = dijkstra(graph, False, roots, True, min_only=True)[1]
        return VesselTree(self.points_lps, self.radii_mm, parents.clip(-1))


def _spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes: each member's group, and its place in that."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - (counts.cumsum() - counts)[groups]


def stretches(chosen: np.ndarray) -> list[np.ndarray]:
    """The indices of each unbroken run of true values."""
    places = np.flatnonzero(chosen)
    return [run for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(run)]


def parents_of(branches: list[Branch], root_lps: np.ndarray | None) -> list[int | None]:
    """The number of the branch that each one leaves."""
    if not branches:
        return []
    lines = Lines.of(branches)
    tree, parents = lines.tree(root_lps), list[int | None]()
    for number in range(len(branches)):
        own = np.flatnonzero(lines.owners == number)
        first = int(own[tree.depths_mm[own].argmin()])
        # Sister branches meet in one point, so the parent is what lies a little before it.
        before = first
        while before >= 0 and tree.depths_mm[before] >= tree.depths_mm[first] - 0.01:
            before = tree.parents[before]
        parents.append(int(lines.owners[before]) if before >= 0 else None)
    return parents


def with_parents(branches: list[Branch], root_lps: np.ndarray | None) -> list[Branch]:
    return [
        replace(branch, parent=None if parent is None else branches[parent].name)
        for branch, parent in zip(branches, parents_of(branches, root_lps), strict=True)
    ]


def beyond(branches: list[Branch], number: int, root_lps: np.ndarray | None) -> list[int]:
    """A branch and all that are reached through it."""
    parents, found = parents_of(branches, root_lps), [number]
    for known in found:
        found += [n for n, parent in enumerate(parents) if parent == known and n not in found]
    return found
