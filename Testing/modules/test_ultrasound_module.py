import numpy as np
import pytest
import slicer
import slicer.util
from PIL import Image

from livervessels.methods.metrics import dice
from livervessels.scene.correction import correction_of
from livervessels.scene.markups import branch_of
from livervessels.scene.outputs import add_volume_node
from livervessels.scene.result import report_of
from livervessels.scene.sweeps import sweep_from_sequence, ultrasound_input
from livervessels.training.dataset import find_cases
from livervessels.ultrasound.outputs import write_outputs
from livervessels.ultrasound.result import KINDS
from livervessels.values.errors import InputError
from livervessels.values.frames import RAS_TO_LPS, flip_points
from livervessels.values.plus_config import read_config
from livervessels.values.progress import completed
from livervessels.values.volume import Volume
from support import user
from support.nodes import add_sequence, mask_of, moved, transform
from support.strict_qt import unwrap
from support.sweeps import ramp_sweep, rigid, write_config

CALIBRATION = rigid(2) @ np.diag([0.3, 0.3, 0.3, 1])


@pytest.fixture(scope="module")
def module_name():
    return "HepaticUSVessels"


@pytest.mark.parametrize("arrangement", ["hierarchy", "names", "configuration", "in the images"])
def test_a_sequence_is_placed_however_its_tracking_is_arranged(scene, tmp_path, arrangement):
    sweep, config = ramp_sweep(count=8), ""
    poses = RAS_TO_LPS @ sweep.poses
    probe = poses @ np.linalg.inv(CALIBRATION)
    if arrangement == "in the images":
        browser, proxies = add_sequence(scene, sweep.frames, {}, poses)
    elif arrangement == "names":
        browser, proxies = add_sequence(scene, sweep.frames, {"ImageToReference": poses})
    else:
        probe[2], probe[5], sweep.poses[[2, 5]] = np.nan, np.eye(4), np.nan
        browser, proxies = add_sequence(scene, sweep.frames, {"ProbeToReference": probe})
        with pytest.raises(InputError, match="calibration is missing"):
            completed(sweep_from_sequence(ultrasound_input(browser), read_config("")))
    if arrangement == "hierarchy":
        fixed = scene.AddNode(transform(CALIBRATION))
        fixed.SetAndObserveTransformNodeID(proxies["ProbeToReference"].GetID())
        proxies["Image"].SetAndObserveTransformNodeID(fixed.GetID())
    elif arrangement == "configuration":
        config = write_config(tmp_path / "plus.xml", CALIBRATION)
    images = ultrasound_input(browser)
    assert ultrasound_input(proxies["Image"]) is ultrasound_input(images) is images
    found = completed(sweep_from_sequence(images, read_config(config)))
    np.testing.assert_array_equal(found.frames, sweep.frames)
    np.testing.assert_allclose(found.poses, sweep.poses, atol=1e-4)


def test_the_console_gives_what_the_library_gives(module, scene, ultrasound, ultrasound_result):
    image = ultrasound[0]
    volume = add_volume_node(scene, image, "Grey")
    rgb = scene.AddNewNodeByClass("vtkMRMLVectorVolumeNode", "Müller 肝")
    rgb.CopyOrientation(volume)
    slicer.util.updateVolumeFromArray(rgb, np.stack([image.array] * 3, -1))
    result = module.HepaticUSVesselsLogic().segment(rgb)
    assert result.volume is rgb
    for segment in ultrasound_result.vessel_segments:
        found = mask_of(result.segmentation, segment.id, volume)
        assert np.array_equal(found, segment.mask.padded_to(image.grid).array)
    liver = ultrasound_result.liver.at(image.grid.centres_lps())
    assert dice(mask_of(result.segmentation, "liver", volume), liver) > 0.98
    codes = [
        result.segmentation.GetSegmentation().GetNthSegment(n).GetTerminology().split("~")[2]
        for n in range(3)
    ]
    assert codes == ["SCT^32764006^Portal vein", "SCT^8993003^Hepatic vein", "SCT^10200004^Liver"]
    for curve, branch in zip(result.centerlines, ultrasound_result.branches, strict=True):
        points = flip_points(slicer.util.arrayFromMarkupsControlPoints(curve))
        np.testing.assert_allclose(points, branch.points_lps)
        radii = curve.GetMeasurement("Radius").GetControlPointValues()
        assert radii.GetValue(0) == branch.radii_mm[0]


