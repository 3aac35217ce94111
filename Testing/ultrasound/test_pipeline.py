import json

import numpy as np
import pytest
from scipy import ndimage

from livervessels.methods.masks import components, heaviest_component
from livervessels.methods.metrics import dice
from livervessels.methods.model import WEIGHTS
from livervessels.training.evaluate_ultrasound import on_frames, score_labels, score_outlines
from livervessels.ultrasound.pipeline import segment_vessels
from livervessels.ultrasound.result import HEPATIC, PORTAL
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.ultrasound.vessels import label_vessels, trace_vessels, vessel_pieces
from livervessels.values.errors import InputError
from livervessels.values.plus_config import read_config
from livervessels.values.plus_files import read_ultrasound
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Volume
from support.places import DATA, ROOT, needs_data
from support.shapes import points_along
from support.sweeps import rigid


def labels_of(result, volume):
    return result.vessels.padded_to(volume.grid).array


def test_both_kinds_of_vein_are_found_with_their_curves(ultrasound, ultrasound_result):
    image, truth = ultrasound
    scores = score_labels(labels_of(ultrasound_result, image), truth.array)
    assert min(scores[name] for name in ("dice", "portal_dice", "hepatic_dice")) > 0.7
    assert dice(ultrasound_result.liver.at(truth.grid.centres_lps()), truth.array == 3) > 0.85
    names = {branch.name for branch in ultrasound_result.branches}
    assert len(names) == len(ultrasound_result.branches)
    for branch in ultrasound_result.branches:
        kind = PORTAL if branch.name.startswith("Portal") else HEPATIC
        assert (
            ultrasound_result.vessels.at(points_along(branch.points_lps, 0.5)) == kind
        ).mean() > 0.95
        assert branch.parent is None or branch.parent in names


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_cava_that_the_volumes_edge_cuts_is_found_up_to_that_edge(ultrasound, axis):
    image, truth = ultrasound
    depth = ndimage.distance_transform_edt(truth.array[::2, ::2, ::2] == HEPATIC)
    middle = 2 * np.unravel_index(depth.argmax(), depth.shape)[axis]
    first = middle > image.array.shape[axis] / 2  # The larger part is kept.
    window = [slice(0, count) for count in image.array.shape]
    window[axis] = slice(0, middle) if first else slice(middle, image.array.shape[axis])
    cut = Volume(image.array[tuple(window)], image.grid.cropped(tuple(window)).affine)
    found, wanted = (
        labels.take(-1 if first else 0, axis) == HEPATIC
        for labels in (labels_of(segment_vessels(cut), cut), truth.array[tuple(window)])
    )
    wanted = heaviest_component(wanted[None])[0]
    assert wanted.sum() * 0.7**2 > 150
    assert found[wanted].mean() > 0.7


def test_the_papers_network_finds_them_too(ultrasound):
    image, truth = ultrasound
    result = segment_vessels(image, UltrasoundSettings(method="reduced"))
    assert result.report["settings"]["method"] == "reduced"
    assert score_labels(labels_of(result, image), truth.array)["dice"] > 0.6


@pytest.mark.parametrize(
    "stored",
    [
        lambda grey: np.where(grey > 0, grey / 255, np.nan).astype(np.float32),
        lambda grey: grey.astype(np.int16) * 100 - 9000,
    ],
)
def test_gain_and_data_type_change_nothing(ultrasound, ultrasound_result, stored):
    image = ultrasound[0]
    result = segment_vessels(image.with_array(stored(image.array)))
    assert dice(labels_of(result, image), labels_of(ultrasound_result, image)) > 0.97


@pytest.mark.parametrize(("motion", "least"), [(np.eye(4), 0.995), (rigid(3), 0.85)])
def test_axis_order_does_not_matter_and_the_frame_of_reference_little(
    ultrasound, ultrasound_result, motion, least
):
    image = ultrasound[0]
    affine = motion @ image.affine[:, [1, 2, 0, 3]] @ np.diag([-1, 1, 1, 1])
    other = Volume(image.array.transpose(1, 2, 0)[::-1], affine)
    found = labels_of(segment_vessels(other), other)[::-1].transpose(2, 0, 1)
    scores = score_labels(found, labels_of(ultrasound_result, image))
    assert min(scores["portal_dice"], scores["hepatic_dice"]) > least


