"""Saving a corrected result as a training case. Only voxels and their grid are written."""

import hashlib
import itertools
import tempfile
from pathlib import Path

import numpy as np

from livervessels.ct.result import TREE, VEIN
from livervessels.training.structures import NUMBERS
from livervessels.ultrasound.result import HEPATIC_VEINS, PARENCHYMA, PORTAL_VEINS
from livervessels.values.atomic import DRAFT
from livervessels.values.itk import write_itk
from livervessels.values.volume import Volume

# Later ones cover earlier ones.
_STRUCTURES = {
    PARENCHYMA: "liver",
    HEPATIC_VEINS: "hepatic",
    PORTAL_VEINS: "portal",
    TREE: "portal",
    VEIN: "portal",
}


def save_case(image: Volume, masks: dict[str, Volume], folder: Path) -> Path:
    """A new case folder, named after the voxels, so that two saves of one scan never part."""
    modality = "ct" if TREE in masks else "ultrasound"
    labels = np.zeros(image.array.shape, np.uint8)
    for name, structure in _STRUCTURES.items():
        if name in masks:
            labels[masks[name].padded_to(image.grid).array] = NUMBERS[modality][structure]
    patient = hashlib.sha256(image.array[::3, ::3, ::3].tobytes()).hexdigest()[:10]
    places = (folder / f"case-{patient}_{number}" for number in itertools.count(1))
    target = next(place for place in places if not place.exists())
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder) as drafts:
        (draft := Path(drafts, "case")).mkdir()
        write_itk(image, draft / f"{modality}.nrrd")
        write_itk(image.with_array(labels), draft / "labels.nrrd")
        return draft.rename(target)
