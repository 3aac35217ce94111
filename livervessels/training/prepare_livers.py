"""From labelled scans, and label maps with no scan, to the ultrasound simulator's cache."""

import zlib
from pathlib import Path

import numpy as np

from livervessels.simulation.modelling import model_liver
from livervessels.training import dataset
from livervessels.training.cache import patient_of
from livervessels.training.liver_cache import write_liver
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume

VARIANTS = 5
_LABELS = {
    "portal": dataset.VEIN,
    "cava": dataset.CAVA,
    "aorta": dataset.AORTA,
    "gallbladder": dataset.GALLBLADDER,
}


def find_livers(paths: list[Path]) -> dict[str, Path]:
    """The label maps among `paths`, and the case folders below the rest, by name."""
    folders = [path for path in paths if not path.is_file()]
    livers = dataset.find_cases(folders) if folders else {}
    for path in filter(Path.is_file, paths):
        if livers.setdefault(_name(path), path) != path:
            raise InputError(f"Two cases are named {_name(path)}.")
    return livers


def _name(path: Path) -> str:
    return path.name if path.is_dir() else path.name.partition(".")[0]


def prepare_liver(path: Path, cache: Path) -> None:
    """`path` is a case folder, or a label map with the same labels."""
    name = _name(path)
    ct, labels = dataset.read_case(path) if path.is_dir() else (None, read_volume(path))
    masks = {part: labels.with_array(labels.array == label) for part, label in _LABELS.items()}
    masks["liver"] = labels.with_array(dataset.liver_mask(labels))
    random = np.random.default_rng(zlib.crc32(name.encode()))
    write_liver(cache, name, model_liver(patient_of(name), masks, ct, VARIANTS, random))
