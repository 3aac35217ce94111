"""Reading an ultrasound file, which is a volume or a Plus sequence (.igs.mha, .igs.nrrd)."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from livervessels.values.errors import InputError
from livervessels.values.grey import to_grey
from livervessels.values.image_files import ITK_FORMATS, image_stem, read_volume, reading
from livervessels.values.itk import itk_reader
from livervessels.values.plus_config import PlusConfig
from livervessels.values.sweep import Sweep, check_frame_count
from livervessels.values.tracking import frames_of, without_lost
from livervessels.values.volume import MAX_VOXELS, Volume

Fields = dict[str, dict[int, str]]  # Each per-frame field's value, by frame.


def read_ultrasound(path: Path, config: PlusConfig | None = None) -> Volume | Sweep:
    """A file with fields for several frames, or named as a sequence, is a sweep."""
    if path.exists() and (path.is_dir() or image_stem(path) is None):
        raise InputError(
            "Ultrasound is read from one NIfTI, NRRD or MetaImage file, not from a folder or "
            "from DICOM, whose cine frames have no positions."
        )
    with reading(path):
        if image_io := ITK_FORMATS.get(path.suffix.lower()):
            reader = itk_reader(path, image_io)
            fields = _frame_fields(reader)
            named = re.search(r"\.(igs|seq)\.\w+$", path.name, re.IGNORECASE)
            if named or any(max(values) > 0 for values in fields.values()):
                return _read_sweep(reader, fields, config or PlusConfig())
    return read_volume(path, rgb_is_grey=True)


def _frame_fields(reader: sitk.ImageFileReader) -> Fields:
    fields: Fields = defaultdict(dict)
    for key in reader.GetMetaDataKeys():
        if found := re.fullmatch(r"Seq_Frame(\d+)_(.+)", key):
            fields[found[2]][int(found[1])] = reader.GetMetaData(key).strip()
    return dict(fields)


def _read_sweep(reader: sitk.ImageFileReader, fields: Fields, config: PlusConfig) -> Sweep:
    header = {
        key.replace(" ", "").lower(): reader.GetMetaData(key).strip().upper()
        for key in reader.GetMetaDataKeys()
    }
    if header.get("ultrasoundimagetype", "").startswith("RF"):
        raise InputError("The sweep holds radio-frequency data, and B-mode frames are needed.")
    frames = _frames(reader, header.get("nrrd_kinds[pixel]") == "LIST")
    check_frame_count(frames)
    # Calibrations are for frames with the marked side and the far field last.
    orientation = header.get("ultrasoundimageorientation", "")
    frames = frames[:, :: -1 if "N" in orientation else 1, :: -1 if "U" in orientation else 1]
    tracked = {
        pair: _matrices(fields, name, len(frames))
        for name in fields
        if name.endswith("Transform") and (pair := frames_of(name))
    }
    poses = config.poses(tracked)
    poses[~_is_ok(fields, "ImageStatus", len(frames))] = np.nan
    return Sweep(frames, poses, config.clipping)


def _frames(reader: sitk.ImageFileReader, frames_are_components: bool) -> np.ndarray:
    components = reader.GetNumberOfComponents()
    if math.prod(reader.GetSize()) * components > MAX_VOXELS:
        raise InputError(f"The sweep has more than the {MAX_VOXELS:,} pixels that can be handled.")
    array = sitk.GetArrayFromImage(reader.Execute())
    if array.ndim > reader.GetDimension():
        array = np.moveaxis(array, -1, 0).copy() if frames_are_components else to_grey(array)
    if array.ndim > 3 and array.shape[1] > 1:
        raise InputError("The sequence holds 3D volumes: save one of them as a file of its own.")
    return array.reshape(-1, *array.shape[-2:])


def _is_ok(fields: Fields, name: str, count: int) -> np.ndarray:
    return np.array([fields.get(name, {}).get(n, "OK").upper() == "OK" for n in range(count)])


def _matrices(fields: Fields, name: str, count: int) -> np.ndarray:
    matrices = np.zeros((count, 16))
    for frame in np.flatnonzero(_is_ok(fields, f"{name}Status", count)).tolist():
        if frame in fields[name]:
            matrices[frame] = np.array(fields[name][frame].split(), float)
    matrices[~np.isfinite(matrices).all(axis=1)] = 0
    return without_lost(matrices.reshape(-1, 4, 4))
