"""Random changes that make a few CT scans stand for many. Images are in HU, indexed (z, y, x)."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from livervessels.methods.resample import rotation, to_tensor
from livervessels.values.volume import Grid

Shape = tuple[int, ...]
UNENHANCED_HU = 40


def pose(random: Generator) -> np.ndarray:
    """A rotation with scaling. Never a mirror: left and right tell the veins apart."""
    turn = rotation(np.radians(random.normal(0, [8, 9, 12])))
    return np.asarray(turn * np.exp(random.uniform(-0.16, 0.2) + random.uniform(-0.1, 0.1, 3)))


def warp(shape: Shape, source: Grid, spacing_mm: float, random: Generator) -> Tensor:
    """A smooth displacement of a few voxels, in the units of `resample.lattice`."""
    unit = to_tensor((2 / (source.spacing_mm * source.shape))[::-1])
    return _field(shape, 5, random, 3).movedim(0, -1) * (unit * random.uniform(0, 2.2) * spacing_mm)


def appearance(
    image: Tensor, liver: Tensor, vein: Tensor | None, spacing_mm: float, random: Generator
) -> Tensor:
    """Another contrast dose, liver, scanner and slice thickness, and sometimes tumour or metal."""
    if random.random() < 0.6:
        # Iodine scales what lies above plain soft tissue; smoothing spares the noise.
        iodine = (_blurred(image) - UNENHANCED_HU).clamp(0, 200)
        weak = random.random() < 0.2
        image = image + iodine * (
            random.uniform(-0.9, -0.4) if weak else random.uniform(-0.55, 1.2)
        )
    if random.random() < 0.4:
        image = image + _blurred(liver) * random.uniform(-55, 40)
    if random.random() < 0.12:  # A fatty liver stays dark, however bright all else is.
        tissue = _blurred(liver if vein is None else liver * (1 - vein))
        mean = (image * tissue).sum() / (tissue.sum() + 1)
        image = image + tissue * (random.uniform(0, 50) - mean)
    if vein is not None and random.random() < 0.08:
        image = _with_thrombus(image, vein, random)
    if random.random() < 0.25:
        image = _with_tumours(image, liver if vein is None else liver * (1 - vein), random)
    if vein is not None and random.random() < 0.2:
        places = random.uniform(0, 1, (random.integers(1, 4), 3)) * image.shape * spacing_mm
        image = with_fiducials(image, places, spacing_mm, random)
    if vein is not None and random.random() < 0.12:
        image = with_stent(image, vein, spacing_mm, random, lining=random.random() < 0.5)
    image = (image - 60) * random.uniform(0.85, 1.15) + 60 + random.normal(0, 10)
    if random.random() < 0.5:
        noise = to_tensor(random.standard_normal(tuple(image.shape), np.float32))
        image = image + noise * random.uniform(0, 36 / max(spacing_mm, 1.2))
    if vein is not None and random.random() < 0.1:  # Arms down: streaks from side to side.
        streaks = to_tensor(random.standard_normal((1, 1, len(image) // 3, image.shape[1], 3)))
        streaks = functional.interpolate(streaks, tuple(image.shape), mode="trilinear")[0, 0]
        image = image + streaks * random.uniform(5, 30)
    if vein is not None and random.random() < 0.15:
        image = _in_thick_slices(image, random.uniform(3.5, 6) / spacing_mm)
    if spacing_mm < 2 and random.random() < 0.15:
        image = _blurred(image, (0,) if random.random() < 0.6 else (0, 1, 2))
    return image


def end_scan(image: Tensor, targets: Tensor, air_hu: float, random: Generator) -> None:
    """Sometimes let the scan stop inside the patch, in place."""
    if random.random() < 0.1:
        count = int(random.integers(1, len(image) // 2))
        beyond = slice(count) if random.random() < 0.5 else slice(-count, None)
        image[beyond], targets[:, beyond] = air_hu, 0


def no_anatomy(real: Tensor, random: Generator) -> Tensor:
    """A body's outline or a blob, as of a phantom or a brain, with no organs in it."""
    shape = tuple(real.shape)
    if random.random() < 0.6:
        depth = _blurred((real > random.uniform(-120, -60)).float()) - 0.5
    else:
        depth = _field(shape, int(random.integers(3, 7)), random)[0] - random.uniform(-1.5, 0.3)
    texture = _field(shape, int(random.integers(4, 32)), random)[0] * 80 * random.random() ** 3
    image = (depth * 3 + 0.5).clamp(0, 1) * (texture + random.uniform(115, 275)) - 125
    if random.random() < 0.3:
        image[depth.abs() < 0.1] = 275
    return image + to_tensor(random.normal(0, 60 * random.random() ** 4, shape))


