"""Between SimpleITK's images and our volumes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk


def affine_of(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    return affine


def place(image: sitk.Image, affine: np.ndarray) -> None:
    axes = affine[:3, 2::-1]
    spacing = np.linalg.norm(axes, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((axes / spacing).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())


def write_itk(image: sitk.Image, path: Path, image_io: str = "NrrdImageIO") -> None:
    try:
        sitk.WriteImage(image, path, useCompression=True, compressionLevel=1, imageIO=image_io)
    except RuntimeError as error:
        raise OSError(0, "writing failed, perhaps because the disk is full", path.name) from error


@contextmanager
def quiet_itk() -> Iterator[None]:
    """ITK's readers print their complaints, file names included, straight to standard error."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
