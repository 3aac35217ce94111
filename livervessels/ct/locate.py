"""Stage 1: find the liver and its hilum, so that later cost does not grow with the scan."""

from dataclasses import dataclass

import numpy as np

from livervessels.methods.inference import Predictor
from livervessels.methods.masks import dilated, heaviest_component
from livervessels.methods.model import Model
from livervessels.values.errors import InputError
from livervessels.values.volume import Box, Volume

MIN_LIVER_ML = 250.0
MIN_HILUM_ML = 7.0
# Each enhancer's box around the hilum, and the lattice that it snaps to. The costly triplanar one
# leaves out most of the splenic vein.
_SEARCH_MM = {
    "unet": ((-85, -75, -95), (150, 80, 55), 24),
    "triplanar": ((-70, -65, -85), (90, 55, 50), 6),
}


@dataclass(frozen=True, eq=False)
class Location:
    """A coarse liver mask, and the point where the portal vein enters it."""

    liver: Volume
    hilum_lps: np.ndarray

    def nearness(self, volume: Volume) -> np.ndarray:
        """Weights for the voxels of an axial `volume`, which favour what lies at the hilum."""
        centre, spacing = volume.grid.to_index(self.hilum_lps), volume.grid.spacing_mm
        k, j, i = (
            np.exp(-(((np.arange(n, dtype=np.float32) - float(c)) * float(step) / 40) ** 2))
            for n, c, step in zip(volume.array.shape, centre, spacing, strict=True)
        )
        return np.asarray(k[:, None, None] * j[:, None] * i)


def locate(ct: Volume, locator: Model, predictor: Predictor) -> Location:
    """Raises `InputError` when the scan shows no liver, or not its hilum."""
    maps = predictor.predict(locator, predictor.network_input(locator, ct, ct.grid.bounds))
    liver = maps["liver"].with_array(heaviest_component(maps["liver"].array > 0.5))
    if liver.volume_ml() < MIN_LIVER_ML:
        raise InputError("No liver was found in this scan.")
    weights = maps["hilum"].array * dilated(liver.array, 4)
    hilum = liver.with_array(heaviest_component(weights > 0.2, weights))
    if hilum.volume_ml() < MIN_HILUM_ML:
        raise InputError(
            "The liver's hilum was not found: check that the scan shows it, the right way round."
        )
    return Location(liver, np.average(hilum.points_lps(), 0, weights[hilum.array]))


def search_box(ct: Volume, location: Location, architecture: str) -> Box:
    """Where the enhancer looks."""
    low, high, step = _SEARCH_MM[architecture]
    box = Box(location.hilum_lps + low, location.hilum_lps + high).intersection(ct.grid.bounds)
    # On a fixed lattice, a hilum found a millimetre away gives the very same network input.
    return Box(np.floor(box.low / step) * step, np.ceil(box.high / step) * step)
