"""Reading portal anatomy from a centerline tree: landmarks, names and the ends of the SBRT extent.

In LPS, +x is the patient's left, +y is posterior and +z is superior.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from livervessels.values.tree import VesselTree

MAIN, LEFT, RIGHT = "Main portal vein", "Left portal vein", "Right portal vein"
ANTERIOR, POSTERIOR = "Right anterior portal vein", "Right posterior portal vein"
SPLENIC, MESENTERIC = "Splenic vein", "Superior mesenteric vein"
USUAL, TRIFURCATION, EARLY_POSTERIOR = "usual", "trifurcation", "early right posterior branch"
UNKNOWN = "cannot be told"

TRUNK_MM = (30.0, 100.0)  # How far the confluence may lie from the bifurcation.
USUAL_TRUNK_MM = 45.0
FIRST_FORK_MM = {LEFT: (15.0, 45.0), RIGHT: (0.0, 40.0)}
ONE_FORK_MM = 8.0  # Two forks closer than this are a trifurcation.
TRUE_FORK_SHARE = 0.4  # Of the largest branch nearby, by volume. A smaller one is a twig.
HILUM_REACH_MM = 22.0
_TOWARDS_SPLEEN_AND_GUT = np.array([0.8, 0.2, -0.8])
_TOWARDS_LEFT_LOBE = np.array([1.0, -1.0, 0.6])
_TOWARDS_RIGHT_LOBE = np.array([-1.0, 0.6, 0.0])
_TOWARDS_ANTERIOR_SECTOR = np.array([0.0, -1.0, 0.7])


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A tree rooted at the confluence, with a name for each point. Integers are tree points."""

    tree: VesselTree
    names: list[str]
    confluence: int
    bifurcation: int | None
    ends: list[int]  # Where the SBRT extent stops, on the liver's side.
    branching: str
    confluence_seen: bool  # False when the vein ends before it turns into its tributaries.

    @property
    def extent(self) -> list[int]:
        """The points from the confluence to the ends."""
        return sorted({node for end in self.ends for node in self.tree.path_to(end)})

    def landmarks(self) -> dict[str, Any]:
        """The landmarks in LPS millimetres, as plain lists."""
        points = np.round(self.tree.points_lps, 2).tolist()
        return {
            "confluence": points[self.confluence],
            "bifurcation": None if self.bifurcation is None else points[self.bifurcation],
            "extent_ends": [points[end] for end in self.ends],
        }


def read_anatomy(tree: VesselTree, hilum_lps: np.ndarray) -> Anatomy:
    """Name a tree that has one root and at least one branch. The hilum need only be rough."""
    tree = tree.rooted_at(_furthest(tree, tree.tips, _TOWARDS_SPLEEN_AND_GUT))
    hepatic = _hepatic_tips(tree, hilum_lps)
    left_tip = _furthest(tree, hepatic, _TOWARDS_LEFT_LOBE)
    right_tip = _furthest(tree, hepatic, _TOWARDS_RIGHT_LOBE)
    fork = _parting(tree, left_tip, right_tip)
    # With one lobe's vein missing, a fork of the other must not pass for the bifurcation.
    to_left, to_right = tree.points_lps[[left_tip, right_tip]] - tree.points_lps[fork]
    forked = to_left @ (1, -1, 0.2) > 8 and to_right @ _TOWARDS_RIGHT_LOBE > 5
    confluence, seen = _confluence(tree, fork if forked else tree.nearest(hilum_lps))
    tree = tree.rooted_at(confluence)
    names = ["Branch"] * len(tree)
    if not forked:
        fork = fork if fork != confluence else right_tip
    _name_tributaries(tree, names, tree.path_to(fork))
    _name(names, tree.path_to(fork), MAIN)
    if not forked:
        return Anatomy(tree, names, confluence, None, [fork], UNKNOWN, seen)
    branching, ends = _name_lobes(tree, names, fork, left_tip, right_tip)
    return Anatomy(tree, names, confluence, fork, ends, branching, seen)


def _furthest(tree: VesselTree, nodes: list[int], direction: np.ndarray) -> int:
    return nodes[int((tree.points_lps[nodes] @ direction).argmax())]


