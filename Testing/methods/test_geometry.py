import numpy as np
import pytest
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from livervessels.methods.masks import dilated, grown
from livervessels.methods.median import median_filter
from livervessels.methods.metrics import dice, surface_distance_mm
from livervessels.methods.outline import mask_on_grid
from livervessels.methods.resample import resample
from livervessels.values.cropping import tight
from livervessels.values.volume import Box, Grid, Volume
from support.sweeps import rigid


def skewed_grid(random, shape, steps):
    affine = np.eye(4)
    axes = Rotation.from_rotvec(random.normal(size=3)).as_matrix() + random.normal(0, 0.1, (3, 3))
    affine[:3, :3] = axes * random.uniform(*steps, 3) * random.choice([-1, 1], 3)
    affine[:3, 3] = -affine[:3, :3] @ np.array(shape) / 2
    return Grid(shape, affine)


def all_points(grid):
    return grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1))


@pytest.mark.parametrize("seed", range(12))
def test_resampling_reproduces_a_ramp_between_any_grids(seed):
    random = np.random.default_rng(seed)
    source, target = (
        skewed_grid(random, (61, 70, 65), (0.6, 1.5)),
        skewed_grid(random, (4, 5, 4), (1, 3)),
    )
    slope = random.normal(size=3)
    found = resample(Volume(all_points(source) @ slope, source.affine), target)
    np.testing.assert_allclose(found.array, all_points(target) @ slope, atol=1e-3)


def test_resampling_clips_and_fills():
    volume = Volume(np.full((4, 4, 4), 3000.0), np.eye(4))
    volume.array[0, 0, 0] = np.nan
    found = resample(volume, Grid.covering(volume.grid.bounds.grown(2), 1), -7, (-100, 200)).array
    assert (found[0, 0, 0], found[2, 2, 2], found[4, 4, 4]) == (-7, -100, 200)
    assert (
        resample(volume, Grid.covering(Box(np.full(3, 50), np.full(3, 52)), 1), -7).array == -7
    ).all()


@pytest.mark.parametrize("seed", range(6))
def test_growing_is_exact_on_skewed_anisotropic_grids(seed):
    random = np.random.default_rng(seed)
    grid = skewed_grid(random, (20, 24, 22), (0.7, 4))
    mask = Volume(np.zeros(grid.shape, bool), grid.affine)
    mask.array[tuple(random.integers(0, 12, (3, 4)))] = True
    wanted = KDTree(mask.points_lps()).query(all_points(grid))[0] <= 9
    np.testing.assert_array_equal(grown(tight(mask), 9, grid).padded_to(grid).array, wanted)


def test_metrics_on_two_slabs():
    first, second = np.zeros((2, 8, 5, 5), bool)
    first[1], second[3] = True, True
    affine = np.diag([2.5, 1, 1, 1])
    assert surface_distance_mm(Volume(first, affine), Volume(second, affine)) == 5
    assert surface_distance_mm(Volume(first, affine), Volume(first & second, affine)) == np.inf
    assert (dice(first, second), dice(first, first | second)) == (0, pytest.approx(2 / 3))


@pytest.mark.parametrize("seed", range(6))
def test_a_mask_on_a_fine_grid_is_its_plain_interpolation(seed):
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=(24, 24, 24)), 2) * 4 + 0.5
    field = np.pad(field.clip(0, 1), 1).astype(np.float32)
    coarse = Volume(field, rigid(seed, 0))
    fine = Grid.covering(coarse.grid.bounds, random.uniform(0.25, 0.7, 3))
    found = mask_on_grid(coarse.with_array(field > 0.5), fine, field).array
    assert dice(found, resample(coarse, fine).array > 0.5) > 0.998


@pytest.mark.parametrize("seed", range(9))
def test_the_median_filter_and_dilation_agree_with_scipy(seed):
    values = np.random.default_rng(seed).integers(0, 50, (9, 6, 7)).astype(np.float32)
    filtered = median_filter(torch.from_numpy(values)[None, None])[0, 0]
    np.testing.assert_array_equal(filtered, ndimage.median_filter(values, 3, mode="nearest"))
    specks = np.random.default_rng(seed).random((40, 30, 5)) < 0.001
    specks[0, -1, 0] = True
    for mask in (values == 0, specks):
        np.testing.assert_array_equal(
            dilated(mask, seed), ndimage.maximum_filter(mask, 2 * seed + 1)
        )
