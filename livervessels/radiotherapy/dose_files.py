"""Reading a dose, and refusing one that is not the whole plan's, in Gy, on this scan."""

from pathlib import Path

import numpy as np
import pydicom
from scipy.interpolate import make_interp_spline

from livervessels.radiotherapy.dose import Dose
from livervessels.values.dicom_stacks import read_header
from livervessels.values.errors import InputError
from livervessels.values.image_files import image_stem, read_volume, reading
from livervessels.values.volume import Volume, check_geometry, check_shape

RELATIVE = "The dose is in relative units, and a dose in Gy is needed."
UNKNOWN_FRAME = (
    "An RTDOSE must be checked against the CT's frame of reference: give the CT's DICOM folder."
)


def read_dose(path: Path, frame_of_reference: str | None) -> Dose:
    """An RTDOSE, which must have this frame of reference, or a volume in Gy."""
    if image_stem(path) is not None:
        volume = read_volume(path)
        check_geometry(volume)
        return Dose(volume)
    with reading(path):
        header = read_header(path)
        if header is None:
            raise InputError(f"{path.name} is neither an RTDOSE nor a dose volume.")
        warnings = check_header(header, frame_of_reference)
        data = pydicom.dcmread(path, force=True)
        if "PixelData" not in data:
            raise InputError(f"{path.name} holds no dose grid.")
        return Dose(_volume(data), warnings)


def check_header(header: pydicom.Dataset, frame_of_reference: str | None) -> tuple[str, ...]:
    """The warnings about an RTDOSE that can be used."""
    summed, kind = str(header.get("DoseSummationType")), header.get("DoseType")
    if header.Modality != "RTDOSE" or kind == "ERROR":
        raise InputError("The DICOM file is not a plan's dose (RTDOSE).")
    if header.get("DoseUnits") != "GY":
        raise InputError(RELATIVE)
    if summed not in ("PLAN", "MULTI_PLAN", "FRACTION"):
        part = "one beam" if summed.startswith("BEAM") else "a part of the plan"
        raise InputError(f"The dose is that of {part}, and the whole plan's is needed.")
    if frame_of_reference is None:
        raise InputError(UNKNOWN_FRAME)
    if header.get("FrameOfReferenceUID") != frame_of_reference:
        raise InputError("The dose is in another frame of reference than the CT.")
    doubts = {
        "The dose is that of one fraction group: check that the plan has no other.": (
            summed == "FRACTION"
        ),
        "The dose is marked as effective, not physical: check that it is not already a BED.": (
            kind == "EFFECTIVE"
        ),
    }
    return tuple(sentence for sentence, holds in doubts.items() if holds)


def _volume(data: pydicom.Dataset) -> Volume:
    check_shape((int(data.get("NumberOfFrames", 1)), data.Rows, data.Columns))
    array = data.pixel_array * np.float32(data.DoseGridScaling)
    # The offsets count from the first frame, or else are its z: either way the first is the origin.
    offsets = np.array(data.GridFrameOffsetVector, float) - float(data.GridFrameOffsetVector[0])
    even = np.linspace(0, offsets[-1], round(abs(offsets[-1]) / np.abs(np.diff(offsets)).min()) + 1)
    if len(even) != len(offsets) or not np.allclose(even, offsets, atol=0.01):
        order = offsets.argsort()
        array = make_interp_spline(offsets[order], array[order], k=1)(even)
    across, down = np.array(data.ImageOrientationPatient, float).reshape(2, 3)
    rows_mm, columns_mm = map(float, data.PixelSpacing)
    affine = np.eye(4)
    affine[:3, :3] = np.column_stack(
        [np.cross(across, down) * even[1], down * rows_mm, across * columns_mm]
    )
    affine[:3, 3] = data.ImagePositionPatient
    return Volume(array.astype(np.float32), affine)