def test_a_click_on_a_sweep_shows_the_veins_and_survives_saving(
    panel, scene, views, sweep, ultrasound, tmp_path
):
    assert "simulated ultrasound" in panel.provenance.text
    assert "transabdominal" in panel.provenance.text
    assert not panel.run.button.enabled
    calibration = np.diag([0.6, 0.6, 0.6, 1])
    tracked = {"ProbeToReference": RAS_TO_LPS @ sweep.poses @ np.linalg.inv(calibration)}
    browser, _ = add_sequence(scene, sweep.frames, tracked)
    panel.volume.setCurrentNode(browser)
    count = scene.GetNumberOfNodes()
    user.segment(panel)
    assert "calibration is missing" in panel.run.status.text
    assert scene.GetNumberOfNodes() == count

    panel.config.currentPath = config = str(write_config(tmp_path / "plus.xml", calibration))
    user.segment(panel)
    assert "Portal veins: " in panel.summary.text
    pictures = [view.picture() for view in views]
    unwrap(panel.widget).window().grab().save(str(tmp_path / "panel.png"))
    Image.fromarray(np.hstack(pictures)).save(tmp_path / "views.png")
    red, green, blue = np.moveaxis(pictures[1].astype(int), -1, 0)
    assert min((blue > red + 40).sum(), ((red > green + 30) & (blue > green + 20)).sum()) > 400

    report = report_of(scene.GetFirstNodeByClass("vtkMRMLSegmentationNode"))
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(False)
    assert not panel.config.currentPath
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    assert panel.config.currentPath == config
    segmentation = scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")
    assert report_of(segmentation) == report
    volume = add_volume_node(scene, ultrasound[0], "Truth's grid")
    for segment, label in (("portal_veins", 1), ("hepatic_veins", 2), ("liver", 3)):
        assert dice(mask_of(segmentation, segment, volume), ultrasound[1].array == label) > 0.7


def test_cancel_and_deleting_the_input_leave_the_scene_alone(panel, scene, ultrasound):
    volume = add_volume_node(scene, ultrasound[0], "Volume")
    user.click(panel.run.button)
    user.click(panel.run.cancel_button)
    assert panel.run.status.text.startswith("Cancelled")
    user.click(panel.run.button)
    scene.RemoveNode(volume)
    user.wait_until(lambda: not panel.run.running)
    assert not scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")


