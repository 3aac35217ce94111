"""The same anatomy, stored in the ways that scanners and converters store it."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from livervessels.ct import pipeline
from livervessels.ct.pipeline import segment_portal
from livervessels.methods.inference import Predictor
from livervessels.methods.metrics import dice
from livervessels.methods.resample import resample
from livervessels.methods.sampling import values_at
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.nifti import write_nifti
from livervessels.values.volume import Grid, Volume
from support.shapes import stored_as, write_dicom


def agreement(found, wanted, grid):
    """Dice in patient space."""
    points = grid.cropped(grid.window(wanted.grid.bounds.grown(30))).centres_lps()
    return dice(
        values_at(found.with_array(found.array.view("u1")), points, 0) >= 0.5, wanted.at(points)
    )


def test_all_48_orders_give_the_networks_the_same_input(phantom, monkeypatch):
    """Whole runs of a few orders are in test_pipeline."""
    seen = []

    def record(self, model, image):
        seen.append(image)
        raise InputError

    monkeypatch.setattr(Predictor, "predict", record)
    for order, flips in itertools.product(itertools.permutations(range(3)), np.ndindex(2, 2, 2)):
        with pytest.raises(InputError):
            pipeline.segment_portal(stored_as(phantom.ct, order, np.flatnonzero(flips)))
    assert len(seen) == 48
    for image in seen:
        np.testing.assert_allclose(image.array, seen[0].array, atol=0.05)


@pytest.mark.parametrize("padding", [-3024, 0, 32767, np.nan])
def test_the_padding_outside_the_scan_circle_does_not_matter(phantom, phantom_result, padding):
    j, i = np.meshgrid(*(np.linspace(-1, 1, n) for n in phantom.ct.array.shape[1:]), indexing="ij")
    result = segment_portal(
        phantom.ct.with_array(np.where(np.hypot(j, i) > 1, padding, phantom.ct.array))
    )
    assert agreement(result.vein, phantom_result.vein, phantom.ct.grid) > 0.97


@pytest.mark.parametrize("kind", ["oblique and skewed", "tilted", "uneven"])
def test_an_awkward_grid_gives_a_right_result_on_that_grid(phantom, phantom_result, tmp_path, kind):
    grid, change = phantom.ct.grid, np.eye(4)
    if kind == "tilted":
        change[1, 2] = np.tan(np.radians(15))
    elif kind != "uneven":
        noise = np.random.default_rng(0).normal(0, 1e-4, (3, 3))
        change[:3, :3] = Rotation.from_rotvec([0.2, 0.2, 0.2]).as_matrix() + noise
    ct = resample(phantom.ct, Grid(grid.shape, change @ grid.affine), -1000)
    if kind == "oblique and skewed":
        write_nifti(ct, source := tmp_path / "ct.nii")
    else:
        for k, path in enumerate(write_dicom(ct, source := tmp_path / "ct")):
            if kind == "uneven" and k % 2 and not 30 < k < 50:
                path.unlink()
    read = read_volume(source)
    result = segment_portal(read)
    assert read.grid.holds(result.vein.grid)
    assert agreement(result.vein, phantom_result.vein, grid) > 0.88
    marks = (each.report["landmarks_lps_mm"]["bifurcation"] for each in (result, phantom_result))
    assert np.linalg.norm(np.subtract(*marks)) < 4


def test_a_few_voxels_with_no_number_change_little(phantom, phantom_result):
    array = phantom.ct.array.astype(np.float32)
    array[np.random.default_rng(0).random(array.shape) < 1e-4] = np.nan
    result = segment_portal(Volume(array, phantom.ct.affine))
    assert agreement(result.vein, phantom_result.vein, phantom.ct.grid) > 0.97
