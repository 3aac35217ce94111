"""Drawing training patches from ultrasound scans that are simulated as training goes."""

from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from livervessels.methods.resample import rotation
from livervessels.simulation.body import Body, random_body
from livervessels.simulation.liver import Liver
from livervessels.simulation.scan import SEEN_DB, Scan, simulate_scan
from livervessels.training.patches import UNKNOWN, Batch
from livervessels.training.recipes import Recipe
from livervessels.values.volume import Grid

PATCHES_A_SCAN, SCANS_A_BODY = 8, 6


class ScanSampler:
    """Batches that depend only on the seed and the step. Each scan serves several steps."""

    def __init__(
        self, livers: list[Liver], recipe: Recipe, seed: int, device: torch.device
    ) -> None:
        self._livers, self._recipe, self._seed, self._device = livers, recipe, seed, device
        self._pool = 2 * recipe.batch
        self._scan = lru_cache(2 * self._pool)(self._simulate)
        self._body = lru_cache(self._pool // SCANS_A_BODY + 2)(self._build)

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self._seed, 0, step])
        first = step * self._recipe.batch // PATCHES_A_SCAN
        chosen = first + random.choice(self._pool, self._recipe.batch, replace=False)
        patches = [self._patch(*self._scan(int(number)), random) for number in np.sort(chosen)]
        images, targets = map(torch.stack, zip(*patches, strict=True))
        return Batch(self._recipe.spec.normalised(images[:, None]), targets)

    def _build(self, number: int) -> Body:
        random = np.random.default_rng([self._seed, 1, number])
        liver = self._livers[random.integers(len(self._livers))]
        return random_body(liver, self._livers, self._device, random)

    def _simulate(self, number: int) -> tuple[Scan, Tensor]:
        """A scan, and the mean of what it shows."""
        random = np.random.default_rng([self._seed, 2, number])
        voxel_mm = self._recipe.spec.spacing_mm * random.uniform(0.5, 1.7)
        scan = simulate_scan(self._body(number // SCANS_A_BODY), random, voxel_mm=voxel_mm)
        _, frames, lines = scan.probe.pitches_mm(scan.probe.depths_mm(self._device))
        weights = (scan.beams[0] > 1e-3) * (frames * lines)
        return scan, ((scan.beams[0] * weights).sum() + 1e-3) / (weights.sum() + 1e-3)

    def _patch(self, scan: Scan, mean: Tensor, random: Generator) -> tuple[Tensor, Tensor]:
        channels = scan.on(self._place(scan, random))
        if random.random() < 0.25:  # The volume ends here, through whatever lies in the way.
            axis = int(random.integers(1, 4))
            count = int(random.integers(1, channels.shape[axis] // 3))
            channels.narrow(axis, -count * int(random.integers(2)), count).zero_()
        grey, portal, hepatic, liver, twigs, margin = channels
        maps = {"vessel": portal + hepatic, "portal": portal, "hepatic": hepatic, "liver": liver}
        targets = torch.stack([maps[name] for name in self._recipe.spec.structures])
        targets *= margin > 0
        doubtful = ((margin > 0) & (margin < 1.5 * SEEN_DB)) & (targets > 0.1)
        targets.masked_fill_(doubtful | ((twigs > 0.3) & (maps["vessel"] < 0.1)), UNKNOWN)
        image = grey / mean
        if self._recipe.augment:
            image = image ** np.exp(random.normal(0, 0.15)) * np.exp(random.normal(0, 0.2))
        return image, targets

    def _place(self, scan: Scan, random: Generator) -> Grid:
        """Mostly with the beam running down the second axis, as the pipeline turns a volume."""
        recipe = self._recipe
        where = random.uniform((0.25, -0.5, -0.5), (0.7, 0.5, 0.5)) * (scan.probe.depth_mm, 1, 1)
        centre = np.array(scan.probe.point(*torch.tensor(where)).tolist())
        axes = rotation(np.radians(random.uniform(-1, 1, 3) * recipe.turn_degrees))
        axes = axes @ rotation(np.array([0, random.integers(4) * np.pi / 2, 0]))
        if random.random() < recipe.any_pose:
            upside_down = np.diag([1, -1, 1])
            axes = axes @ (
                upside_down if random.random() < 0.3 else rotation(random.normal(0, 2, 3))
            )
        affine = np.eye(4)
        affine[:3, :3] = axes * (recipe.spec.spacing_mm * random.uniform(0.9, 1.1))
        affine[:3, 3] = centre - affine[:3, :3] @ (np.array(recipe.patch) - 1) / 2
        return Grid(recipe.patch, affine)
