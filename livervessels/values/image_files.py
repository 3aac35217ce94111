"""Reading and writing a scan in any supported format. Each format's library loads when needed."""

import logging
import os
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from livervessels.values.errors import InputError
from livervessels.values.volume import Volume

NIFTI = (".nii.gz", ".nii")
ITK_FORMATS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_WRITTEN = (".nrrd", ".mha", *NIFTI)
_DAMAGED = (RuntimeError, OSError, EOFError, ValueError, LookupError, zlib.error)


def image_stem(path: Path) -> str | None:
    """The name without its ending, if that is an image file's."""
    endings = (ending for ending in (*NIFTI, *ITK_FORMATS) if path.name.lower().endswith(ending))
    return next((path.name[: -len(ending)] for ending in endings), None)


def is_segmentation(path: Path) -> bool:
    return path.name.lower().endswith(".seg.nrrd")


def files_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a reader raises about `path` into one sentence."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        with quiet():
            yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path.name} cannot be read: permission is denied.") from error
    except MemoryError as error:
        raise InputError(f"{path.name} is too large for this computer's memory.") from error
    except _DAMAGED as error:
        raise InputError(f"{path.name} cannot be read: it is damaged or incomplete.") from error


@contextmanager
def quiet() -> Iterator[None]:
    """Libraries print and log their complaints, with file names and a patient's header fields."""
    sys.stderr.flush()
    kept, level = os.dup(2), logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with Path(os.devnull).open("wb") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        logging.disable(level)


def read_volume(
    path: Path, series: int | str | None = None, *, rgb_is_grey: bool = False
) -> Volume:
    """Read NIfTI, NRRD, MetaImage, or DICOM CT; `series` chooses among a folder's volumes."""
    with reading(path):
        if path.is_file() and path.name.lower().endswith(NIFTI):
            from livervessels.values.nifti import read_nifti

            return read_nifti(path, rgb_is_grey)
        if path.is_file() and path.suffix.lower() in ITK_FORMATS:
            from livervessels.values.itk import itk_reader, read_itk

            return read_itk(itk_reader(path, ITK_FORMATS[path.suffix.lower()]), rgb_is_grey)
        from livervessels.values.dicom import read_stack
        from livervessels.values.dicom_stacks import choose_stack, read_header

        if path.is_dir() or read_header(path):
            return read_stack(choose_stack(files_below(path) if path.is_dir() else [path], series))
    raise InputError(f"{path.name} is not a NIfTI, NRRD, MetaImage or DICOM file.")


def check_volume_name(path: Path) -> None:
    if not path.name.lower().endswith(_WRITTEN):
        raise InputError(f"The name of the volume must end in {' or '.join(_WRITTEN)}.")


def write_volume(volume: Volume, path: Path) -> None:
    """Write NIfTI, NRRD or MetaImage, as the name says."""
    check_volume_name(path)
    if path.suffix.lower() in ITK_FORMATS:
        from livervessels.values.itk import write_itk

        write_itk(volume, path, ITK_FORMATS[path.suffix.lower()])
    else:
        from livervessels.values.nifti import write_nifti

        write_nifti(volume, path)
