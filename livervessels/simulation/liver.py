"""A liver with its veins and surroundings, as the ultrasound simulator stores it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from livervessels.values.tree import VesselTree
from livervessels.values.volume import Box, Volume

DEPTH_LIMIT_MM = 6.0


class Veins(NamedTuple):
    """One of the many ways in which a liver's trunks may go on."""

    portal: VesselTree
    hepatic: VesselTree
    ligament: VesselTree  # The round ligament, which is fibrous and casts a shadow.


class Organs(NamedTuple):
    """The depth of each voxel inside a labelled shape, in mm, up to `DEPTH_LIMIT_MM` each way."""

    liver: Volume
    portal: Volume
    cava: Volume


class Surroundings(NamedTuple):
    """What lies around the liver: its density, and depths as in `Organs`."""

    hu: Volume
    blood: Volume  # The heart and the aorta.
    gallbladder: Volume


@dataclass(frozen=True, eq=False)
class Liver:
    """A label map with no CT has no surroundings, and borrows another patient's."""

    patient: str
    organs: Organs
    veins: list[Veins]
    surroundings: Surroundings | None

    @cached_property
    def bounds(self) -> Box:
        return Box.around(self.organs.liver.with_array(self.organs.liver.array > 0).points_lps())

    def surroundings_for(self, guest: "Liver") -> Surroundings:
        """These surroundings, stretched to fit around another liver."""
        assert self.surroundings
        here, there = self.bounds, guest.bounds
        scale = (there.high - there.low) / (here.high - here.low)
        fit = np.diag([*scale, 1])
        fit[:3, 3] = there.low - scale * here.low
        return Surroundings(*(Volume(part.array, fit @ part.affine) for part in self.surroundings))
