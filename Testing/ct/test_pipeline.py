import numpy as np
import pytest

from livervessels.ct import anatomy
from livervessels.ct.pipeline import segment_portal
from livervessels.ct.result import STAGES, summarise
from livervessels.ct.settings import PortalSettings
from livervessels.methods.inference import Predictor
from livervessels.methods.masks import components
from livervessels.methods.metrics import dice
from livervessels.simulation.vessels import BIFURCATION, CONFLUENCE
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.volume import Box, Grid, Volume
from support.places import DATA, needs_data
from support.shapes import points_along, stored_as


def between(ct, low_z, high_z):
    return ct.cropped(Box(np.array([-1e3, -1e3, low_z]), np.array([1e3, 1e3, high_z])))


def assert_well_formed(result):
    assert components(result.tree.array)[1] == components(result.vein.array)[1] == 1
    assert result.tree.array[result.vein.array].all()
    for branch in result.branches:
        assert result.tree.at(points_along(branch.points_lps, 0.5)).all(), branch.name


def test_the_phantoms_vein_is_found_named_and_cut(phantom, phantom_result):
    result, report = phantom_result, phantom_result.report
    assert_well_formed(result)
    assert dice(result.tree.padded_to(phantom.ct.grid).array, phantom.portal.array) > 0.7
    assert result.vein.volume_ml() < 0.8 * result.tree.volume_ml()
    for name, truth in (("bifurcation", BIFURCATION), ("confluence", CONFLUENCE)):
        assert np.linalg.norm(np.subtract(report["landmarks_lps_mm"][name], truth)) < 8
    names = {branch.name.rstrip(" 123") for branch in result.branches}
    assert names >= {anatomy.MAIN, anatomy.LEFT, anatomy.RIGHT, anatomy.SPLENIC}
    assert report["warnings"] == []
    assert report["measurements"]["contrast_hu"] == pytest.approx(70, abs=8)
    assert tuple(report["timings_s"]) == STAGES


def test_the_papers_method_runs_whole(phantom, phantom_result):
    result = segment_portal(phantom.ct, PortalSettings(method="triplanar"))
    assert_well_formed(result)
    assert result.report["weights_sha256"] != phantom_result.report["weights_sha256"]
    assert result.tree.at(phantom_result.vein.points_lps()).mean() > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_storage_order_and_data_type_do_not_matter(phantom, phantom_result, seed):
    random = np.random.default_rng(seed)
    order, flipped = random.permutation(3), np.flatnonzero(random.random(3) < 0.6)
    ct = stored_as(phantom.ct, order, flipped)
    result = segment_portal(ct.with_array(ct.array.astype([">f8", "f4", "i4"][seed])))
    for found, wanted in ((result.tree, phantom_result.tree), (result.vein, phantom_result.vein)):
        shared = found.at(wanted.points_lps()).sum()
        assert 2 * shared / (found.array.sum() + wanted.array.sum()) > 0.97


def test_a_scan_that_ends_at_the_vein_carries_a_warning(phantom):
    warnings = segment_portal(between(phantom.ct, -25, 200)).report["warnings"]
    assert any("scan ends at the vein" in warning for warning in warnings)


def test_a_region_without_the_vein_is_refused(phantom):
    with pytest.raises(InputError, match="in the region"):
        segment_portal(phantom.ct, roi=Grid.of_box([45, 70, 0], np.eye(3) * 40))


NOT_USABLE = {
    "offset": (lambda a: a + 1024, "Hounsfield"),
    "offset with padding": (lambda a: np.where(a < -900, -2000, a + 1024), "Hounsfield"),
    "bytes": (lambda a: ((a.clip(-160, 240) + 160) * 0.63).astype(np.uint8), "Hounsfield"),
    "standardised": (lambda a: (a - a.mean()) / a.std(), "Hounsfield"),
    "constant": (lambda a: np.full_like(a, -1000), "Hounsfield"),
    "no numbers": (lambda a: a * np.nan, "NaN"),
    "one slice": (lambda a: a[40:41], "one slice"),
    "4D": (lambda a: np.stack([a, a]), "4D"),
    "noise": (lambda a: np.random.default_rng(0).normal(40, 150, a.shape), "liver"),
    "water tank": (lambda a: np.where(a > -900, 0, a), "liver"),
    "uniform body": (lambda a: np.where(a > -900, 100, a), "liver"),
}


