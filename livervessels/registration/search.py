"""The best few poses, from any start: lay vessel on vessel in every way, then narrow down."""

import numpy as np
from scipy.spatial.transform import Rotation

from livervessels.registration.cloud import Cloud
from livervessels.registration.matching import WRONG_KIND, Target, moved
from livervessels.values.volume import Box

ANCHORS, SITES, SPINS = 6, 130, 12
LANDMARK_REACH_MM = 20.0
SAME_POSE_MM = 10.0
FINAL_TOLERANCE_MM = 2.0
# How many poses go into each round, on how many points, and the tolerance of each step in mm.
_ROUNDS = (
    (1200, 48, (8, 6, 5)),
    (160, 120, (5, 4, 4, 3, 3)),
    (24, 400, (3, 3, 2.5, 2.5, 2.5, 2.5)),
)


def best_poses(
    moving: Cloud, target: Target, landmarks_lps: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Poses that differ from each other, best first, and their scores. There may be none."""
    poses = _guesses(moving, target.cloud)
    probes = _probes(moving)
    for count, size, tolerances in _ROUNDS:
        poses = poses[_is_near(poses, landmarks_lps, 1.5 * LANDMARK_REACH_MM)]
        if not len(poses):
            return poses, np.empty(0)
        some = moving.thinned(size)
        poses = poses[np.argsort(-target.scores(some, poses, tolerances[0]))]
        poses = poses[_distinct(poses, probes, 5, count)] if count < 1000 else poses[:count]
        for tolerance in tolerances:
            poses = target.improved(some, poses, tolerance)
    scores = target.scores(moving, poses, FINAL_TOLERANCE_MM)
    order = np.argsort(-scores)
    order = order[_distinct(poses[order], probes, SAME_POSE_MM, len(order))]
    order = order[_is_near(poses[order], landmarks_lps, LANDMARK_REACH_MM)]
    return poses[order], scores[order]


def _guesses(moving: Cloud, fixed: Cloud) -> np.ndarray:
    """Each of a few wide places of `moving` on each like place of `fixed`, at every spin."""
    anchors = _spread(moving, ANCHORS, moving.radii_mm.clip(max=6) ** 2)
    angles = np.linspace(0, 2 * np.pi, SPINS, endpoint=False)
    spins = Rotation.from_rotvec(angles[:, None] * [1, 0, 0]).as_matrix()
    spins = np.concatenate([spins, spins @ np.diag([-1, -1, 1])])
    guesses = []
    for point, frame, radius, kind in zip(
        anchors.points_lps, _frames(anchors), anchors.radii_mm, anchors.kinds, strict=True
    ):
        likeness = np.exp(-2 * np.log(fixed.radii_mm / radius) ** 2)
        sites = _spread(fixed, SITES, likeness * np.where(fixed.kinds & kind, 1, WRONG_KIND))
        turns = _frames(sites)[:, None] @ spins @ frame.T
        shifts = sites.points_lps[:, None] - turns @ point
        guesses.append(np.concatenate([turns, shifts[..., None]], axis=-1).reshape(-1, 3, 4))
    return np.concatenate(guesses)


def _spread(cloud: Cloud, count: int, merits: np.ndarray) -> Cloud:
    """Points that lie far apart, and the closer together the greater their merit."""
    gaps, chosen = np.full(len(cloud), 30.0), []
    for _ in range(min(count, len(cloud))):
        chosen.append(int((gaps * merits).argmax()))
        gaps = np.minimum(
            gaps, np.linalg.norm(cloud.points_lps - cloud.points_lps[chosen[-1]], axis=1)
        )
    return cloud[np.array(chosen)]


def _frames(cloud: Cloud) -> np.ndarray:
    """Rotations whose first column is each point's direction."""
    across = np.linalg.svd(cloud.directions[:, None])[2][:, 1]
    return np.stack([cloud.directions, across, np.cross(cloud.directions, across)], axis=-1)


def _probes(cloud: Cloud) -> np.ndarray:
    """Points around the cloud, which a spin about a lone straight vessel moves too."""
    centre = cloud.points_lps.mean(axis=0)
    return Box(centre, centre).grown(25).corners


def _distinct(poses: np.ndarray, probes: np.ndarray, apart_mm: float, count: int) -> list[int]:
    places, free, kept = moved(probes, poses), np.ones(len(poses), bool), list[int]()
    while free.any() and len(kept) < count:
        kept.append(int(free.argmax()))
        free &= np.linalg.norm(places - places[kept[-1]], axis=-1).mean(axis=1) > apart_mm
    return kept


def _is_near(poses: np.ndarray, landmarks_lps: np.ndarray | None, reach_mm: float) -> np.ndarray:
    if landmarks_lps is None:
        return np.ones(len(poses), bool)
    gaps = moved(landmarks_lps[:1], poses)[:, 0] - landmarks_lps[1]
    return np.asarray(np.linalg.norm(gaps, axis=1) <= reach_mm)
