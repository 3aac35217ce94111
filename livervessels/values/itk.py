"""NRRD and MetaImage, through SimpleITK."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from livervessels.values.grey import to_grey
from livervessels.values.volume import Volume, check_shape


def itk_reader(path: Path, image_io: str = "NrrdImageIO") -> sitk.ImageFileReader:
    """A reader that has read the header."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def read_itk(reader: sitk.ImageFileReader, rgb_is_grey: bool) -> Volume:
    colour = reader.GetNumberOfComponents() > 1
    check_shape(reader.GetSize(), colour and not rgb_is_grey)
    image = reader.Execute()
    if image.GetDimension() == 4:
        image = image[:, :, :, 0]
    array = to_grey(sitk.GetArrayViewFromImage(image)) if colour else sitk.GetArrayFromImage(image)
    return Volume(array, affine_of(image))


def affine_of(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    return affine


def write_itk(volume: Volume, path: Path, image_io: str = "NrrdImageIO") -> None:
    image = sitk.GetImageFromArray(volume.array)
    spacing = volume.grid.spacing_mm[::-1]
    image.SetSpacing(spacing.tolist())
    image.SetDirection((volume.affine[:3, 2::-1] / spacing).ravel().tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    try:
        sitk.WriteImage(image, path, useCompression=True, compressionLevel=1, imageIO=image_io)
    except RuntimeError as error:
        raise OSError(0, "writing failed, perhaps because the disk is full", path.name) from error