@pytest.mark.parametrize("case", NOT_USABLE)
def test_what_is_not_a_liver_ct_is_refused(phantom, case):
    change, cause = NOT_USABLE[case]
    with pytest.raises(InputError, match=cause):
        segment_portal(phantom.ct.with_array(change(phantom.ct.array)))


@pytest.mark.parametrize("scale", [0, 0.001, 5, 1000, np.nan])
def test_an_absurd_spacing_is_refused(phantom, scale):
    with pytest.raises(InputError, match=r"mm|header"):
        segment_portal(Volume(phantom.ct.array, phantom.ct.affine * [scale, scale, scale, 1]))


@pytest.mark.parametrize(
    "setting", [{"method": "x"}, {"device": "gpu"}, {"mrf_sigma": 0}, {"mrf_alpha": np.nan}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        PortalSettings(**setting)


@needs_data
@pytest.mark.parametrize(
    "name", ["crlm1006", "hcc002", "hcc006", "hcc007", "hcc007b", "hcc009", "hcc011"]
)
def test_other_hospitals_scans_give_one_bright_forked_vein(name):
    result = segment_portal(read_volume(DATA / "ct/unlabelled" / name / "ct.nii.gz"))
    assert_well_formed(result)
    assert 6 < result.vein.volume_ml() < 45
    assert result.report["measurements"]["contrast_hu"] > 25
    marks = result.report["landmarks_lps_mm"]
    left, _, up = np.subtract(marks["confluence"], marks["bifurcation"])
    assert left > 10
    assert up < -5


@needs_data
def test_the_wrong_phase_carries_a_warning():
    ct = read_volume(DATA / "ct/unlabelled/hcc002_arterial/ct.nii.gz")
    assert "portal-phase scan is more reliable" in segment_portal(ct).report["warnings"][0]


def test_an_unsure_contour_as_bright_as_an_artery_is_refused(phantom, monkeypatch):
    predict = Predictor.predict

    def unsure(self, model, image):
        maps = predict(self, model, image)
        return maps | {
            name: m.with_array(0.8 * m.array) for name, m in maps.items() if name == "vein"
        }

    monkeypatch.setattr(Predictor, "predict", unsure)
    with pytest.raises(InputError, match="portal-phase"):
        segment_portal(phantom.ct.with_array(phantom.ct.array + 150 * phantom.portal.array))


@needs_data
@pytest.mark.parametrize("name", ["btcv0007", "btcv0021", "btcv0039"])
def test_a_pelvis_is_refused(name):
    ct, labels = (
        read_volume(DATA / "ct/labelled" / name / f"{part}.nii.gz") for part in ("ct", "labels")
    )
    liver_tip = labels.with_array(labels.array == 2).points_lps()[:, 2].min()
    with pytest.raises(InputError, match="liver"):
        segment_portal(between(ct, -1e4, liver_tip - 5))


def test_a_short_gap_is_bridged_reported_and_listed_for_review(
    phantom, phantom_result, monkeypatch
):
    predict, gap = Predictor.predict, np.array([-11.0, 2.5, 0.5])  # Half-way along the right vein.

    def with_a_gap(self, model, image):
        maps = predict(self, model, image)
        if "vein" in maps:
            offsets = image.grid.centres_lps() - gap
            maps["vein"].array[(abs(offsets[..., 0]) < 2.5) & (abs(offsets).max(-1) < 12)] *= 0.3
        return maps

    monkeypatch.setattr(Predictor, "predict", with_a_gap)
    # Where the image itself closes the gap, it is still a place to review.
    (healed, *_) = segment_portal(phantom.ct).report["places_to_review"]
    assert np.linalg.norm(healed["lps_mm"] - gap) < 7

    monkeypatch.setattr("livervessels.ct.stages.sharpened", lambda probability, _: probability)
    result = segment_portal(phantom.ct)
    assert result.tree.at(np.array([(-36, -5, 13), (-29, 23, -4)])).all()  # Both veins beyond it.
    assert result.report["measurements"]["bridged_gaps"] == 1
    assert any("bridged" in warning for warning in result.report["warnings"])
    place = result.report["places_to_review"][0]
    assert place["reason"] == "a bridged gap"
    assert np.linalg.norm(place["lps_mm"] - gap) < 7
    assert "Look at: a bridged gap (right" in summarise(result.report)
    assert phantom_result.report["places_to_review"] == []


def test_a_report_from_the_first_release_is_still_summarised():
    measurements = {"portal_vein_ml": 1, "portal_tree_ml": 2, "contrast_hu": 50}
    assert summarise({"measurements": measurements, "branches": [{}]}).endswith("50 HU.")
