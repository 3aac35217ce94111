"""Drawing training patches from cached cases."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from livervessels.methods.resample import lattice, sample, to_tensor
from livervessels.training import augment
from livervessels.training.cache import Case, Flag
from livervessels.training.recipes import Recipe
from livervessels.values.volume import Grid

UNKNOWN, CORE = -1, 2  # Targets that do not count, and that must not be missed.


class Batch(NamedTuple):
    """Images (patch, 1, k, j, i) and targets (patch, structure, k, j, i), mostly from 0 to 1."""

    images: Tensor
    targets: Tensor


class PatchSampler(Dataset[Batch]):
    """Batches that depend only on the seed and the step, so that a resumed run is the same run."""

    def __init__(self, cases: list[Case], recipe: Recipe, seed: int) -> None:
        self._cases, self._recipe, self._seed = cases, recipe, seed
        self._flags = [Flag[name.upper()] for name in recipe.spec.structures]
        self._anchors = [self._anchors_of(case) for case in cases]

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self._seed, step])
        images, targets = zip(
            *(self._patch(random) for _ in range(self._recipe.batch)), strict=True
        )
        return Batch(
            self._recipe.spec.normalised(torch.stack(images)[:, None]), torch.stack(targets)
        )

    def _anchors_of(self, case: Case) -> np.ndarray:
        flag = next(flag for flag in self._flags if flag & case.labelled)
        points = case.flags.with_array(case.flags.array & int(flag)).points_lps()
        # Planning needs the half nearer the liver, so it is drawn twice as often as the rest.
        return np.concatenate([points, points[points[:, 0] < np.median(points[:, 0])]])

    def _patch(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        image, targets = self._real_patch(random)
        if random.random() >= self._recipe.decoys:
            return image, targets
        targets.zero_()
        if random.random() < 0.5:
            return augment.no_anatomy(image, random), targets
        # A header that mirrors the patient: the organs are there, but no result should be.
        targets[1:] = UNKNOWN
        return image.flip([[0], [1], [2], [1, 2]][random.integers(4)]), targets

    def _real_patch(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        recipe = self._recipe
        chosen = random.integers(len(self._cases))
        case, grid = self._cases[chosen], self._place(int(chosen), random)
        box = grid.bounds.grown(8 * recipe.spec.spacing_mm)
        part, flags = case.image.cropped(box), case.flags.cropped(box).array
        places = lattice(part.grid, grid)
        if recipe.augment:
            places += augment.warp(recipe.patch, part.grid, recipe.spec.spacing_mm, random)
        air = recipe.spec.window[0]
        # The first structure is interpolated, which teaches where its edge is within a voxel.
        pair = torch.stack(
            [to_tensor(part.array) - air, to_tensor(flags & int(self._flags[0]) > 0)]
        )
        image, first = sample(pair, places)
        bits = sample(to_tensor(flags)[None], places, mode="nearest")[0].to(torch.uint8)
        targets = torch.stack([first, *((bits & flag > 0).float() for flag in self._flags[1:])])
        image += air
        if recipe.augment:
            liver = (bits & Flag.LIVER > 0).float()
            vein = first if self._flags[0] == Flag.VEIN else None
            image = augment.appearance(image, liver, vein, recipe.spec.spacing_mm, random)
            augment.end_scan(image, targets, air, random)
        targets[0].masked_fill_((bits & Flag.CORE > 0) & (targets[0] > 0.8), CORE)
        targets[0].masked_fill_(bits & Flag.UNSURE > 0, UNKNOWN)
        targets[torch.tensor([not flag & case.labelled for flag in self._flags])] = UNKNOWN
        return image, targets

    def _place(self, chosen: int, random: np.random.Generator) -> Grid:
        recipe, scan = self._recipe, self._cases[chosen].image.grid
        if random.random() < recipe.centred:
            centre = random.choice(self._anchors[chosen])
            centre = centre + random.uniform(-1, 1, 3) * recipe.jitter_mm
            index = np.clip(scan.to_index(centre), 0, np.array(scan.shape) - 1)
        else:
            index = random.uniform(0.08, 0.92, 3) * (np.array(scan.shape) - 1)
        axes = np.eye(3)[:, ::-1] * recipe.spec.spacing_mm
        affine = np.eye(4)
        affine[:3, :3] = augment.pose(random) @ axes if recipe.augment else axes
        affine[:3, 3] = scan.to_lps(index) - affine[:3, :3] @ (np.array(recipe.patch) - 1) / 2
        return Grid(recipe.patch, affine)
