"""The training cache: one .npz a case, which numpy alone can read."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livervessels.values.atomic import replacing
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume

HU_STEP, HU_ZERO = 4, -125  # Images are stored as bytes: HU = HU_ZERO + HU_STEP * byte.


class Flag(enum.IntFlag):
    """The bits of a label voxel. A structure's name is its flag's, in lower case."""

    VEIN = 1
    LIVER = 2
    CAVA = 4
    AORTA = 8
    HILUM = 16
    UNSURE = 32  # Probably an unlabelled branch, so neither vein nor background.
    CORE = 64  # On the vein's centerline.


@dataclass(frozen=True, eq=False)
class Case:
    """One view of a scan: `whole` is all of it, coarsely; `hilum` is the vein's surroundings."""

    name: str
    image: Volume
    flags: Volume
    labelled: Flag

    @property
    def patient(self) -> str:
        return patient_of(self.name)


def patient_of(case_name: str) -> str:
    """Scans named `anna` and `anna_later` are one patient's, and never part in a split."""
    return case_name.split("_")[0]


def write_case(cache: Path, view: str, case: Case) -> None:
    (cache / view).mkdir(parents=True, exist_ok=True)
    image = np.rint((case.image.array - HU_ZERO) / HU_STEP).clip(0, 255).astype(np.uint8)
    with replacing(cache / view / f"{case.name}.npz") as draft:
        np.savez_compressed(
            draft,
            image=image,
            flags=case.flags.array,
            affine=case.image.affine,
            labelled=int(case.labelled),
        )


def case_files(cache: Path, view: str) -> list[Path]:
    if not (paths := sorted((cache / view).glob("*.npz"))):
        raise InputError(f"{cache} holds no prepared cases: run `livervessels prepare` first.")
    return paths


def read_cases(cache: Path, view: str) -> list[Case]:
    cases = []
    for path in case_files(cache, view):
        with np.load(path) as stored:
            image = Volume(stored["image"].astype(np.int16) * HU_STEP + HU_ZERO, stored["affine"])
            flags = image.with_array(stored["flags"])
            cases.append(Case(path.stem, image, flags, Flag(int(stored["labelled"]))))
    return cases
