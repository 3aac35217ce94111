"""Drawing training patches from ultrasound scans, recorded or simulated as training goes."""

from functools import lru_cache
from typing import NamedTuple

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
from livervessels.training.recordings import Recording
from livervessels.values.volume import Grid

POOL, SCANS_A_BODY = 16, 20


class _Source(NamedTuple):
    scan: Scan
    mean: Tensor  # Of what it shows.


class ScanSampler:
    """Batches that depend only on the seed and the step. Each scan serves several steps."""

    def __init__(
        self, livers: list[Liver], recipe: Recipe, seed: int, device: torch.device
    ) -> None:
        self._livers, self._recipe, self._seed, self._device = livers, recipe, seed, device
        self._scans: dict[int, _Source] = {}
        self._body = lru_cache(POOL // SCANS_A_BODY + 1)(self._build)

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self._seed, 0, step])
        first = step * self._recipe.batch // self._recipe.patches_a_scan
        chosen = (first + np.resize(random.permutation(POOL), self._recipe.batch)).tolist()
        self._scans = {number: scan for number, scan in self._scans.items() if number >= first}
        self._scans |= {number: self._simulate(number) for number in set(chosen) - set(self._scans)}
        patches = [self._patch(self._scans[number], random) for number in chosen]
        return _batch(patches, self._recipe)

    def _build(self, number: int) -> Body:
        random = np.random.default_rng([self._seed, 1, number])
        liver = self._livers[random.integers(len(self._livers))]
        return random_body(liver, self._livers, self._device, random)

    def _simulate(self, number: int) -> _Source:
        random = np.random.default_rng([self._seed, 2, number])
        voxel_mm = self._recipe.spec.spacing_mm * random.uniform(0.5, 2)
        body = self._body(number // SCANS_A_BODY)
        scan = simulate_scan(body, random, share=self._recipe.scan_share, voxel_mm=voxel_mm)
        grey = scan.beams[0]
        _, frames, lines = scan.probe.pitches_mm(scan.probe.depths_mm(self._device))
        weights = (grey > 1e-3) * (frames * lines)
        return _Source(scan, ((grey * weights).sum() + 1e-3) / (weights.sum() + 1e-3))

    def _patch(self, source: _Source, random: Generator) -> tuple[Tensor, Tensor]:
        probe = source.scan.probe
        where = random.uniform((0.15, -0.5, -0.5), (0.8, 0.5, 0.5)) * (probe.depth_mm, 1, 1)
        grid = _place(np.array(probe.point(*torch.tensor(where)).tolist()), self._recipe, random)
        return _patch(source.scan.on(grid), source.mean, self._recipe, random)


class RecordingSampler:
    """Batches that depend only on the seed and the step."""

    def __init__(self, recordings: list[Recording], recipe: Recipe, seed: int) -> None:
        self._recordings, self._recipe, self._seed = recordings, recipe, seed

    def __getitem__(self, step: int) -> Batch:
        random, recipe, patches = np.random.default_rng([self._seed, step]), self._recipe, []
        for number in random.integers(len(self._recordings), size=recipe.batch):
            recording = self._recordings[number]
            channels = recording.on(_place(recording.centre(random), recipe, random))
            patches.append(
                _patch(channels.flip(1) if random.random() < 0.5 else channels, 1, recipe, random)
            )
            if not recording.has_liver:
                patches[-1][1][recipe.spec.structures.index("liver")] = UNKNOWN
        return _batch(patches, recipe)


def _batch(patches: list[tuple[Tensor, Tensor]], recipe: Recipe) -> Batch:
    images, targets = map(torch.stack, zip(*patches, strict=True))
    return Batch(recipe.spec.normalised(images[:, None]), targets)


def _patch(
    channels: Tensor, mean: Tensor | float, recipe: Recipe, random: Generator
) -> tuple[Tensor, Tensor]:
    if random.random() < 0.12:  # The volume ends here, through whatever lies in the way.
        axis = int(random.integers(1, 4))
        count = int(random.integers(1, channels.shape[axis] // 3))
        channels.narrow(axis, -count * int(random.integers(2)), count).zero_()
    grey, portal, hepatic, liver, twigs, margin = channels
    maps = {"vessel": portal + hepatic, "portal": portal, "hepatic": hepatic, "liver": liver}
    targets = torch.stack([maps[name] for name in recipe.spec.structures])
    targets *= margin > 0
    doubtful = ((margin > 0) & (margin < 1.5 * SEEN_DB)) & (targets > 0.1)
    targets.masked_fill_(doubtful | ((twigs > 0.3) & (maps["vessel"] < 0.1)), UNKNOWN)
    image = grey / mean
    if recipe.augment:
        image = _roughened(image, random) if random.random() < 0.6 else image
        image = image ** np.exp(random.normal(0.05, 0.18)) * np.exp(random.normal(0.1, 0.22))
    return image, targets


def _place(centre: np.ndarray, recipe: Recipe, random: Generator) -> Grid:
    """Mostly with the beam running down the second axis, as the pipeline turns a volume."""
    axes = rotation(np.radians(random.uniform(-1, 1, 3) * recipe.turn_degrees))
    quarters = random.integers(4)
    axes = axes @ rotation(np.array([0, quarters * np.pi / 2, 0]))
    if random.random() < recipe.any_pose:
        upside_down = np.diag([1, -1, 1])
        axes = axes @ (upside_down if random.random() < 0.3 else rotation(random.normal(0, 2, 3)))
    affine = np.eye(4)
    affine[:3, :3] = axes * (recipe.spec.spacing_mm * random.uniform(0.9, 1.1))
    affine[:3, 3] = centre - affine[:3, :3] @ (np.array(recipe.patch) - 1) / 2
    return Grid(recipe.patch, affine)


def _roughened(image: Tensor, random: Generator) -> Tensor:
    """Each voxel a little out of place and off in grey, as compounding leaves it."""
    source = torch.Generator(image.device).manual_seed(int(random.integers(2**63)))
    noise = torch.randn((4, *image.shape), generator=source, device=image.device)
    shifts = torch.stack(torch.gradient(image)).mul_(noise[:3]).sum(0) * random.uniform(0, 0.35)
    grain = noise[3] * image.sqrt() * random.uniform(0, 0.06)
    return (image + shifts + grain).clamp_(min=0)