def _field(shape: Shape, knots: int, random: Generator, channels: int = 1) -> Tensor:
    coarse = to_tensor(random.standard_normal((1, channels, knots, knots, knots)))
    return functional.interpolate(coarse, shape, mode="trilinear", align_corners=True)[0]


def _blurred(image: Tensor, axes: Shape = (0, 1, 2)) -> Tensor:
    for axis in axes:
        n = image.shape[axis]
        padded = torch.cat([image.narrow(axis, 0, 1), image, image.narrow(axis, n - 1, 1)], axis)
        image = (padded.narrow(axis, 0, n) + padded.narrow(axis, 2, n)).add_(image, alpha=2) / 4
    return image


def _with_tumours(image: Tensor, liver: Tensor, random: Generator) -> Tensor:
    shape = tuple(image.shape)
    blobs = _field(shape, int(random.integers(4, 9)), random)[0] - random.uniform(0.2, 1.0)
    texture = _field(shape, int(random.integers(10, 30)), random)[0] * random.uniform(0, 35)
    return image + (blobs * 8).clamp(0, 1) * _blurred(liver) * (texture + random.uniform(-70, 35))


def _with_thrombus(image: Tensor, vein: Tensor, random: Generator) -> Tensor:
    """Clot in stretches of the vein, which still count as vein."""
    clot = _field(tuple(image.shape), int(random.integers(4, 8)), random)[0] - random.uniform(
        0.2, 0.9
    )
    share = (clot * 6).clamp(0, 1) * vein
    return image + share * (random.uniform(30, 80) - _blurred(image))


def _in_thick_slices(image: Tensor, voxels_a_slice: float) -> Tensor:
    count = round(len(image) / voxels_a_slice)
    slices = functional.adaptive_avg_pool3d(image[None, None], (count, None, None))
    return functional.interpolate(slices, tuple(image.shape), mode="trilinear")[0, 0]


def with_fiducials(
    image: Tensor, places_mm: np.ndarray, spacing_mm: float, random: Generator
) -> Tensor:
    """A fiducial at each place, with streaks across its own few slices."""
    z, y, x = (torch.arange(n) * spacing_mm for n in image.shape)
    for cz, cy, cx in places_mm:
        dz, dy, dx = (z - cz)[:, None, None], (y - cy)[:, None], x - cx
        reach, angle = torch.hypot(dy, dx), torch.atan2(dy, dx)
        rays = torch.stack(
            [
                torch.sin(2 * int(n) * angle + random.uniform(0, 7))
                for n in random.integers(1, 12, 4)
            ]
        ).sum(0)
        streaks = rays * random.uniform(150, 900) / (reach + 3)
        image = image + streaks * torch.exp(-((dz / random.uniform(2, 5)) ** 2))
        image = image + 2000 * torch.exp(-(dz**2 / 8 + reach**2 / 3))
    return image


def with_stent(
    image: Tensor, vein: Tensor, spacing_mm: float, random: Generator, lining: bool
) -> Tensor:
    """A bright mesh that lines a stretch of the vein, or a tube beside it, as in the bile duct."""
    inside = (vein > 0.5).nonzero()
    if not len(inside):
        return image
    axes = torch.meshgrid([torch.arange(n) for n in image.shape], indexing="ij")
    offsets = (torch.stack(axes, -1) - inside[random.integers(len(inside))]) * spacing_mm
    if lining:
        wall = (4 * vein * (1 - vein)) ** 2 * (offsets.norm(dim=-1) < random.uniform(15, 35))
    else:
        along, aside = functional.normalize(to_tensor(random.normal(size=(2, 3))), dim=1)
        offsets = offsets - 13 * functional.normalize(torch.linalg.cross(along, aside), dim=0)
        radial = (offsets - (offsets @ along)[..., None] * along).norm(dim=-1)
        wall = torch.exp(-((radial - random.uniform(1, 4.5)) ** 2)) * (1 - vein)
    return image + wall * random.uniform(150, 800)
