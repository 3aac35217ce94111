"""Tracked 2D ultrasound frames, and how they are to become a volume."""

from dataclasses import dataclass

import numpy as np

from livervessels.values.errors import InputError

PIXEL_MM = (0.01, 2.0)
MAX_FRAME_MM = 450.0


def check_frame_count(frames: np.ndarray) -> None:
    if len(frames) < 2:
        raise InputError("The sweep has a single frame, and a volume needs many.")


@dataclass(frozen=True)
class Clipping:
    """The part of each frame to use, in pixels, with the meanings that Plus gives them."""

    rectangle: tuple[float, ...] = ()  # First column and row, then width and height.
    fan_degrees: tuple[float, ...] = ()
    fan_origin: tuple[float, ...] = (0, 0)
    fan_radii: tuple[float, ...] = (0, 500)


@dataclass(frozen=True)
class Compounding:
    """What a Plus configuration's `VolumeReconstruction` element asks for."""

    spacing_mm: tuple[float, ...]  # x, y, z.
    linear: bool = False  # Share each pixel among eight voxels, not only the nearest.
    mode: str = "MEAN"  # Or MAXIMUM or LATEST.
    stick_voxels: int = 0  # The longest line, ends included, along which a hole is filled.
    sticks: int = 1  # How many of the shortest lines are averaged.
    least_grey: float = -np.inf
    frame_step: int = 1


@dataclass(frozen=True, eq=False)
class Sweep:
    """`frames` is (frame, row, column). Each pose maps (column, row, 0, 1) to LPS millimetres.

    A frame whose tracking is invalid has a pose of NaN. An unusable sweep raises `InputError`.
    """

    frames: np.ndarray
    poses: np.ndarray
    clipping: Clipping = Clipping()

    def __post_init__(self) -> None:
        check_frame_count(self.frames)
        if self.valid.sum() < 2:
            raise InputError("Fewer than two frames of the sweep have valid tracking.")
        size = self.pixel_mm * self.frames.shape[:0:-1]
        if not PIXEL_MM[0] <= self.pixel_mm.min() <= self.pixel_mm.max() <= PIXEL_MM[1] or (
            size.max() > MAX_FRAME_MM
        ):
            raise InputError(
                f"The calibration makes a frame {size[0]:.4g} x {size[1]:.4g} mm, which no probe "
                "shows: it is missing or in other units."
            )
        if np.allclose(self.poses[self.valid], self.poses[self.valid][0]):
            raise InputError("Every frame has the same position, so the sweep was not tracked.")

    @property
    def valid(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.poses).all(axis=(1, 2)))

    @property
    def down_lps(self) -> np.ndarray | None:
        """The mean direction down the frames, unless they point all over."""
        mean = self.poses[self.valid, :3, 1].mean(axis=0) / self.pixel_mm[1]
        return mean / np.linalg.norm(mean) if np.linalg.norm(mean) > 0.5 else None

    @property
    def pixel_mm(self) -> np.ndarray:
        """A pixel's width and height."""
        return np.asarray(np.median(np.linalg.norm(self.poses[self.valid, :3, :2], axis=1), axis=0))
