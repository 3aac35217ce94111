"""The cache of livers for the ultrasound simulator: one .npz a patient, for numpy alone."""

from pathlib import Path
from typing import Any

import numpy as np

from livervessels.simulation.liver import Liver, Organs, Surroundings, Veins
from livervessels.training.cache import case_files, patient_of
from livervessels.values.atomic import replacing
from livervessels.values.tree import VesselTree
from livervessels.values.volume import Volume

VIEW = "ultrasound"
_DEPTH_STEP_MM, _HU_STEP, _TREE_STEP_MM = 0.2, 16, 0.05
_STEPS = dict.fromkeys((*Organs._fields, *Surroundings._fields), _DEPTH_STEP_MM) | {"hu": _HU_STEP}


def write_liver(cache: Path, name: str, liver: Liver) -> None:
    arrays: dict[str, Any] = {"variants": len(liver.veins)}
    around = liver.surroundings._asdict() if liver.surroundings else {}
    for part, volume in (liver.organs._asdict() | around).items():
        arrays[part] = np.rint(volume.array / _STEPS[part]).astype(np.int8)
        arrays[f"{part}_affine"] = volume.affine
    for variant, veins in enumerate(liver.veins):
        for part, tree in veins._asdict().items():
            rows = np.rint(np.vstack([tree.points_lps.T, tree.radii_mm]) / _TREE_STEP_MM)
            # Neighbours differ little, so differences compress well.
            steps = np.diff(np.vstack([rows, tree.parents]), prepend=0)
            arrays[f"{part}_{variant}"] = steps.astype(np.int32)
    with replacing(cache / VIEW / f"{name}.npz") as draft:
        np.savez_compressed(draft, **arrays)


def read_livers(cache: Path) -> list[Liver]:
    return [_read(path) for path in case_files(cache, VIEW)]


def _read(path: Path) -> Liver:
    stored = dict(np.load(path))

    def volume(part: str) -> Volume:
        return Volume(stored[part] * np.float32(_STEPS[part]), stored[f"{part}_affine"])

    def tree(name: str) -> VesselTree:
        rows = stored[name].cumsum(axis=1)
        return VesselTree(rows[:3].T * _TREE_STEP_MM, rows[3] * _TREE_STEP_MM, rows[4])

    return Liver(
        patient_of(path.stem),
        Organs(*map(volume, Organs._fields)),
        [Veins(*(tree(f"{p}_{n}") for p in Veins._fields)) for n in range(stored["variants"])],
        Surroundings(*map(volume, Surroundings._fields)) if "hu" in stored else None,
    )