def test_a_sweep_gives_the_veins_in_its_own_frame_and_names_lost_frames(sweep, ultrasound):
    motion = rigid(5)
    poses = motion @ sweep.poses
    poses[40] = np.nan
    result = segment_vessels(Sweep(sweep.frames, poses))
    truth = Volume(ultrasound[1].array, motion @ ultrasound[1].affine)
    assert score_labels(result.vessels.at(truth.grid.centres_lps()), truth.array)["dice"] > 0.7
    assert any("1 of 90 frames" in warning for warning in result.report["warnings"])
    assert motion[:3, 1] @ result.report["beam_lps"] > 0.8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda image: Volume(image.array, image.affine / 1000), "no probe"),
        (lambda image: Volume(image.array, image.affine * 10), "no probe"),
        (lambda image: image.with_array(image.array * 0), "blank"),
        (lambda image: image.with_array(image.array[:1]), "one slice"),
        (
            lambda image: image.with_array(
                image.array * (np.arange(len(image.array)) // 6 == 9)[:, None, None]
            ),
            "thick",
        ),
        (
            lambda image: image.with_array(np.random.default_rng(0).rayleigh(size=(70, 70, 70))),
            "was found",
        ),
    ],
)
def test_what_is_not_a_liver_ultrasound_is_refused(ultrasound, change, cause):
    with pytest.raises(InputError, match=cause):
        segment_vessels(change(ultrasound[0]))


def test_empty_slices_are_not_vessels(ultrasound):
    image = ultrasound[0]
    empty = np.arange(len(image.array)) % 40 < 6
    found = labels_of(segment_vessels(image.with_array(image.array * ~empty[:, None, None])), image)
    well_inside = ndimage.binary_erosion(empty, iterations=2)
    assert found[well_inside].astype(bool).mean() < 0.05 * found[~empty].astype(bool).mean()


def test_a_ct_and_a_ct_model_are_refused(ultrasound, phantom):
    with pytest.raises(InputError, match="is a CT"):
        segment_vessels(phantom.ct)
    with pytest.raises(InputError, match="not for ultrasound"):
        segment_vessels(ultrasound[0], UltrasoundSettings(model=WEIGHTS / "ct_unet.npz"))


def test_a_ball_and_a_tube_far_from_the_liver_are_dropped_and_a_patch_of_the_wrong_kind_is_mended():
    k, j, i = np.indices((60, 60, 60))
    tube, ball = np.hypot(j - 15, i - 15) < 4, np.hypot(np.hypot(k - 30, j - 40), i - 40) < 8
    aorta = np.hypot(j - 55, i - 15) < 4
    hepatic = tube & (abs(k - 30) < 2) | ball | aorta
    arrays = {"vessel": tube | ball | aorta, "portal": tube & ~hepatic, "hepatic": hepatic}
    maps = {name: Volume(array.astype(np.float32), np.eye(4)) for name, array in arrays.items()}
    labels = label_vessels(
        vessel_pieces(maps["vessel"], UltrasoundSettings()), maps, Volume(j < 45, np.eye(4))
    )
    (branch,) = trace_vessels(labels, np.ones(tube.shape, bool))
    assert branch.name == "Portal vein 1"
    np.testing.assert_array_equal(labels.array, tube * PORTAL)


@needs_data
def test_the_real_sweep_matches_its_frozen_outlines():
    sweep = read_ultrasound(DATA / "us/liver_sweep.igs.mha")
    outlines = json.loads((ROOT / "Testing/data/sweep_outlines.json").read_bytes())["frames"]
    result = segment_vessels(sweep)
    scores = score_outlines(on_frames(result.vessels, sweep, outlines), outlines)
    assert scores["dice"] >= 0.61  # A floor under the model card's figure, which is short of 0.70.
    for area in ("rib_shadow", "ligament_shadow", "beyond_diaphragm"):
        assert scores[area] < 0.01
    sizes = np.sort(np.bincount(components(result.vessels.array > 0)[0].ravel())[1:])
    assert sizes[-4:].sum() > 0.75 * sizes.sum()


@needs_data
@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("SpinePhantomFreehand.igs.mha", "Config*MEAN.xml"),
        ("NwirePhantomFreehand.igs.nrrd", "PlusDev*"),
    ],
)
def test_real_phantoms_with_no_liver_are_refused(name, config):
    sweep = read_ultrasound(
        DATA / "us/plus" / name, read_config(next(DATA.glob(f"us/plus/{config}")))
    )
    with pytest.raises(InputError, match=r"was found|thick"):
        segment_vessels(sweep)
