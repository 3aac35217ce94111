"""A liver as fields on a torch device, which a simulated beam can sample anywhere."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from livervessels.methods.resample import lattice, to_tensor, to_units
from livervessels.simulation.liver import DEPTH_LIMIT_MM, Liver, Organs, Surroundings, Veins
from livervessels.values.errors import InputError
from livervessels.values.tree import VesselTree
from livervessels.values.volume import Grid

LEAST_RADIUS_MM = 1.0  # Thinner veins leave a streak but no lumen, and are not to be segmented.
_STEPS_PER_MM = 20
_REACH_MM = 3.0


class Anatomy(NamedTuple):
    """Depths in mm inside each structure, negative outside it, and the density around the liver."""

    liver: Tensor
    cava: Tensor
    portal: Tensor
    sheath: Tensor
    hepatic: Tensor
    twigs: Tensor
    ligament: Tensor
    hu: Tensor
    blood: Tensor
    gallbladder: Tensor


class Body:
    def __init__(
        self, organs: Organs, veins: Veins, surroundings: Surroundings, device: torch.device
    ) -> None:
        self.organs, self.veins, self.device = organs, veins, device
        self._grid = Grid.covering(organs.liver.grid.bounds, 1.0)
        self._around = surroundings.hu.grid
        self._context = torch.stack([to_tensor(part.array) for part in surroundings]).to(device)
        labelled = torch.stack([to_tensor(part.array) for part in organs]).to(device)
        liver, trunk, cava = _at(labelled, lattice(organs.liver.grid, self._grid, device))
        portal, hepatic = veins.portal, veins.hepatic
        fields = [
            liver,
            cava,
            torch.maximum(trunk, self._tubes(portal, wide=True)),
            torch.maximum(trunk + 1.5, self._tubes(portal, wide=True, widening=1.35)),
            self._tubes(hepatic, wide=True),
            torch.maximum(self._tubes(portal, wide=False), self._tubes(hepatic, wide=False)),
            self._tubes(veins.ligament, wide=True),
        ]
        # Bytes, as training keeps several bodies at once.
        depths = torch.stack(fields).clamp_(-DEPTH_LIMIT_MM, DEPTH_LIMIT_MM)
        self._depths = depths.mul_(_STEPS_PER_MM).round_().to(torch.int8)

    def at(self, points: Tensor, to_lps: np.ndarray) -> Anatomy:
        """The anatomy at `points` (..., 3), which the affine `to_lps` places in the patient."""
        depths = _at(self._depths.float(), to_units(points, self._grid, to_lps)) / _STEPS_PER_MM
        return Anatomy(*depths, *_at(self._context, to_units(points, self._around, to_lps)))

    def _tubes(self, tree: VesselTree, wide: bool, widening: float = 1) -> Tensor:
        """The depth inside a tree's wide or thin part, each step of it a cone with round ends."""
        depth = torch.full((int(np.prod(self._grid.shape)),), -_REACH_MM, device=self.device)
        ends = np.flatnonzero((tree.parents >= 0) & ((tree.radii_mm >= LEAST_RADIUS_MM) == wide))
        index = self._grid.to_index(tree.points_lps)
        starts, radii = index[tree.parents[ends]], tree.radii_mm[ends] * widening
        # A side branch flares a little where it joins.
        first_radii = np.minimum(tree.radii_mm[tree.parents[ends]] * widening, 1.25 * radii)
        steps = np.column_stack([starts, index[ends] - starts, first_radii, radii])
        halves = np.ceil(radii + _REACH_MM + np.abs(steps[:, 3:6]).max(axis=1, initial=0) / 2)
        for half in np.unique(halves):
            offsets = torch.cartesian_prod(*[torch.arange(-half, half + 1, device=self.device)] * 3)
            rows = to_tensor(steps[halves == half]).to(self.device)
            for chunk in rows.split(max(4_000_000 // len(offsets), 1)):
                self._draw(depth, chunk[:, None], offsets.float())
        return depth.view(self._grid.shape)

    def _draw(self, depth: Tensor, steps: Tensor, offsets: Tensor) -> None:
        start, along, first, last = steps.split([3, 3, 1, 1], dim=-1)
        voxels = (start + along / 2).round() + offsets
        for axis, count in enumerate(self._grid.shape):
            voxels[..., axis].clamp_(0, count - 1)
        away = voxels - start
        share = (away * along).sum(-1, True) / along.square().sum(-1, True).clamp(min=1e-6)
        share.clamp_(0, 1)
        inside = first.lerp(last, share)[..., 0] - (away - share * along).norm(dim=-1)
        k, j, i = voxels.long().unbind(-1)
        flat = (k * self._grid.shape[1] + j) * self._grid.shape[2] + i
        depth.scatter_reduce_(0, flat.flatten(), inside.flatten(), "amax")


def random_body(liver: Liver, others: list[Liver], device: torch.device, random: Generator) -> Body:
    """`liver` with one of its sets of veins, in its own surroundings or those of another."""
    if not (hosts := [other for other in others if other.surroundings]):
        raise InputError("The simulator needs at least one labelled CT besides label maps.")
    at_home = liver.surroundings and random.random() < 0.7
    host = liver if at_home else hosts[random.integers(len(hosts))]
    veins = liver.veins[random.integers(len(liver.veins))]
    return Body(liver.organs, veins, host.surroundings_for(liver), device)


def _at(channels: Tensor, places: Tensor) -> Tensor:
    """Beyond its grid a field goes on as it ends, so that the cava does not stop."""
    return functional.grid_sample(channels[None], places[None], "bilinear", "border", False)[0]
