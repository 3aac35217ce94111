"""Reading a scan in any supported format, and writing NIfTI."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk
from nibabel.arrayproxy import ArrayProxy
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.lib.recfunctions import structured_to_unstructured

from livervessels.values.dicom import read_dicom_folder
from livervessels.values.errors import InputError
from livervessels.values.frames import affine_from_ras, affine_to_ras
from livervessels.values.grey import to_grey
from livervessels.values.itk import affine_of, place, quiet_itk, write_itk
from livervessels.values.volume import Volume, check_shape

_ITK_FORMATS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_WRITTEN = (".nrrd", ".mha", ".nii.gz", ".nii")
_DAMAGED = (
    RuntimeError,
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    ImageFileError,
    HeaderDataError,
)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a reader raises about `path` into one sentence."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        with quiet_itk():
            yield
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"{path.name} cannot be read: it is damaged or incomplete.") from error


def read_volume(path: Path, series: int | None = None, *, rgb_is_grey: bool = False) -> Volume:
    """Read NIfTI, NRRD, MetaImage or a DICOM folder; `series` chooses among a folder's series."""
    with reading(path):
        if path.is_dir():
            return read_dicom_folder(path, series)
        if path.name.lower().endswith((".nii", ".nii.gz")):
            return _read_nifti(path, rgb_is_grey)
        if reader := itk_reader(path):
            return _read_itk(reader, rgb_is_grey)
    raise InputError(f"{path.name} is not a NIfTI, NRRD or MetaImage file, or a DICOM folder.")


def itk_reader(path: Path) -> sitk.ImageFileReader | None:
    """A reader that has read the header, if the file is NRRD or MetaImage."""
    if path.suffix.lower() not in _ITK_FORMATS:
        return None
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_ITK_FORMATS[path.suffix.lower()])
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def check_volume_name(path: Path) -> None:
    if not path.name.lower().endswith(_WRITTEN):
        raise InputError(f"The name of the volume must end in {' or '.join(_WRITTEN)}.")


def write_volume(volume: Volume, path: Path) -> None:
    """Write NIfTI, NRRD or MetaImage, as the name says."""
    check_volume_name(path)
    if path.suffix.lower() not in _ITK_FORMATS:
        return write_nifti(volume, path)
    image = sitk.GetImageFromArray(volume.array)
    place(image, volume.affine)
    write_itk(image, path, _ITK_FORMATS[path.suffix.lower()])


def write_nifti(volume: Volume, path: Path) -> None:
    """Write NIfTI. Its sform holds the grid exactly, even a skewed one."""
    affine = affine_to_ras(volume.affine)
    array = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    image = nibabel.Nifti1Image(array.T, affine)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.to_filename(path)


def _read_nifti(path: Path, rgb_is_grey: bool) -> Volume:
    # Unlike ITK, nibabel notices a truncated file and reads a skewed grid.
    image = nibabel.load(path)
    assert isinstance(image, nibabel.Nifti1Image) and isinstance(image.dataobj, ArrayProxy)
    packed = image.get_data_dtype().names is not None
    colour = packed or image.shape[3:] in ((1, 3), (1, 4))  # ITK writes RGB as a fifth axis.
    check_shape(image.shape[:3] if colour else image.shape, colour and not rgb_is_grey)
    if not (image.header["sform_code"] or image.header["qform_code"]):
        raise InputError(f"{path.name} does not say how the patient is oriented.")
    unit = {"meter": 1000, "micron": 0.001}.get(image.header.get_xyzt_units()[0], 1)
    affine = np.diag([unit, unit, unit, 1]) @ affine_from_ras(image.affine)
    scaled = (image.dataobj.slope, image.dataobj.inter) != (1, 0)
    array = np.asarray(image.dataobj, np.float32 if scaled else None)
    if colour:
        array = to_grey(structured_to_unstructured(array) if packed else array[:, :, :, 0])
    return Volume(array.reshape(image.shape[:3]).T, affine)


def _read_itk(reader: sitk.ImageFileReader, rgb_is_grey: bool) -> Volume:
    colour = reader.GetNumberOfComponents() > 1
    check_shape(reader.GetSize(), colour and not rgb_is_grey)
    image = reader.Execute()
    if image.GetDimension() == 4:
        image = image[:, :, :, 0]
    array = to_grey(sitk.GetArrayViewFromImage(image)) if colour else sitk.GetArrayFromImage(image)
    return Volume(array, affine_of(image))