def _hepatic_tips(tree: VesselTree, hilum_lps: np.ndarray) -> list[int]:
    """The ends that are reached through the top of the trunk, as a tributary's is not."""
    trunk = tree.path_to(tree.nearest(hilum_lps))
    far = np.linalg.norm(tree.points_lps[trunk] - hilum_lps, axis=1) > HILUM_REACH_MM
    entry = trunk[np.flatnonzero(far)[-1]] if far.any() else trunk[0]
    return [node for node in tree.subtree(entry) if not tree.children[node]]


def _parting(tree: VesselTree, first: int, second: int) -> int:
    """The last point that the paths to two points share."""
    shared = set(tree.path_to(first))
    return [node for node in tree.path_to(second) if node in shared][-1]


def _confluence(tree: VesselTree, bifurcation: int) -> tuple[int, bool]:
    """Where the trunk, followed from the liver, stops descending or a vein joins from below."""
    path = np.array(tree.path_to(bifurcation))
    distance = tree.depths_mm[bifurcation] - tree.depths_mm[path]
    allowed = (distance >= TRUNK_MM[0]) & (distance <= TRUNK_MM[1])
    if not allowed.any():
        return int(path[0]), False
    # Where the mesenteric vein is the longer one, the path runs down it and the splenic joins.
    for side in _side_paths(tree, path.tolist(), (0, np.inf), []):
        place = path.tolist().index(side[0])
        to_side, onward = tree.points_lps[[side[-1], path[0]]] - tree.points_lps[side[0]]
        is_wide = np.median(tree.radii_mm[side[:30]]) > 0.4 * tree.radii_mm[side[0]]
        if allowed[place] and is_wide and to_side[0] > max(onward[0], 25) and onward[2] < -15:
            return side[0], True
    _, y, z = tree.points_lps[path].T
    # A level trunk has no lowest point; there, the usual length and the widening decide.
    score = -z - 0.25 * y - 0.35 * np.maximum(distance, USUAL_TRUNK_MM) + tree.radii_mm[path] / 2
    score[~allowed] = -np.inf
    for step in np.flatnonzero(allowed[:-1]):
        for child in set(tree.children[path[step]]) - {path[step + 1]}:
            below = tree.subtree(child)
            if z[step] - tree.points_lps[below, 2].min() > 7:
                score[step] += 2 * tree.radii_mm[below[:15]].mean()
    best = int(score.argmax())
    return int(path[best]), bool(distance[0] - distance[best] > 5)


def _name_tributaries(tree: VesselTree, names: list[str], trunk: list[int]) -> None:
    root = trunk[0]
    upstream = [n for c in tree.children[root] if c not in trunk for n in tree.subtree(c)]
    tips = sorted(set(upstream) & set(tree.tips))
    offsets = tree.points_lps - tree.points_lps[root]
    below = [tip for tip in tips if -offsets[tip, 2] > max(offsets[tip, 0], 5)]
    leftward = [tip for tip in tips if tip not in below and offsets[tip, 0] > 10]
    if below:
        _name(names, tree.path_to(min(below, key=lambda tip: offsets[tip, 2])), MESENTERIC)
    if leftward:
        _name(names, tree.path_to(max(leftward, key=lambda tip: offsets[tip, 0])), SPLENIC)


def _name_lobes(
    tree: VesselTree, names: list[str], bifurcation: int, left_tip: int, right_tip: int
) -> tuple[str, list[int]]:
    """Name the veins past the bifurcation; give the branching type and the extent's ends."""
    left, right = _onward(tree, bifurcation, left_tip), _onward(tree, bifurcation, right_tip)
    _name(names, tree.subtree(left[1]), "Left portal branch")
    _name(names, tree.subtree(right[1]), "Right portal branch")
    anterior = _anterior_vein_off(tree, left, right)
    if anterior:
        # No right trunk: the extent takes in the origins of both sectoral veins.
        fork = anterior[0]
        early = tree.depths_mm[fork] - tree.depths_mm[bifurcation] > ONE_FORK_MM
        _name(names, tree.subtree(anterior[1]), "Right portal branch")
        _name(names, left[1 : left.index(fork) + 1], MAIN)
        left = left[left.index(fork) :]
        _name(names, _until_fork(tree, right), POSTERIOR)
        _name(names, _until_fork(tree, anterior), ANTERIOR)
        branching = EARLY_POSTERIOR if early else TRIFURCATION
        ends = [_origin(tree, right), _origin(tree, anterior)]
    else:
        branching, ends = _name_right_trunk(tree, names, right)
    left_end, _ = _first_fork(tree, left, FIRST_FORK_MM[LEFT])
    _name(names, left[1 : left.index(left_end) + 1], LEFT)
    return branching, [left_end, *ends]


