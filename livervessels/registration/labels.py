"""Which masks of a segmentation are veins, and of which kind."""

import re
from pathlib import Path

import numpy as np

from livervessels.ultrasound.result import HEPATIC, PORTAL
from livervessels.values.cropping import tight
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume, check_geometry

EITHER = PORTAL | HEPATIC
Veins = list[tuple[int, Volume]]  # Masks, each with its kind.
_NAMES = {
    PORTAL: r"port(al|ae?\b)|\bpv\b",
    HEPATIC: r"hepatic v(ein|en)|ven.*hepat|cava|\b(ivc|hv)\b",
    EITHER: r"vessel|vein",
}


def kind_named(name: str) -> int | None:
    words = name.lower().replace("_", " ")
    found = [kind for kind, pattern in _NAMES.items() if re.search(pattern, words)]
    if "arter" in words or not found:
        return None
    return EITHER if {PORTAL, HEPATIC} <= set(found) else found[0]


def kinds_of(names: list[str]) -> list[int | None]:
    """Each segment's kind, or None for what is no vein. A lone segment needs no telling name."""
    kinds = [kind_named(name) for name in names]
    if any(kinds):
        return kinds
    if len(names) == 1:
        return [EITHER]
    raise InputError("No segment is named as a portal vein, a hepatic vein, the cava or vessels.")


def read_veins(path: Path) -> Veins:
    """A .seg.nrrd by its segments' names, or a label map."""
    from livervessels.values.image_files import is_segmentation, read_volume
    from livervessels.values.slicer_files import read_segmentation

    if is_segmentation(path):
        masks = read_segmentation(path)
        kinds = kinds_of([name for _, name in masks])
        return [(kind, mask) for kind, mask in zip(kinds, masks.values(), strict=True) if kind]
    labels = read_volume(path)
    check_geometry(labels)
    veins = veins_of(labels)
    if sum(np.count_nonzero(mask.array) for _, mask in veins) != np.count_nonzero(labels.array):
        raise InputError(f"{path.name} must hold only 1 (portal), 2 (hepatic) and 3 (either kind).")
    return veins


def veins_of(labels: Volume) -> Veins:
    labels = tight(labels)
    return [(kind, labels.with_array(labels.array == kind)) for kind in (PORTAL, HEPATIC, EITHER)]
