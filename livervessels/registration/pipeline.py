"""The whole registration job. The command line and the worker both call `align`."""

from collections.abc import Callable

import numpy as np

from livervessels.registration.cloud import SPACING_MM, Cloud
from livervessels.registration.labels import EITHER, Veins
from livervessels.registration.matching import Target
from livervessels.registration.result import Alignment
from livervessels.registration.search import FINAL_TOLERANCE_MM, best_poses
from livervessels.values.errors import InputError
from livervessels.values.progress import StageClock

MAX_RUNNER_UP = 0.6
MIN_MATCHED_MM = 40.0
MAX_VEINS_ML = 1000.0
MATCHED = 0.15  # The least quality that counts as a match.


def align(
    ultrasound: Veins,
    preoperative: Veins,
    landmarks_lps: np.ndarray | None = None,
    on_stage: Callable[[str, float], None] | None = None,
) -> Alignment:
    """The rigid pose, or `InputError` where it would be a guess.

    `landmarks_lps` is a point in the ultrasound and roughly the same place in the other scan.
    """
    clock = StageClock(["Tracing centerlines", "Searching"], on_stage)
    moving, fixed = _cloud(ultrasound, "ultrasound"), _cloud(preoperative, "preoperative")
    clock.advance()
    return align_clouds(moving, fixed, landmarks_lps)


def align_clouds(moving: Cloud, fixed: Cloud, landmarks_lps: np.ndarray | None = None) -> Alignment:
    if EITHER not in fixed.kinds:  # A kind that the other scan lacks could only mislead.
        moving = moving[np.isin(moving.kinds, [*np.unique(fixed.kinds), EITHER])]
    if len(moving) * SPACING_MM < MIN_MATCHED_MM:
        raise InputError("The ultrasound shows too little of the veins that the other scan has.")
    target = Target(fixed)
    poses, scores = best_poses(moving, target, landmarks_lps)
    if not len(poses):
        raise InputError("No pose brings the two landmarks together: check where they lie.")
    quality, offsets, partners = (
        part[0] for part in target.match(moving, poses[:1], FINAL_TOLERANCE_MM)
    )
    matched = quality > MATCHED
    runner_up = float(scores[1] / scores[0]) if len(scores) > 1 else 0.0
    if runner_up > MAX_RUNNER_UP or matched.sum() * SPACING_MM < MIN_MATCHED_MM:
        hint = ", or give a pair of landmarks" if landmarks_lps is None else ""
        raise InputError(
            "Several poses fit about equally, so none was chosen: check that both scans are of "
            f"one patient, and sweep over more forks{hint}."
        )
    across = np.cross(offsets[matched], fixed.directions[partners[matched]])
    residual = float(np.sqrt(np.square(across).sum(axis=1).mean()))
    return Alignment(
        np.vstack([poses[0], [0, 0, 0, 1]]), residual, float(matched.mean()), runner_up
    )


def _cloud(veins: Veins, whose: str) -> Cloud:
    if max((mask.volume_ml() for _, mask in veins), default=0) > MAX_VEINS_ML:
        raise InputError(f"The {whose} labels are too large for veins: leave the liver out.")
    cloud = Cloud.of(veins)
    if not len(cloud):
        raise InputError(f"The {whose} labels hold no vessel.")
    return cloud
