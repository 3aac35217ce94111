"""NIfTI. Unlike ITK, nibabel holds a skewed grid."""

import itertools
from pathlib import Path

import nibabel
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.lib.recfunctions import structured_to_unstructured

from livervessels.values.errors import InputError
from livervessels.values.frames import affine_from_ras, affine_to_ras
from livervessels.values.grey import to_grey
from livervessels.values.planes import planes_of, write_gzip
from livervessels.values.volume import Grid, Volume, check_shape

_CHUNK_BYTES = 2**24
_HEADER_BYTES = 352


def read_nifti(path: Path, rgb_is_grey: bool) -> Volume:
    try:
        with nibabel.imageglobals.LoggingOutputSuppressor():
            return _read(path, rgb_is_grey)
    except (ImageFileError, HeaderDataError, isal_zlib.IsalError) as error:  # type: ignore[misc]
        raise ValueError from error


def _read(path: Path, rgb_is_grey: bool) -> Volume:
    image = nibabel.load(path)
    assert isinstance(image, nibabel.Nifti1Image)
    packed = image.get_data_dtype().names is not None
    colour = packed or image.shape[3:] in ((1, 3), (1, 4))  # ITK writes RGB as a fifth axis.
    check_shape(image.shape[:3] if colour else image.shape, colour and not rgb_is_grey)
    if not (image.header["sform_code"] or image.header["qform_code"]):
        raise InputError(f"{path.name} does not say how the patient is oriented.")
    unit = {1: 1000, 3: 0.001}.get(int(image.header["xyzt_units"]) % 8, 1)  # Metres, microns.
    affine = np.diag([unit, unit, unit, 1]) @ affine_from_ras(image.affine)
    array = _voxels(path, image.dataobj)  # type: ignore[arg-type]
    if colour:
        array = to_grey(structured_to_unstructured(array) if packed else array[:, :, :, 0])
    return Volume(array.reshape(image.shape[:3]).T, affine)


def _voxels(path: Path, stored: nibabel.arrayproxy.ArrayProxy) -> np.ndarray:
    """ISA-L inflates some three times as fast as the zlib that nibabel would use."""
    array = np.empty(stored.shape[::-1], stored.dtype)
    raw = array.reshape(-1).view(np.uint8)
    with igzip.open(path) if _is_packed(path) else path.open("rb") as file:
        file.seek(stored.offset)
        for start in range(0, len(raw), _CHUNK_BYTES):
            chunk = raw[start : start + _CHUNK_BYTES]
            if file.readinto(chunk.data) < len(chunk):
                raise EOFError
        file.read(1)  # Reaching the end checks the checksum.
    if (stored.slope, stored.inter) != (1, 0):
        array = array.astype(np.float32)
        array *= stored.slope
        array += stored.inter
    return array.T


def write_nifti(volume: Volume, path: Path, grid: Grid | None = None) -> None:
    """Write `volume`, padded with zeros to `grid` if given. The sform holds the grid exactly."""
    grid = grid or volume.grid
    header = nibabel.Nifti1Header(endianness="<")
    header.set_data_shape(grid.shape[::-1])
    header.set_data_dtype(np.uint8 if volume.array.dtype == bool else volume.array.dtype)
    header.set_data_offset(_HEADER_BYTES)
    header.set_qform(affine_to_ras(grid.affine), "scanner")
    header.set_sform(affine_to_ras(grid.affine), "scanner")
    header.set_xyzt_units("mm")
    first = header.binaryblock.ljust(_HEADER_BYTES, b"\0")
    parts = itertools.chain([first], planes_of(volume, grid))
    with path.open("wb") as file:
        if _is_packed(path):
            write_gzip(file, parts)
        else:
            file.writelines(map(bytes, parts))


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
