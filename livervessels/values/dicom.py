"""From a stack of DICOM slices to a volume."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from livervessels.values.dicom_stacks import SAME_PLACE_MM, Stack
from livervessels.values.errors import InputError
from livervessels.values.volume import Grid, Volume, check_shape

MAX_STEP_MM = 10.0


def read_stack(stack: Stack) -> Volume:
    """Slices that are unevenly spaced are interpolated onto the finest spacing among them."""
    grid, places = stack_grid(stack)
    slices = pixels_of(stack)
    above = next(slices)
    array = np.empty(grid.shape, np.float32 if _has_fractions(stack) else np.int16)
    below, reached = above, 0
    for k, place in enumerate(places):
        while reached < place:
            below, above, reached = above, next(slices), reached + 1
        plane = above if place == reached else above + (below - above) * (reached - place)
        array[k] = plane if array.dtype.kind == "f" else plane.round().clip(-32768, 32767)
    return Volume(array, grid.affine)


def stack_grid(stack: Stack) -> tuple[Grid, np.ndarray]:
    """The volume's grid, skewed if the gantry was tilted, and each slice's place in the stack."""
    origins = np.array([frame.affine[:3, 3] for frame in stack])
    heights = np.array([frame.height_mm for frame in stack]) - stack[0].height_mm
    steps, whole = np.diff(heights), origins[-1] - origins[0]
    if steps.min() < SAME_PLACE_MM:
        raise InputError("The series holds some positions twice, and nothing tells them apart.")
    if np.abs(origins - origins[0] - heights[:, None] / heights[-1] * whole).max() > 0.5:
        raise InputError("The series' slices do not lie along one line.")
    places = np.arange(len(stack), dtype=float)
    if np.abs(heights - places * steps.mean()).max() > 0.1 * steps.mean():
        _check_complete(stack, steps)
        count = round(heights[-1] / max(np.percentile(steps, 10), 0.5)) + 1
        places = np.interp(np.linspace(0, heights[-1], count), heights, places)
    shape = len(places), stack[0].header.Rows, stack[0].header.Columns
    check_shape(shape)
    affine = stack[0].affine.copy()
    affine[:3, 0] = whole / (len(places) - 1)
    return Grid(shape, affine), places


def pixels_of(stack: Stack) -> Iterator[np.ndarray]:
    """Each slice in Hounsfield units."""

    @lru_cache(1)
    def frames(path: Path) -> np.ndarray:
        return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO")))

    for frame in stack:
        plane = frames(frame.path)[frame.number].astype(np.float32)
        own = frame.header.get("PerFrameFunctionalGroupsSequence")
        if own and (first := own[0].get("PixelValueTransformationSequence")):
            # GDCM rescales every frame as the first.
            stored = (plane - float(first[0].RescaleIntercept)) / float(first[0].RescaleSlope)
            plane = stored * frame.rescale[0] + frame.rescale[1]
        yield plane


def _has_fractions(stack: Stack) -> bool:
    return any(number % 1 for frame in stack for number in frame.rescale)


def _check_complete(stack: Stack, steps: np.ndarray) -> None:
    """A change of spacing lasts, and skips no instance number. A lost slice does one or both."""
    around = np.pad(steps, 1)
    lone = steps > 1.6 * np.maximum(around[:-2], around[2:])
    skips = np.abs(np.diff([frame.order[0] for frame in stack])) > 1
    if (lone | (skips & (steps > 1.6 * steps.min())) | (steps > MAX_STEP_MM)).any():
        raise InputError("The series has missing slices.")
