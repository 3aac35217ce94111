import numpy as np
import pytest
import slicer
import slicer.util
import vtk
from scipy.spatial import KDTree

from livervessels.ct.outputs import write_outputs
from livervessels.methods.metrics import dice
from livervessels.scene.outputs import add_volume_node
from livervessels.scene.result import report_of
from livervessels.values.errors import InputError
from livervessels.values.frames import flip_points
from livervessels.values.nifti import write_nifti
from livervessels.values.volume import Volume
from support.nodes import mask_of, moved
from support.shapes import points_along


def radii_of(curve):
    values = curve.GetMeasurement("Radius").GetControlPointValues()
    return [values.GetValue(n) for n in range(values.GetNumberOfValues())]


def test_the_console_gives_what_the_library_gives(module, volume, phantom, phantom_result):
    result = module.PortalVeinSegLogic().segment(volume)
    for segment in phantom_result.segments:
        found = mask_of(result.segmentation, segment.id, volume)
        assert np.array_equal(found, segment.mask.padded_to(phantom.ct.grid).array)
        entry = result.segmentation.GetSegmentation().GetSegment(segment.id).GetTerminology()
        assert (
            "DICOM master list~SCT^123037004^Anatomical Structure~SCT^32764006^Portal vein~"
            in entry
        )
    for curve, branch in zip(result.centerlines, phantom_result.branches, strict=True):
        assert curve.GetName().startswith(branch.name)
        assert not curve.GetLocked()
        points = flip_points(slicer.util.arrayFromMarkupsControlPoints(curve))
        np.testing.assert_allclose(points, branch.points_lps)
        np.testing.assert_allclose(radii_of(curve), branch.radii_mm)
    assert result.report["landmarks_lps_mm"] == phantom_result.report["landmarks_lps_mm"]


def test_results_follow_the_study_and_the_parent_transform(module, scene, volume, phantom):
    hierarchy = scene.GetSubjectHierarchyNode()
    patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient")
    study = hierarchy.CreateStudyItem(patient, "Study")
    hierarchy.CreateItem(study, volume)
    motion = moved(scene, volume)
    result = module.PortalVeinSegLogic().segment(volume)

    assert hierarchy.GetItemParent(hierarchy.GetItemByDataNode(result.segmentation)) == study
    for curve in result.centerlines:
        folder = hierarchy.GetItemParent(hierarchy.GetItemByDataNode(curve))
        assert hierarchy.GetItemParent(folder) == study
    assert dice(mask_of(result.segmentation, "portal_tree", volume), phantom.portal.array) > 0.7
    trunk = next(curve for curve in result.centerlines if curve.GetName().startswith("Main"))
    world = slicer.util.arrayFromMarkupsCurvePoints(trunk, world=True)
    back = [motion.GetInverse().TransformPoint(point) for point in world.tolist()]
    assert phantom.portal.at(flip_points(back)).all()


def test_an_oblique_reordered_volume_gets_its_mask_in_place(module, scene, phantom):
    turn = np.eye(4)
    turn[:2, :2] = [[np.cos(0.2), -np.sin(0.2)], [np.sin(0.2), np.cos(0.2)]]
    affine = turn @ phantom.ct.affine[:, [1, 0, 2, 3]]
    volume = add_volume_node(scene, Volume(phantom.ct.array.swapaxes(0, 1), affine), "Oblique")
    result = module.PortalVeinSegLogic().segment(volume)
    found = mask_of(result.segmentation, "portal_tree", volume)
    assert dice(found, phantom.portal.array.swapaxes(0, 1)) > 0.7


def test_a_turned_region_of_interest_bounds_the_result(module, scene, volume, phantom):
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    roi.SetCenter(0, 0, 0)
    roi.SetSize(110, 60, 90)
    moved(scene, roi, 25, (-10, 0, -10))
    result = module.PortalVeinSegLogic().segment(volume, roi)
    found = phantom.ct.with_array(mask_of(result.segmentation, "portal_tree", volume))
    box = roi.GetImplicitFunctionWorld()
    assert found.volume_ml() > 8
    assert max(box.FunctionValue(*point) for point in flip_points(found.points_lps())) < 2.5
    assert max(box.FunctionValue(*point) for point in flip_points(phantom.portal.points_lps())) > 30


def test_segmenting_again_leaves_an_edited_result_alone(module, volume):
    logic = module.PortalVeinSegLogic()
    first = logic.segment(volume)
    edited = mask_of(first.segmentation, "portal_vein", volume)
    edited[5:9, 20:30, 20:30] = True
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        edited.astype(np.uint8), first.segmentation, "portal_vein", volume
    )
    second = logic.segment(volume)
    assert np.array_equal(mask_of(first.segmentation, "portal_vein", volume), edited)
    nodes = [first.segmentation, *first.centerlines, second.segmentation, *second.centerlines]
    assert len({node.GetName() for node in nodes}) == len(nodes)


