"""Reading one CT volume from a folder of DICOM files."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from livervessels.values.errors import InputError
from livervessels.values.itk import affine_of
from livervessels.values.volume import Volume, check_shape

_MODALITY, _SERIES_UID, _SERIES_NUMBER = "0008|0060", "0020|000e", "0020|0011"


class _File(NamedTuple):
    path: Path
    affine: np.ndarray
    size: tuple[int, ...]
    series_number: str


def read_dicom_folder(folder: Path, series: int | None = None) -> Volume:
    """The one CT volume below `folder`, or the one with the series number `series`."""
    stacks = _stacks(folder)
    if not stacks:
        raise InputError("The folder holds no DICOM CT series of more than one slice.")
    chosen = [stack for stack in stacks if series is None or stack[0].series_number == str(series)]
    if len(chosen) != 1:
        found = ", ".join(f"series {s[0].series_number} ({_depth(s)} slices)" for s in stacks)
        raise InputError(f"Choose one CT volume with --series, or by its own folder: {found}.")
    return _assembled(chosen[0])


def _stacks(folder: Path) -> list[list[_File]]:
    """CT images grouped by series, size and orientation, which sets scouts apart."""
    groups: dict[object, list[_File]] = defaultdict(list)
    reader = sitk.ImageFileReader()
    reader.SetImageIO("GDCMImageIO")
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        reader.SetFileName(str(path))
        try:
            reader.ReadImageInformation()
        except RuntimeError:
            continue  # Archives mix in other files. A lost slice shows as a gap below.
        modality, uid, number = (
            reader.GetMetaData(tag).strip() if reader.HasMetaDataKey(tag) else ""
            for tag in (_MODALITY, _SERIES_UID, _SERIES_NUMBER)
        )
        if modality == "CT" and reader.GetNumberOfComponents() == 1:
            key = uid, reader.GetSize(), tuple(np.round(reader.GetDirection(), 2))
            groups[key].append(_File(path, affine_of(reader), reader.GetSize(), number))
    return [stack for stack in groups.values() if _depth(stack) > 1]


def _depth(stack: list[_File]) -> int:
    return sum(file.size[2] for file in stack)


def _assembled(stack: list[_File]) -> Volume:
    check_shape((*stack[0].size[:2], _depth(stack)))
    normal = stack[0].affine[:3, 0]
    stack = sorted(stack, key=lambda file: file.affine[:3, 3] @ normal)
    affine = stack[0].affine.copy()
    if len(stack) > 1:  # Otherwise one file holds every frame.
        affine[:3, 0] = _slice_step(stack)
    slices = [sitk.GetArrayFromImage(sitk.ReadImage(f.path, imageIO="GDCMImageIO")) for f in stack]
    return Volume(np.concatenate(slices), affine)


def _slice_step(stack: list[_File]) -> np.ndarray:
    """The step between the slices' positions, so that a tilted gantry gives a skewed grid."""
    origins = np.array([file.affine[:3, 3] for file in stack])
    if stack[0].size[2] > 1 or np.linalg.norm(np.diff(origins, axis=0), axis=1).min() < 0.01:
        raise InputError(
            "The series holds some positions twice, as several acquisitions or copies."
        )
    step = (origins[-1] - origins[0]) / (len(stack) - 1)
    drift = origins - origins[0] - np.arange(len(stack))[:, None] * step
    if np.linalg.norm(drift, axis=1).max() > 0.2 * np.linalg.norm(step):
        raise InputError("The series has missing or unevenly spaced slices.")
    return np.asarray(step)