def _name_right_trunk(
    tree: VesselTree, names: list[str], right: list[int]
) -> tuple[str, list[int]]:
    end, side = _first_fork(tree, right, FIRST_FORK_MM[RIGHT])
    _name(names, right[1 : right.index(end) + 1], RIGHT)
    if not side:
        return UNKNOWN, [end]
    posterior, anterior = sorted(
        [right[right.index(end) :], side],
        key=lambda path: _heading(tree, path) @ _TOWARDS_ANTERIOR_SECTOR,
    )
    _name(names, _until_fork(tree, posterior), POSTERIOR)
    _name(names, _until_fork(tree, anterior), ANTERIOR)
    if tree.depths_mm[end] - tree.depths_mm[right[0]] > ONE_FORK_MM:
        return USUAL, [end]
    _name(names, right[1 : right.index(end) + 1], MAIN)
    return TRIFURCATION, [_origin(tree, posterior), _origin(tree, anterior)]


def _anterior_vein_off(tree: VesselTree, left: list[int], right: list[int]) -> list[int]:
    """A sizeable vein that leaves the start of the leftward path for the right lobe, if any."""
    for side in _side_paths(tree, left, (0, 25), [right[1]]):
        run = tree.points_lps[side[-1]] - tree.points_lps[side[0]]
        if run[0] < -12 and _heading(tree, side)[0] < -0.4:
            return side
    return []


def _first_fork(
    tree: VesselTree, path: list[int], range_mm: tuple[float, float]
) -> tuple[int, list[int]]:
    """A path's first true fork and the vein that leaves there; or where to stop if it has none."""
    sides = _side_paths(tree, path, range_mm, tree.children[path[0]])
    if sides:
        sizes = np.array([np.square(tree.radii_mm[tree.subtree(side[1])]).sum() for side in sides])
        side = sides[int(np.argmax(sizes >= TRUE_FORK_SHARE * sizes.max()))]
        return side[0], side
    return _after(tree, path, 0.75 * range_mm[1]), []


def _side_paths(
    tree: VesselTree,
    path: list[int],
    range_mm: tuple[float, float],
    other_than: list[int],
) -> list[list[int]]:
    """The veins that leave `path` within a range of its start, less the twigs."""
    sides = []
    for node, onward in pairwise(path):
        distance = tree.depths_mm[node] - tree.depths_mm[path[0]]
        if not range_mm[0] <= distance <= range_mm[1]:
            continue
        for child in sorted(set(tree.children[node]) - {onward, *other_than}):
            side = _onward(tree, node, max(tree.subtree(child), key=lambda n: tree.depths_mm[n]))
            calibre = tree.radii_mm[_origin(tree, side)]
            if calibre >= 0.33 * tree.radii_mm[node]:
                sides.append(side)
    return sides


def _onward(tree: VesselTree, start: int, end: int) -> list[int]:
    path = tree.path_to(end)
    return path[path.index(start) :]


def _after(tree: VesselTree, path: list[int], distance_mm: float) -> int:
    """The point of `path` about that far from its start, and never the start itself."""
    along = tree.depths_mm[path[1:]] - tree.depths_mm[path[0]]
    return path[1 + int(np.abs(along - distance_mm).argmin())]


def _origin(tree: VesselTree, path: list[int]) -> int:
    """The point where a vein has just left its parent's lumen."""
    return _after(tree, path, tree.radii_mm[path[0]] + 3)


def _heading(tree: VesselTree, path: list[int]) -> np.ndarray:
    run = tree.points_lps[_after(tree, path, 25)] - tree.points_lps[path[0]]
    return np.asarray(run / np.linalg.norm(run))


def _until_fork(tree: VesselTree, path: list[int]) -> list[int]:
    forks = (step for step in range(1, len(path)) if len(tree.children[path[step]]) != 1)
    return path[1 : next(forks) + 1]


def _name(names: list[str], nodes: list[int], name: str) -> None:
    for node in nodes:
        names[node] = name
