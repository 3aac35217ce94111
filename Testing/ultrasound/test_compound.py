from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from livervessels.cli.main import main
from livervessels.ultrasound.compound import compound
from livervessels.ultrasound.sector import clipped, find_sector
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.sweep import Clipping, Compounding, Sweep
from livervessels.values.volume import Grid
from support.places import DATA, needs_data
from support.sweeps import ramp, ramp_sweep

FAN = Clipping((), (-30, 30), (40, -10), (15, 68))


def swept_points(sweep, margin=3):
    """Places well inside the block that parallel frames cover."""
    first, last = (
        Grid((1, 60, 80), pose[:, [2, 1, 0, 3]]).centres_lps()[0, margin:-margin, margin:-margin]
        for pose in sweep.poses[[1, -2]]
    )
    return np.linspace(first, last, 41).reshape(-1, 3)


@pytest.mark.parametrize("seed", range(6))
def test_frames_at_any_angle_fill_their_block_with_the_right_values(seed):
    sweep = ramp_sweep(seed, step_mm=0.4 + 0.6 * seed)
    volume, points = compound(sweep), swept_points(sweep, 5)
    assert np.abs(volume.at(points) - ramp(points)).max() < 2.5


def test_fine_pixels_are_averaged_in_place():
    sweep = ramp_sweep()
    halved = np.diag([1 / 3, 1 / 3, 1, 1])
    halved[:2, 3] = -1 / 3
    volume = compound(Sweep(sweep.frames.repeat(3, 1).repeat(3, 2), sweep.poses @ halved))
    points = swept_points(sweep, 5)
    assert abs(np.mean(volume.at(points) - ramp(points))) < 0.1


def test_a_frame_with_invalid_tracking_leaves_no_trace_and_no_hole():
    sweep = ramp_sweep()
    sweep.frames[10], sweep.poses[10] = 9999, np.nan
    points = swept_points(sweep, 5)
    assert np.abs(compound(sweep).at(points) - ramp(points)).max() < 2.5


def test_a_wide_gap_stays_empty():
    sweep = ramp_sweep()
    middle = sweep.poses[15] @ (40, 30, 0, 1)
    sweep.poses[8:23] = np.nan
    volume = compound(sweep)
    assert volume.at(middle[:3]) == volume.array.min()


def test_the_screen_around_the_sector_is_left_out():
    fan = clipped((120, 160), Clipping((), (-30, 30), (80, -20), (30, 136)))
    frames = np.where(fan, np.random.default_rng(0).integers(1, 99, (9, 120, 160)), 20)
    frames[:, 2:14, 2:40] = 255  # A name.
    frames[::2, 20:24, 130:150] = 255  # A clock.
    frames[:, 60:70, 70:90] = 0  # A lumen that stays black.
    found = find_sector(frames)
    assert not (found & ~fan).any()
    assert found[ndimage.binary_erosion(fan, iterations=4)].all()


def test_black_outside_one_frames_sector_does_not_dim_another():
    sweep = ramp_sweep(count=40, step_mm=0.1)
    frames = np.where(clipped((60, 80), FAN), np.float32(100), 0) + np.zeros((40, 1, 1))
    sweep.poses[:, :3, 3] += np.arange(40)[:, None] * sweep.poses[0, :3, 0]
    values = compound(Sweep(frames, sweep.poses)).array
    assert np.isin(values.round(2), (0, 100)).all()
    assert values.any()


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(("mode", "grey"), [("MEAN", 40), ("MAXIMUM", 90), ("LATEST", 20)])
def test_a_stated_mode_decides_where_frames_overlap(linear, mode, grey):
    poses = ramp_sweep().poses[[0, 0, 0, 9]]
    frames = np.zeros((4, 60, 80), np.uint8) + np.uint8([10, 90, 20, 0])[:, None, None]
    whole = Clipping((0, 0, 80, 60))
    volume = compound(Sweep(frames, poses, whole), Compounding((1, 1, 1), linear, mode))
    assert volume.at((poses[0] @ (40, 30, 0, 1))[:3]) == grey
    assert volume.array.dtype == np.uint8


def test_stated_spacing_and_clipping_are_honoured():
    sweep = replace(ramp_sweep(), clipping=replace(FAN, rectangle=(0, 0, 50, 60)))
    volume = compound(sweep, Compounding((0.4, 0.5, 0.6)))
    np.testing.assert_allclose(volume.grid.spacing_mm, (0.6, 0.5, 0.4))
    filled = volume.with_array(volume.array > volume.array.min())
    pixels = np.array([(40, 30, 0, 1), (5, 10, 0, 1), (55, 40, 0, 1), (40, 1, 0, 1)])
    assert filled.at((pixels @ sweep.poses[5].T)[:, :3]).tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("spacing", "cause"), [(0.0005, "too many for memory"), (500, "at most"), (0, "over 0")]
)
def test_an_absurd_spacing_is_refused_before_allocating(spacing, cause):
    with pytest.raises(InputError, match=cause):
        compound(ramp_sweep(), Compounding((spacing,) * 3))


def test_a_frame_tracked_metres_away_is_named():
    sweep = ramp_sweep()
    sweep.poses[3, 0, 3] += 5000
    with pytest.raises(InputError, match="tracking is faulty"):
        compound(sweep)


@needs_data
@pytest.mark.parametrize("settings", ["NN_MEAN", "LN_MAXI"])
def test_reconstruction_agrees_with_plus(tmp_path, settings):
    plus = DATA / "us/plus"
    config = plus / f"Config_VolumeReconstruction_SpinePhantom_{settings}.xml"
    command = ["reconstruct", plus / "SpinePhantomFreehand.igs.mha", "-o", tmp_path / "v.mha"]
    assert main(list(map(str, [*command, "--config", config]))) == 0
    ours = read_volume(tmp_path / "v.mha")
    theirs = read_volume(plus / f"VolumeReconstructorTest{settings.replace('_', '')}volumeRef.mha")
    np.testing.assert_allclose(ours.affine, theirs.affine, atol=1e-3)
    filled = (ours.array > 0) | (theirs.array > 0)
    assert np.corrcoef(ours.array[filled], theirs.array[filled])[0, 1] >= 0.99
