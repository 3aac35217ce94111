"""Labelled scans, in the folder layouts that docs/training.md lists."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livervessels.training.structures import LIVER, NUMBERS, TUMOUR, structure_named
from livervessels.values.atomic import DRAFT
from livervessels.values.errors import InputError
from livervessels.values.image_files import image_stem, is_segmentation, read_volume, reading
from livervessels.values.slicer_files import read_segmentation
from livervessels.values.volume import Volume

LabelMap = dict[int, str]  # The structure that each of a file's numbers stands for.
_IMAGES = {"ct": ("ct", "image"), "ultrasound": ("ultrasound", "volume", "image")}
_PAIRED_FOLDERS = {"labelsTr": "imagesTr", "label": "img"}


@dataclass(frozen=True)
class Labelled:
    """`labels` is a label map, a .seg.nrrd or a folder of masks. Numbers are ours by default."""

    name: str
    modality: str
    image: Path
    labels: Path
    meanings: LabelMap | None = None

    def read(self) -> tuple[Volume, Volume]:
        """The scan, and its labels in our numbers."""
        image = read_volume(self.image, rgb_is_grey=self.modality == "ultrasound")
        if not (self.labels.is_dir() or is_segmentation(self.labels) or self.meanings):
            return image, self._on(image, read_volume(self.labels))
        array, masks = np.zeros(image.array.shape, np.uint8), list(self._masks(image))
        for structure, number in NUMBERS[self.modality].items():
            for mask in (mask for own, mask in masks if own == structure):
                array[mask.array > 0] = number
        return image, image.with_array(array)

    def _masks(self, image: Volume) -> Iterator[tuple[str | None, Volume]]:
        if self.labels.is_dir():
            for path in sorted(self.labels.iterdir()):
                if structure := structure_named(image_stem(path) or "", self.modality):
                    yield structure, self._on(image, read_volume(path))
        elif is_segmentation(self.labels):
            for (_, name), mask in read_segmentation(self.labels).items():
                yield structure_named(name, self.modality), self._on(image, mask, cropped=True)
        else:
            labels = self._on(image, read_volume(self.labels))
            for number, structure in (self.meanings or {}).items():
                yield structure, labels.with_array(labels.array == number)

    def _on(self, image: Volume, labels: Volume, cropped: bool = False) -> Volume:
        labels = labels.reordered(like=image.grid)
        if not (
            image.grid.holds(labels.grid) and (cropped or labels.array.shape == image.array.shape)
        ):
            raise InputError(f"The labels of {self.name} are not on the grid of its scan.")
        return labels.padded_to(image.grid)


def find_cases(
    folders: list[Path], modality: str = "ct", meanings: LabelMap | None = None
) -> dict[str, Labelled]:
    """The cases at any depth below `folders`, by name."""
    if unknown := set((meanings or {}).values()) - set(NUMBERS[modality]):
        raise InputError(f"{min(unknown)} is not one of {', '.join(NUMBERS[modality])}.")
    cases: dict[str, Labelled] = {}
    places = sorted(
        {place for top in folders for place in (top, *top.rglob("*")) if place.is_dir()}
    )
    for place in places:
        if not any(part.startswith(DRAFT) for part in place.parts):
            for case in (
                *_case_folder(place, modality, meanings),
                *_data_set(place, modality, meanings),
            ):
                if cases.setdefault(case.name, case) != case:
                    raise InputError(f"Two cases are named {case.name}.")
    if not cases:
        raise InputError("No labelled scan was found: a case folder holds a scan and its labels.")
    return cases


def liver_mask(labels: Volume) -> np.ndarray:
    """The whole organ in a CT's labels, tumours included."""
    return np.isin(labels.array, (LIVER, TUMOUR))


def _files(folder: Path) -> dict[str, Path]:
    """Image files by their stems. Archives made on a Mac add a hidden twin of each."""
    paths = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return {stem: path for path in paths if (stem := image_stem(path))}


def _case_folder(folder: Path, modality: str, meanings: LabelMap | None) -> Iterator[Labelled]:
    files = {stem.lower(): path for stem, path in _files(folder).items()}
    others = [
        *filter(is_segmentation, files.values()),
        *filter(Path.is_dir, [folder / "segmentations"]),
    ]
    labels = [files["labels"]] if "labels" in files else others
    images = [files[stem] for stem in _IMAGES[modality] if stem in files]
    if labels and not images and any(stem in files for stems in _IMAGES.values() for stem in stems):
        raise InputError(f"The case {folder.name} is of the other modality, not {modality}.")
    if labels and images:
        if len(labels) > 1:
            raise InputError(f"The case {folder.name} has several segmentations: keep one.")
        yield Labelled(folder.resolve().name, modality, images[0], labels[0], meanings)


def _data_set(folder: Path, modality: str, meanings: LabelMap | None) -> Iterator[Labelled]:
    """nnU-Net's and the Decathlon's layout, and BTCV's."""
    for labels, images in _PAIRED_FOLDERS.items():
        if (folder / labels).is_dir() and (folder / images).is_dir():
            scans, named = _files(folder / images), meanings or _described(folder, modality)
            for stem, path in _files(folder / labels).items():
                stems = f"{stem}_0000", stem, re.sub("^label", "img", stem)
                if not (scan := next(filter(None, map(scans.get, stems)), None)):
                    raise InputError(f"{path.name} has no scan in {images}.")
                # Here an underscore does not mark two scans of one patient.
                yield Labelled(stem.replace("_", "-"), modality, scan, path, named)


def _described(folder: Path, modality: str) -> LabelMap:
    named: LabelMap = {}
    if (path := folder / "dataset.json").exists():
        with reading(path):
            for key, value in json.loads(path.read_bytes())["labels"].items():
                name, numbers = (value, key) if key.isdigit() else (key, value)
                if structure := structure_named(name, modality):
                    named |= dict.fromkeys(np.ravel(numbers).astype(int).tolist(), structure)
    if "portal" not in named.values():
        raise InputError(f"Nothing in {folder.name} names the portal vein's label: give --labels.")
    return named
