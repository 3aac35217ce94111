"""From labelled scans, and label maps with no scan, to the ultrasound simulator's cache."""

import zlib
from pathlib import Path

import numpy as np

from livervessels.simulation.modelling import model_liver
from livervessels.training import dataset, structures
from livervessels.training.cache import patient_of
from livervessels.training.dataset import Labelled, LabelMap
from livervessels.training.liver_cache import write_liver
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume

VARIANTS = 5
_LABELS = {
    "portal": structures.VEIN,
    "cava": structures.CAVA,
    "aorta": structures.AORTA,
    "gallbladder": structures.GALLBLADDER,
}


def find_livers(paths: list[Path], meanings: LabelMap) -> dict[str, Labelled | Path]:
    """The label maps among `paths`, and the cases below the rest, by name."""
    folders = [path for path in paths if not path.is_file()]
    livers = dict[str, Labelled | Path](
        dataset.find_cases(folders, "ct", meanings) if folders else {}
    )
    for path in filter(Path.is_file, paths):
        if livers.setdefault(name := path.name.partition(".")[0], path) != path:
            raise InputError(f"Two cases are named {name}.")
    return livers


def prepare_liver(name: str, source: Labelled | Path, cache: Path) -> None:
    """`source` is a case, or a label map with our numbers."""
    ct, labels = (None, read_volume(source)) if isinstance(source, Path) else source.read()
    masks = {part: labels.with_array(labels.array == label) for part, label in _LABELS.items()}
    masks["liver"] = labels.with_array(dataset.liver_mask(labels))
    random = np.random.default_rng(zlib.crc32(name.encode()))
    write_liver(cache, name, model_liver(patient_of(name), masks, ct, VARIANTS, random))
