import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume, write_volume
from livervessels.values.plus_config import read_config
from livervessels.values.plus_files import read_ultrasound
from livervessels.values.sweep import Clipping, Compounding
from livervessels.values.tracking import frames_of, image_poses
from livervessels.values.volume import Volume
from support.sweeps import ramp_sweep, rigid, write_config, write_sequence

POSES = ramp_sweep(count=6).poses
FRAMES = np.random.default_rng(0).integers(0, 255, (6, 20, 30), np.uint8)
CALIBRATION = rigid(1) @ np.diag([0.3, 0.3, 0.3, 1])
SUFFIXES = [".igs.mha", ".IGS.NRRD", ".mha"]


def tracked_by_two_tools():
    reference = np.array([rigid(10 + n) for n in range(6)])
    probe = reference @ POSES @ np.linalg.inv(CALIBRATION)
    return {"ProbeToTracker": probe, "ReferenceToTracker": reference}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("rgb", [False, True])
@pytest.mark.parametrize("orientation", ["MF", "UFA", "mn", "UN"])
def test_every_way_to_store_frames_gives_the_same_sweep(tmp_path, suffix, rgb, orientation):
    stored = FRAMES[
        :, :: -1 if "N" in orientation.upper() else 1, :: -1 if "U" in orientation else 1
    ]
    stored = np.stack([stored] * 3, -1) if rgb else stored
    path = write_sequence(tmp_path / f"肝{suffix}", stored, tracked_by_two_tools(), orientation)
    sweep = read_ultrasound(path, read_config(write_config(tmp_path / "c.xml", CALIBRATION)))
    np.testing.assert_array_equal(sweep.frames, FRAMES)
    np.testing.assert_allclose(sweep.poses, POSES, atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_a_chain_of_transforms_resolves_whichever_way_each_points(seed):
    random, names = np.random.default_rng(seed), ["image", "a", "b", "c", "reference"]
    steps = [np.array([rigid([seed, n, frame]) for frame in range(3)]) for n in range(4)]
    tracked = {("b", "stylus"): np.full((3, 4, 4), np.nan)}
    for n in random.permutation(4):
        pair, flipped = (names[n], names[n + 1]), random.random() < 0.5
        tracked[pair[::-1] if flipped else pair] = np.linalg.inv(steps[n]) if flipped else steps[n]
    np.testing.assert_allclose(
        image_poses(tracked, {}), steps[3] @ steps[2] @ steps[1] @ steps[0], atol=1e-6
    )


def test_names_that_contain_to_are_split_where_plus_splits_them():
    assert frames_of("ToolToTrackerTransform") == ("tool", "tracker")
    assert frames_of("ProbeToTop") == ("probe", "top")
    assert frames_of("Timestamp") is None


def test_only_frames_whose_own_chain_is_invalid_are_lost(tmp_path):
    tracked = tracked_by_two_tools() | {"StylusToTracker": np.zeros((6, 4, 4))}
    tracked["ProbeToTracker"][4] = np.eye(4)
    extra = {
        "Seq_Frame0000_ReferenceToTrackerTransformStatus": "MISSING",
        "Seq_Frame0001_StylusToTrackerTransformStatus": "INVALID",
        "Seq_Frame0002_ImageStatus": "INVALID",
    }
    path = write_sequence(tmp_path / "s.igs.mha", FRAMES, tracked, extra=extra)
    sweep = read_ultrasound(path, read_config(write_config(tmp_path / "c.xml", CALIBRATION)))
    assert sweep.valid.tolist() == [False, True, False, True, False, True]


@pytest.mark.parametrize("suffix", SUFFIXES[:2])
@pytest.mark.parametrize(
    ("frames", "tracked", "cause"),
    [
        (FRAMES, {}, "no tracking"),
        (FRAMES, tracked_by_two_tools(), "calibration is missing"),
        (FRAMES[:1], {"ImageToReference": POSES}, "single frame"),
        (FRAMES, {"ImageToReference": POSES / 1000}, "no probe"),
        (FRAMES, {"ImageToReference": POSES * 1000}, "no probe"),
        (FRAMES, {"ImageToReference": POSES * 0}, "valid tracking"),
        (FRAMES, {"ImageToReference": POSES[[0] * 6]}, "not tracked"),
        (FRAMES[..., None] * np.uint8([1, 0, 0]), {"ImageToReference": POSES}, "Doppler"),
    ],
)
def test_a_sweep_that_cannot_be_used_is_explained(tmp_path, suffix, frames, tracked, cause):
    with pytest.raises(InputError, match=cause):
        read_ultrasound(write_sequence(tmp_path / f"s{suffix}", frames, tracked))


@pytest.mark.parametrize("suffix", SUFFIXES[:2])
def test_a_truncated_sweep_is_not_read(tmp_path, suffix):
    path = write_sequence(tmp_path / f"s{suffix}", FRAMES, {"ImageToReference": POSES})
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="damaged"):
        read_ultrasound(path)


@pytest.mark.parametrize("name", ["v.nrrd", "v.mha", "v.nii.gz", "packed.nii"])
def test_a_grey_volume_stored_as_rgb_is_grey_for_ultrasound_only(tmp_path, name):
    rgb = np.stack([FRAMES] * 3, -1)
    if name == "packed.nii":
        packed = rgb.view([(letter, "u1") for letter in "RGB"])[..., 0]
        nibabel.Nifti1Image(packed.T, np.eye(4)).to_filename(tmp_path / name)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(rgb), tmp_path / name)
    np.testing.assert_array_equal(read_ultrasound(tmp_path / name).array, FRAMES)
    with pytest.raises(InputError, match="colour"):
        read_volume(tmp_path / name)


@pytest.mark.parametrize("name", ["v.NRRD", "v.mha", "v.nii.gz"])
def test_a_written_volume_reads_back(tmp_path, name):
    write_volume(Volume(FRAMES, CALIBRATION), tmp_path / name)
    again = read_ultrasound(tmp_path / name)
    np.testing.assert_array_equal(again.array, FRAMES)
    np.testing.assert_allclose(again.affine, CALIBRATION, atol=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_configuration_is_read_in_any_letter_case_and_encoding(tmp_path, encoding):
    settings = (
        'outputspacing="0.4 0.5\n0.6" Interpolation="linear" Calculation="MAXIMUM" FillHoles="on" '
        'ClipRectangleOrigin="1 2" ClipRectangleSize="3 4" FanAngles="30 -30" FanOriginPixel="5 6" '
        'FanRadiusStopPixel="70" SkipInterval="2" PixelRejectionThreshold="3"'
    )
    filler = '<HoleFilling><HoleFillingElement Type="GAUSSIAN" Size="5"/></HoleFilling>'
    path = write_config(tmp_path / "c.xml", None, settings, filler)
    path.write_text(path.read_text(), encoding)
    config = read_config(path)
    assert config.compounding == Compounding((0.4, 0.5, 0.6), True, "MAXIMUM", 5, 1, 3, 2)
    assert config.clipping == Clipping((1, 2, 3, 4), (30, -30), (5, 6), (0, 70))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('OutputSpacing="0,5 0,5 0,5"', "OutputSpacing must be 3 numbers"),
        ('OutputSpacing="1 1"', "OutputSpacing must be 3 numbers"),
        ('OutputSpacing="1 1 1" CompoundingMode="IMPORTANCE_MASK"', "MEAN or MAXIMUM"),
        ("<", "not valid XML"),
    ],
)
def test_a_bad_configuration_is_explained(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        read_config(write_config(tmp_path / "c.xml", None, settings))
