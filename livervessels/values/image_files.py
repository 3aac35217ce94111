"""Reading a scan in any supported format, and writing NIfTI."""

import zlib
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk
from nibabel.arrayproxy import ArrayProxy
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from livervessels.values.dicom import read_dicom_folder
from livervessels.values.errors import InputError
from livervessels.values.frames import affine_from_ras, affine_to_ras
from livervessels.values.itk import affine_of, quiet_itk
from livervessels.values.volume import Volume, check_shape

_ITK_READERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_DAMAGED = (
    RuntimeError,
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    ImageFileError,
    HeaderDataError,
)


def read_volume(path: Path, series: int | None = None) -> Volume:
    """Read NIfTI, NRRD, MetaImage or a DICOM folder; `series` chooses among a folder's series."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        with quiet_itk():
            if path.is_dir():
                return read_dicom_folder(path, series)
            if path.name.lower().endswith((".nii", ".nii.gz")):
                return _read_nifti(path)
            if path.suffix.lower() in _ITK_READERS:
                return _read_itk(path)
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"{path.name} cannot be read: it is damaged or incomplete.") from error
    raise InputError(f"{path.name} is not a NIfTI, NRRD or MetaImage file, or a DICOM folder.")


def write_nifti(volume: Volume, path: Path) -> None:
    """Write NIfTI. Its sform holds the grid exactly, even a skewed one."""
    affine = affine_to_ras(volume.affine)
    array = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    image = nibabel.Nifti1Image(array.T, affine)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.to_filename(path)


def _read_nifti(path: Path) -> Volume:
    # Unlike ITK, nibabel notices a truncated file and reads a skewed grid.
    image = nibabel.load(path)
    assert isinstance(image, nibabel.Nifti1Image) and isinstance(image.dataobj, ArrayProxy)
    check_shape(image.shape, colour=image.get_data_dtype().names is not None)
    if not (image.header["sform_code"] or image.header["qform_code"]):
        raise InputError(f"{path.name} does not say how the patient is oriented.")
    unit = {"meter": 1000, "micron": 0.001}.get(image.header.get_xyzt_units()[0], 1)
    affine = np.diag([unit, unit, unit, 1]) @ affine_from_ras(image.affine)
    scaled = (image.dataobj.slope, image.dataobj.inter) != (1, 0)
    array = np.asarray(image.dataobj, np.float32 if scaled else None)
    return Volume(array.reshape(image.shape[:3]).T, affine)


def _read_itk(path: Path) -> Volume:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_ITK_READERS[path.suffix.lower()])
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    check_shape(reader.GetSize(), colour=reader.GetNumberOfComponents() > 1)
    image = reader.Execute()
    if image.GetDimension() == 4:
        image = image[:, :, :, 0]
    return Volume(sitk.GetArrayFromImage(image), affine_of(image))
