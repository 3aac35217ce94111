"""Folders of labelled scans: one folder a case, holding `ct.nii.gz` and `labels.nii.gz`."""

from pathlib import Path

import numpy as np

from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.volume import Volume

VEIN, LIVER, CAVA, AORTA, GALLBLADDER, TUMOUR = 1, 2, 3, 4, 7, 10


def find_cases(folders: list[Path]) -> dict[str, Path]:
    """The case folders at any depth below `folders`, by name."""
    cases: dict[str, Path] = {}
    for labels in sorted(path for folder in folders for path in folder.rglob("labels.nii.gz")):
        if cases.setdefault(labels.parent.name, labels.parent) != labels.parent:
            raise InputError(f"Two case folders are named {labels.parent.name}.")
    if not cases:
        raise InputError("No case folder with ct.nii.gz and labels.nii.gz was found.")
    return cases


def read_case(folder: Path) -> tuple[Volume, Volume]:
    """A case's CT and its labels."""
    ct, labels = read_volume(folder / "ct.nii.gz"), read_volume(folder / "labels.nii.gz")
    if ct.array.shape != labels.array.shape or not np.allclose(ct.affine, labels.affine, atol=0.01):
        raise InputError(f"The labels of {folder.name} are not on the grid of its CT.")
    return ct, labels


def liver_mask(labels: Volume) -> np.ndarray:
    """The whole organ, tumours included."""
    return np.isin(labels.array, (LIVER, TUMOUR))