def test_what_cannot_be_segmented_is_named(module, scene):
    logic, frames = module.HepaticUSVesselsLogic(), ramp_sweep(count=3).frames
    for node, cause in (
        (None, "Choose an ultrasound"),
        (scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode"), "Choose an ultrasound"),
        (scene.AddNewNodeByClass("vtkMRMLSequenceNode"), "sequence browser"),
        (add_sequence(scene, frames, {})[0], "no tracking"),
        (add_sequence(scene, frames[:1], {"ImageToReference": [CALIBRATION]})[0], "single frame"),
    ):
        with pytest.raises(InputError, match=cause):
            logic.segment(node)


def test_slicer_opens_the_segmentation_that_the_shell_writes(
    scene, ultrasound, ultrasound_result, tmp_path
):
    image = ultrasound[0]
    write_outputs(image, ultrasound_result, tmp_path)
    path = str(tmp_path / "segmentation.seg.nrrd")
    loaded = slicer.modules.segmentations.logic().LoadSegmentationFromFile(path)
    volume = add_volume_node(scene, image, "Volume")
    for segment in ultrasound_result.vessel_segments:
        assert np.array_equal(
            mask_of(loaded, segment.id, volume), segment.mask.padded_to(image.grid).array
        )
    assert mask_of(loaded, "liver", volume).any()


@pytest.fixture
def result(module, scene, ultrasound, ultrasound_result):
    from HepaticUSVesselsLib.logic import add_ultrasound_result

    volume = add_volume_node(scene, ultrasound[0], "Volume")
    return completed(add_ultrasound_result(volume, ultrasound_result))


def veins(result):
    return [mask_of(result.segmentation, name, result.volume) for name in KINDS]


def test_a_branch_switches_kind_with_its_voxels_and_comes_back_by_two_clicks(panel, result):
    panel.result.setCurrentNode(result.segmentation)
    portal, hepatic = veins(result)
    branches = list(map(branch_of, result.centerlines))
    number = max(
        range(len(branches)),
        key=lambda n: branches[n].length_mm * (branches[n].segment == "portal_veins"),
    )
    panel.review.branches.table.setCurrentCell(number, 0)
    user.click(panel.review.branches.switch)
    now = veins(result)
    assert np.array_equal(now[0] | now[1], portal | hepatic) and not (now[0] & now[1]).any()
    assert now[1].sum() > hepatic.sum() + 500
    assert result.centerlines[number].GetName().startswith("Hepatic vein")
    user.click(panel.review.undo)
    assert np.array_equal(veins(result), [portal, hepatic])

    correction = correction_of(result)
    correction.delete(result.centerlines[number])
    lost = portal & ~veins(result)[0]
    correction.connect(*flip_points(branches[number].points_lps[[0, -1]]))
    assert lost.sum() > 500 and veins(result)[0][lost].mean() > 0.85


def test_a_saved_case_holds_both_kinds_and_the_liver(module, result, ultrasound, tmp_path):
    module.HepaticUSVesselsLogic().save_training_case(result, tmp_path)
    (case,) = find_cases([tmp_path], "ultrasound").values()
    labels = case.read()[1].array
    assert np.array_equal([labels == 1, labels == 2], veins(result))
    assert dice(labels == 3, ultrasound[1].array == 3) > 0.8


def test_align_lays_the_result_on_the_preoperative_veins(
    panel, module, scene, result, ultrasound, tmp_path
):
    truth = ultrasound[1]
    other = add_volume_node(scene, Volume(truth.array, rigid(5) @ truth.affine), "MR")
    theirs = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    theirs.SetReferenceImageGeometryParameterFromVolumeNode(other)
    for label, name in ((1, "Portal vein"), (2, "Hepatic veins"), (3, "Liver")):
        segment = theirs.GetSegmentation().AddEmptySegment("", name)
        slicer.util.updateSegmentBinaryLabelmapFromArray(
            np.uint8(truth.array == label), theirs, segment, other
        )
    motion = moved(scene, theirs)
    panel.result.setCurrentNode(result.segmentation)
    panel.align.widget.collapsed = False
    panel.align.preoperative.setCurrentNode(theirs)

    user.click(panel.align.place)
    for point in ([0, 0, 0], [900, 0, 0]):
        panel.align.landmarks.currentNode().AddControlPoint(point)
    user.finish(panel.align.run)
    assert "landmarks" in panel.align.run.status.text
    assert result.volume.GetParentTransformNode() is None

    panel.align.landmarks.setCurrentNode(None)
    user.finish(panel.align.run)
    assert "residual" in panel.align.run.status.text
    for curve in result.centerlines:
        own = flip_points(branch_of(curve).points_lps @ rigid(5)[:3, :3].T + rigid(5)[:3, 3])
        wanted = [motion.TransformPoint(point) for point in own]
        np.testing.assert_allclose(
            slicer.util.arrayFromMarkupsControlPoints(curve, True), wanted, atol=1.5
        )
    assert "corrected" not in correction_of(result).result.report

    other.SetAndObserveTransformNodeID(theirs.GetTransformNodeID())
    traced = module.HepaticUSVesselsLogic().trace(theirs, other)
    for mask, label in zip(veins(traced), (1, 2), strict=True):
        assert np.array_equal(mask, truth.array == label)
    assert {row["segment"] for row in traced.report["branches"]} == set(KINDS)
    files = module.HepaticUSVesselsLogic().export(traced, tmp_path)
    assert [file.name for file in files] == [
        "portal_veins.stl",
        "hepatic_veins.stl",
        "branches.csv",
    ]
