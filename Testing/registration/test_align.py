import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from livervessels.registration.labels import EITHER, kind_named, veins_of
from livervessels.registration.matching import moved
from livervessels.registration.overlay import PIXELS, overlay
from livervessels.registration.pipeline import align
from livervessels.registration.result import Alignment
from livervessels.simulation.vessels import hepatic_veins, portal_tree, vessel
from livervessels.values.errors import InputError
from livervessels.values.nifti import write_nifti
from livervessels.values.volume import Box, Volume
from support.shapes import tubes
from support.shell import run


@pytest.fixture(scope="module")
def preoperative():
    everything, portal = tubes(portal_tree() + hepatic_veins()), tubes(portal_tree())
    labels = np.where(portal.at(everything.grid.centres_lps()), 1, 2) * everything.array
    return everything.with_array(labels.astype(np.uint8))


def glimpse(labels, seed):
    """Part of the tree, with a gap and a false vessel, in any pose. Also the pose."""
    part = labels.cropped(Box(np.array([-60, -50, -15]), np.array([30, 30, 60])))
    array = part.array.copy()
    array[:, :, 38:42], array[5:9, 5:9, 10:50] = 0, 2
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.random(random_state=seed).as_matrix(), (300, -20, 50)
    return Volume(array, pose @ part.affine), pose


@pytest.mark.parametrize(("seed", "merged"), [(0, False), (1, True)])
def test_the_command_finds_the_pose_from_any_start(preoperative, tmp_path, seed, merged):
    seen, pose = glimpse(preoperative, seed)
    write_nifti(seen, tmp_path / "us.nii.gz")
    known = (
        preoperative.with_array((preoperative.array > 0) * np.uint8(EITHER))
        if merged
        else preoperative
    )
    write_nifti(known, tmp_path / "ct.nii.gz")
    command = "register", tmp_path / "us.nii.gz", tmp_path / "ct.nii.gz", "-o", tmp_path / "a.tfm"
    assert run(*command) == 0
    transform, targets = (
        sitk.ReadTransform(tmp_path / "a.tfm"),
        Box(np.zeros(3), np.zeros(3)).grown(40).corners,
    )
    np.testing.assert_allclose(
        [transform.TransformPoint(p) for p in moved(targets, pose)], targets, atol=1.5
    )
    assert (tmp_path / "a.png").exists()
    assert run(*command) == 2


def test_one_straight_vessel_gives_no_pose(preoperative):
    straight = tubes([vessel("", [(0, 0, 0), (70, 0, 0)], (5, 5))])
    with pytest.raises(InputError, match="about equally"):
        align([(1, straight)], veins_of(preoperative))
    with pytest.raises(InputError, match="about equally"):
        align([(1, straight)], [(1, straight)])


def test_landmarks_choose_between_two_equal_places(preoperative):
    twin = Volume(preoperative.array, preoperative.affine + np.outer([250, 0, 0, 0], [0, 0, 0, 1]))
    both, (seen, pose) = veins_of(preoperative) + veins_of(twin), glimpse(preoperative, 2)
    with pytest.raises(InputError, match="landmarks"):
        align(veins_of(seen), both)
    found = align(veins_of(seen), both, np.array([pose[:3, 3], (256, 7, -5)]))
    np.testing.assert_allclose((found.matrix @ pose)[:3, 3], (250, 0, 0), atol=1.5)
    assert 0.6 < found.matched_share < 0.95 and found.residual_mm < 1.5


def test_labels_that_are_not_veins_are_refused(preoperative, tmp_path, capsys):
    write_nifti(preoperative, tmp_path / "good.nii")
    for array, cause in (
        (preoperative.array * 5, "only 1"),
        (preoperative.array * 0, "no vessel"),
        (preoperative.array * 0 + 1, "too large"),
    ):
        write_nifti(preoperative.with_array(array), tmp_path / "bad.nii")
        assert (
            run("register", tmp_path / "good.nii", tmp_path / "bad.nii", "-o", tmp_path / "a.tfm")
            == 2
        )
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("portal_vein_and_splenic_vein", 1),
        ("V_Portal", 1),
        ("Hepatic portal vein", 1),
        ("Right hepatic vein", 2),
        ("inferior_vena_cava", 2),
        ("liver_vessels", 3),
        ("Portal and hepatic veins", 3),
        ("Hepatic artery", None),
        ("Liver", None),
        ("cHBT", None),
    ],
)
def test_a_segments_name_gives_its_kind(name, kind):
    assert kind_named(name) == kind


def test_the_overlay_draws_thick_slices_without_gaps():
    upright = [
        (EITHER, Volume(np.ones((30, 10, 10), bool), np.diag([1.0, 1, 5, 1])[:, [2, 1, 0, 3]]))
    ]
    picture = np.array(overlay(upright, upright, Alignment(np.eye(4), 0, 1, 0)))
    along_the_vein = picture[PIXELS // 4 : 3 * PIXELS // 4, 3 * PIXELS // 2]
    assert (along_the_vein > 200).all()
