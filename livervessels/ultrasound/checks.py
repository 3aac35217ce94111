"""Refusing what is not a calibrated ultrasound volume, before any network sees it."""

import numpy as np

from livervessels.values.errors import InputError
from livervessels.values.volume import Volume, check_geometry

STEP_MM = (0.02, 4.0)
SIDE_MM = (10.0, 450.0)


def check_volume(volume: Volume) -> None:
    check_geometry(volume)
    spacing = volume.grid.spacing_mm
    size = spacing * volume.array.shape
    if not (STEP_MM[0] <= spacing.min() and spacing.max() <= STEP_MM[1]) or not (
        SIDE_MM[0] <= size.min() and size.max() <= SIDE_MM[1]
    ):
        voxel, whole = (" x ".join(f"{n:.4g}" for n in sizes[::-1]) for sizes in (spacing, size))
        raise InputError(
            f"A spacing of {voxel} mm makes the volume {whole} mm, which no probe shows: "
            "the calibration is missing or in other units."
        )
    glimpse = volume.array[tuple(slice(None, None, max(n // 64, 1)) for n in volume.array.shape)]
    values = glimpse[np.isfinite(glimpse)].astype(float)
    if len(np.unique(values)) < 8:
        raise InputError("The volume is blank or a label map, not a B-mode image.")
    air, tissue = (np.mean(np.abs(values - hu) < 100) for hu in (-980, 20))
    if air > 0.02 and tissue > 0.2:
        raise InputError("The volume holds Hounsfield units, so it is a CT and not ultrasound.")
