"""The DICOM series that an export refers to, and masks on its slices."""

from pathlib import Path

import numpy as np

from livervessels.values.dicom import stack_grid
from livervessels.values.dicom_stacks import Frame, Stack, choose_stack
from livervessels.values.errors import InputError
from livervessels.values.image_files import files_below, reading
from livervessels.values.volume import Box, Grid, Volume


def source_stack(paths: list[Path], series: str | None, scan: Grid) -> Stack:
    """The series in these files or folders, whose voxels must be those of `scan`."""
    with reading(paths[0]):
        files = [
            file for path in paths for file in (files_below(path) if path.is_dir() else [path])
        ]
        stack = choose_stack(files, series)
    grid = stack_grid(stack)[0]
    own = Volume(np.broadcast_to(False, scan.shape), scan.affine).reordered(like=grid).grid
    if not (
        grid.holds(own) and grid.contains(own.to_lps([np.zeros(3), np.array(own.shape) - 1])).all()
    ):
        raise InputError(
            "The DICOM series is not the scan that was segmented, or that scan was moved or "
            "resampled after loading."
        )
    needed = "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID"
    if missing := [name for name in needed if not all(frame.header.get(name) for frame in stack)]:
        raise InputError(f"The DICOM series has no {missing[0]} to refer to.")
    return stack


def frame_of_reference(paths: list[Path], series: str | None, scan: Grid) -> str | None:
    return str(source_stack(paths, series, scan)[0].header.FrameOfReferenceUID) if paths else None


def on_slice(mask: Volume, frame: Frame) -> np.ndarray:
    """`mask` at the pixels of one slice."""
    grid = Grid((1, frame.header.Rows, frame.header.Columns), frame.affine)
    plane, corners = np.zeros(grid.shape[1:], bool), grid.to_index(mask.grid.corners_lps)
    if corners[:, 0].min() <= 0 <= corners[:, 0].max():
        window = slice(0, 1), *grid.window(Box.around(mask.grid.corners_lps))[1:]
        plane[window[1:]] = mask.at(grid.cropped(window).centres_lps())[0]
    return plane
