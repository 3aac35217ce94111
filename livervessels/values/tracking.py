"""Chaining named transforms, as Plus does, from the image to the frame of reference."""

import re
from collections.abc import Mapping

import numpy as np

from livervessels.values.errors import InputError

# One matrix or one a frame, by the names of the frames that it maps from and to, in lower case.
Transforms = Mapping[tuple[str, str], np.ndarray]


def frames_of(name: str) -> tuple[str, str] | None:
    """The two frames in a name such as `ProbeToTracker`."""
    found = re.fullmatch(r"(.+?)To([A-Z0-9].*?)(?:Transform)?", name)
    return (found[1].lower(), found[2].lower()) if found else None


def without_lost(matrices: np.ndarray) -> np.ndarray:
    """NaN for each frame's matrix that is singular, or the identity that stands in for none."""
    matrices = np.nan_to_num(matrices, posinf=0, neginf=0)
    blank = (matrices == np.eye(4)).all(axis=(1, 2))
    area = np.linalg.norm(np.cross(matrices[:, :3, 0], matrices[:, :3, 1]), axis=1)
    lost = (area == 0) | (blank & ~blank.all())
    return np.where(lost[:, None, None], np.nan, matrices)


def image_poses(
    tracked: Transforms, fixed: Transforms, image: str = "image", reference: str = ""
) -> np.ndarray:
    """Each frame's matrix from `image` to `reference`: by default Reference, or else Tracker."""
    if not tracked:
        raise InputError("The frames have no tracking, so they cannot be placed in a volume.")
    steps = {**fixed, **tracked}
    reference = reference or ("reference" if any("reference" in p for p in tracked) else "tracker")
    reached = {image: np.eye(4)}
    for here in (queue := [image]):
        for (source, target), matrices in steps.items():
            there = {source: target, target: source}.get(here)
            if there and there not in reached:
                reached[there] = (matrices if here == source else _inverse(matrices)) @ reached[
                    here
                ]
                queue.append(there)
    if reference not in reached:
        raise InputError(
            f"The calibration is missing: no chain of transforms leads from {image.title()} to "
            f"{reference.title()}, so give the Plus configuration file that holds it."
        )
    return np.array(np.broadcast_to(reached[reference], next(iter(tracked.values())).shape))


def _inverse(matrices: np.ndarray) -> np.ndarray:
    usable = (np.abs(np.linalg.det(np.nan_to_num(matrices))) > 0)[..., None, None]
    return np.where(usable, np.linalg.inv(np.where(usable, matrices, np.eye(4))), np.nan)