def test_a_saved_scene_opens_whole(module, application, scene, volume, tmp_path):
    result = module.PortalVeinSegLogic().segment(volume)
    masks = {
        name: mask_of(result.segmentation, name, volume) for name in ("portal_vein", "portal_tree")
    }
    radii = {curve.GetName(): radii_of(curve) for curve in result.centerlines}
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(False)
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    segmentation = scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")
    volume = scene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode")
    assert report_of(segmentation) == result.report
    for name, mask in masks.items():
        assert np.array_equal(mask_of(segmentation, name, volume), mask)
    for name, values in radii.items():
        np.testing.assert_allclose(radii_of(scene.GetFirstNodeByName(name)), values)


@pytest.mark.parametrize("reopened", [False, True])
def test_radii_stay_with_their_points_through_edits(module, scene, volume, tmp_path, reopened):
    curves = module.PortalVeinSegLogic().segment(volume).centerlines
    curve = max(curves, key=lambda curve: curve.GetNumberOfControlPoints())
    if reopened:
        name = curve.GetName()
        assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
        scene.Clear(False)
        assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
        curve = scene.GetFirstNodeByName(name)
    first, _, third, *rest = radii_of(curve)
    curve.RemoveNthControlPoint(1)
    assert radii_of(curve) == [first, third, *rest]
    curve.InsertControlPoint(1, vtk.vtkVector3d(0, 0, 0))
    assert radii_of(curve) == pytest.approx([first, (first + third) / 2, third, *rest])


def test_slicer_opens_the_files_that_the_shell_writes(
    scene, volume, phantom, phantom_result, tmp_path
):
    write_outputs(phantom.ct, phantom_result, tmp_path)
    segmentations = slicer.modules.segmentations.logic()
    loaded = segmentations.LoadSegmentationFromFile(str(tmp_path / "segmentation.seg.nrrd"))
    for segment in phantom_result.segments:
        wanted = segment.mask.padded_to(phantom.ct.grid).array
        assert np.array_equal(mask_of(loaded, segment.id, volume), wanted)
        made = loaded.GetSegmentation().GetSegment(segment.id)
        assert (made.GetName(), made.GetTerminology()) == (segment.name, segment.terminology)
    slicer.modules.markups.logic().LoadMarkups(str(tmp_path / "centerlines.mrk.json"))
    curves = slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")
    for curve, branch in zip(curves, phantom_result.branches, strict=True):
        assert curve.GetName().startswith(branch.name)
        np.testing.assert_allclose(radii_of(curve), branch.radii_mm, atol=0.01)
        drawn = flip_points(slicer.util.arrayFromMarkupsCurvePoints(curve))
        # The format has no curve type, so Slicer draws a spline through the points.
        assert KDTree(points_along(branch.points_lps, 0.1)).query(drawn)[0].max() < 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda array: array[40:41], "one slice"),
        (lambda array: np.stack([array] * 3, axis=-1), "colour"),
        (lambda array: array + 1024, "Hounsfield"),
        (lambda array: np.where(array > -500, 40, array).astype(np.int16), "liver.* found"),
    ],
)
def test_bad_input_raises_and_leaves_the_scene_alone(module, scene, volume, phantom, change, cause):
    array = change(phantom.ct.array)
    if array.ndim == 4:
        volume = scene.AddNewNodeByClass("vtkMRMLVectorVolumeNode")
    slicer.util.updateVolumeFromArray(volume, array)
    count = scene.GetNumberOfNodes()
    with pytest.raises(InputError, match=cause):
        module.PortalVeinSegLogic().segment(volume)
    assert scene.GetNumberOfNodes() == count


def test_what_is_not_a_volume_is_named(module, scene):
    logic = module.PortalVeinSegLogic()
    with pytest.raises(InputError, match="Choose a CT"):
        logic.segment(None)
    with pytest.raises(InputError, match="no image"):
        logic.segment(scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))


@pytest.mark.parametrize("ask", ["poll", "wait"])
def test_hardening_a_transform_mid_run_cannot_misplace_the_result(module, scene, volume, ask):
    moved(scene, volume)
    run = module.PortalVeinSegLogic().start(volume)
    volume.HardenTransform()
    with pytest.raises(InputError, match="changed"):
        getattr(run, ask)()


def test_the_console_runs_a_batch_past_a_bad_case(module, scene, phantom, tmp_path):
    (tmp_path / "in").mkdir()
    write_nifti(phantom.ct, tmp_path / "in/b.nii")
    (tmp_path / "in/a.nii").write_text("corrupt")
    count = scene.GetNumberOfNodes()
    rows = module.PortalVeinSegLogic().batch(str(tmp_path / "in"), tmp_path / "out", device="cpu")
    assert [(row["case"], row["status"]) for row in rows] == [("a", "failed"), ("b", "done")]
    assert scene.GetNumberOfNodes() == count


def test_the_self_test_passes(module, scene):
    module.PortalVeinSegTest().runTest()
    assert scene.GetFirstNodeByClass("vtkMRMLSegmentationNode")
