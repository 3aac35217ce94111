"""Growing the veins that labels leave out, from their trunks into a liver of any shape."""

import numpy as np
from numpy.random import Generator

from livervessels.values.tree import VesselTree
from livervessels.values.volume import Volume

STEP_MM = 4.0
TIPS = 550
_CANDIDATES = 24


def grow(
    trunk: VesselTree, liver: Volume, taken: Volume, root_mm: float, random: Generator
) -> VesselTree:
    """`trunk` with `TIPS` more branches, each to the place that the tree serves worst.

    `liver` is a depth map. Branches keep to it, and out of the mask `taken`. One that fed all the
    others would have radius `root_mm`.
    """
    places = liver.with_array((liver.array > 3) & ~taken.array).points_lps()
    places = places[random.choice(len(places), min(5 * TIPS, len(places)), replace=False)]
    gaps = np.linalg.norm(places[:, None] - trunk.points_lps, axis=-1).min(axis=1)
    points, parents = trunk.points_lps, trunk.parents
    depths = trunk.depths_mm + 1e3 * (liver.at(points) < -4)  # No branches outside the liver.
    depths -= depths.min()
    acuteness = random.uniform(0.45, 0.75)
    for _ in range(TIPS):
        worst = int((gaps * random.uniform(0.6, 1, len(gaps))).argmax())
        gaps[worst] = 0
        # Counting the way from the root makes branches leave early, at sharp angles.
        costs = np.linalg.norm(points - places[worst], axis=1) + acuteness * depths
        for joint in np.argsort(costs)[:_CANDIDATES:3]:
            heading = points[joint] - points[max(parents[joint], 0)]
            path = _curve(points[joint], heading, places[worst], random)
            strays = np.count_nonzero(liver.at(path[3:]) < -1) > len(path) / 6
            if len(path) and not strays and not taken.at(path[2:]).any():
                parents = np.concatenate([parents, [joint], len(points) + np.arange(len(path) - 1)])
                depths = np.append(depths, depths[joint] + STEP_MM * np.arange(1, len(path) + 1))
                points = np.vstack([points, path])
                gaps = np.minimum(gaps, np.linalg.norm(places[:, None] - path, axis=-1).min(axis=1))
                break
    return VesselTree(points, _radii(trunk, parents, root_mm, random), parents)


def _curve(
    start: np.ndarray, heading: np.ndarray, end: np.ndarray, random: Generator
) -> np.ndarray:
    """A cubic Bezier curve that leaves along `heading`, without its first point."""
    length = np.linalg.norm(end - start)
    first, second = start + np.outer((0.25, 0.66), end - start)
    first += heading / max(float(np.linalg.norm(heading)), 1) * min(0.12 * length, 8)
    first, second = random.normal([first, second], 0.09 * length)
    t = np.linspace(0, 1, round(length / STEP_MM) + 1)[1:, None]
    u = 1 - t
    return np.asarray(u**3 * start + 3 * u * u * t * first + 3 * u * t * t * second + t**3 * end)


def _radii(trunk: VesselTree, parents: np.ndarray, root_mm: float, random: Generator) -> np.ndarray:
    """Murray's law with a random exponent. No branch is wider than the one that it leaves."""
    grown = range(len(trunk), len(parents))
    fed = np.ones(len(parents))
    for node in reversed(grown):
        fed[parents[node]] += fed[node]
    radii = root_mm * (fed / (4 * TIPS)) ** (1 / random.uniform(2.3, 2.9))
    radii[: len(trunk)] = trunk.radii_mm
    for node in grown:
        radii[node] = min(radii[node], max(radii[parents[node]], 2))
    return np.asarray(radii)
