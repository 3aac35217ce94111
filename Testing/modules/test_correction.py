import json
import zipfile

import numpy as np
import pydicom
import pytest
import slicer
import slicer.util
import vtk
from PIL import Image
from scipy import ndimage

from livervessels.methods.metrics import dice
from livervessels.scene.inputs import grid_of
from livervessels.scene.markups import ENDS, branch_of, curves_of
from livervessels.scene.outputs import add_volume_node
from livervessels.scene.result import report_of
from livervessels.simulation.vessels import portal_tree
from livervessels.values.errors import InputError
from livervessels.values.frames import flip_points
from livervessels.values.image_files import read_volume
from livervessels.values.progress import completed
from support import user
from support.nodes import ball, followed, mask_of, moved, paint
from support.places import DATA, needs_data
from support.shapes import write_dicom
from support.strict_qt import unwrap

SEGMENTS = ("portal_vein", "portal_tree", "chbt")


def added(volume, result):
    """As `segment` adds it, without running the networks again."""
    from PortalVeinSegLib.logic import add_portal_result

    return completed(add_portal_result(volume, result))


@pytest.fixture
def result(module, volume, phantom_result):
    return added(volume, phantom_result)


@pytest.fixture
def logic(module):
    return module.PortalVeinSegLogic()


def masks_of(node, volume):
    return {name: mask_of(node, name, volume) for name in SEGMENTS}


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


def named(node, start):
    found = [curve for curve in curves_of(node) if curve.GetName().startswith(start)]
    return max(found, key=lambda curve: curve.GetCurveLengthWorld())


def assert_tract_is_current(node, volume, margin_mm=15):
    vein, tract = (mask_of(node, name, volume) for name in ("portal_vein", "chbt"))
    (box,) = ndimage.find_objects(ndimage.binary_dilation(tract | vein).astype(int))
    distance = ndimage.distance_transform_edt(~vein[box], grid_of(volume).spacing_mm)
    np.testing.assert_array_equal(tract[box], distance <= margin_mm + 1e-4)


def choose(panel, curve):
    panel.refresh()
    panel.review.branches.table.setCurrentCell(
        curves_of(panel.result.currentNode()).index(curve), 0
    )


@needs_data
def test_the_whole_job_on_a_real_ct(panel, scene, views, tmp_path):
    zipfile.ZipFile(DATA / "ct/dicom/crlm1004.zip").extractall(tmp_path / "in")
    first = min((tmp_path / "in/crlm1004").iterdir())
    volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(first), "CT")
    grid = grid_of(volume)
    user.segment(panel)
    node = panel.result.currentNode()
    start = masks_of(node, volume)
    assert_tract_is_current(node, volume)

    # Drag the splenic vein's tip out of the vessel: the contour follows there, and only there.
    curve = named(node, "Splenic")
    last = curve.GetNumberOfControlPoints() - 1
    tip, length = branch_of(curve).points_lps[-1], branch_of(curve).length_mm
    goal = np.add(tip, (0, 0, 15))
    report = followed(node, lambda: curve.SetNthControlPointPosition(last, *flip_points(goal)))
    dragged = masks_of(node, volume)
    assert dragged["portal_tree"][tuple(grid.to_index(goal).round().astype(int))]
    changed = grid.to_lps(np.argwhere(dragged["portal_tree"] != start["portal_tree"]))
    assert np.linalg.norm(changed - tip, axis=1).max() < 30
    assert np.array_equal(dragged["portal_vein"], start["portal_vein"])
    (row,) = (row for row in report["branches"] if row["name"] == branch_of(curve).name)
    assert row["length_mm"] == pytest.approx(branch_of(curve).length_mm, abs=0.1) != length

    # Delete that branch.
    middle = branch_of(curve).points_lps[last // 2]
    choose(panel, curve)
    user.click(panel.review.branches.delete)
    deleted = masks_of(node, volume)
    assert not deleted["portal_tree"][tuple(grid.to_index(middle).round().astype(int))]
    assert panel.review.branches.table.rowCount == len(report["branches"]) - 1

    # Paint onto the trunk.
    trunk = branch_of(named(node, "Main")).points_lps
    stroke = ball(volume, trunk[len(trunk) // 2] + (0, -10, 0), 6)
    followed(node, lambda: paint(node, volume, "portal_vein", stroke))
    painted = masks_of(node, volume)
    assert np.array_equal(painted["portal_vein"], deleted["portal_vein"] | stroke.array)
    assert painted["portal_tree"][stroke.array].all()
    assert_tract_is_current(node, volume)

    # Move the start up the trunk, past the paint. Then undo that.
    ends = node.GetNodeReference(ENDS)
    confluence = report["landmarks_lps_mm"]["confluence"]
    report = followed(node, lambda: ends.SetNthControlPointPosition(0, *flip_points(trunk[-2] + 1)))
    shortened = masks_of(node, volume)
    assert np.linalg.norm(report["landmarks_lps_mm"]["confluence"] - trunk[-2]) < 2
    assert shortened["portal_vein"].sum() < 0.85 * painted["portal_vein"].sum()
    assert shortened["portal_vein"][stroke.array & ~deleted["portal_vein"]].all()
    assert_tract_is_current(node, volume)
    panel.refresh()
    user.click(panel.review.undo)
    assert same(masks_of(node, volume), painted)
    assert flip_points(ends.GetNthControlPointPosition(0)) == pytest.approx(confluence, abs=0.01)

    # Save, reopen, and carry on.
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(False)
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    node, volume = panel.result.currentNode(), panel.volume.currentNode()
    assert same(masks_of(node, volume), painted)
    followed(node, lambda: scene.RemoveNode(named(node, "Left portal vein")))
    final = masks_of(node, volume)
    assert final["portal_vein"].sum() < 0.95 * painted["portal_vein"].sum()
    assert final["portal_vein"][stroke.array].all()
    assert_tract_is_current(node, volume)
    panel.refresh()
    assert "not joined" in panel.warnings.text

    # Export. The reopened volume came from the scene's own file.
    panel.export.folder.currentPath = str(tmp_path)
    user.finish(panel.export.run)
    assert "DICOM files" in panel.export.run.status.text
    panel.export.dicom.currentPath = str(tmp_path / "in")
    user.finish(panel.export.run)
    assert panel.export.run.status.text.startswith("Exported")
    seg = pydicom.dcmread(tmp_path / "export-1/seg.dcm")
    numbers = np.array(
        [
            f.SegmentIdentificationSequence[0].ReferencedSegmentNumber
            for f in seg.PerFrameFunctionalGroupsSequence
        ]
    )
    for number, name in enumerate(SEGMENTS, 1):
        assert seg.pixel_array[numbers == number].sum() == final[name].sum()
    assert seg.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    unwrap(panel.widget).window().grab().save(str(tmp_path / "panel.png"))
    Image.fromarray(np.hstack([view.picture() for view in views])).save(tmp_path / "views.png")


def test_two_clicks_bring_back_a_deleted_branch_under_a_transform(
    panel, scene, volume, phantom_result
):
    motion = moved(scene, volume)
    node = added(volume, phantom_result).segmentation
    panel.result.setCurrentNode(node)
    start, curve = masks_of(node, volume), named(node, "Left portal vein")
    clicks = [motion.TransformPoint(p) for p in flip_points(branch_of(curve).points_lps[[0, -1]])]
    choose(panel, curve)
    user.click(panel.review.branches.delete)
    assert dice(mask_of(node, "portal_vein", volume), start["portal_vein"]) < 0.93
    user.click(panel.review.connect)
    line = scene.GetNodeByID(slicer.modules.markups.logic().GetActiveListID())
    report = followed(node, lambda: [line.AddControlPointWorld(click) for click in clicks])
    assert dice(mask_of(node, "portal_vein", volume), start["portal_vein"]) > 0.97
    assert report["warnings"] == []
    assert line.GetScene() is None


def test_every_step_is_undone_and_redone_exactly(logic, result, volume):
    node, correction = result.segmentation, logic.correct(result)

    def state():
        now = correction.result
        curves = sorted(
            (b.name, b.points_lps.round(3).tolist()) for b in map(branch_of, now.centerlines)
        )
        return [mask.tobytes() for mask in masks_of(node, volume).values()], curves, now.report

    steps = [
        lambda: correction.rename(named(node, "Splenic"), "=SV_2"),
        lambda: correction.delete(named(node, "Right portal vein"), beyond=True),
        lambda: paint(node, volume, "portal_tree", ball(volume, (23, -5, -17), 4), erase=True),
        lambda: correction.set_margin(7.5),
        lambda: named(node, "Left portal vein").RemoveNthControlPoint(1),
        correction.retrace,
    ]
    states = [state()]
    for step in steps:
        step()
        states.append(state())
        assert states[-1] != states[-2]
    assert "=SV_2" in [row["name"] for row in states[-1][2]["branches"]]
    assert not any(name.startswith("Right") for name, _ in states[2][1])
    assert_tract_is_current(node, volume, 7.5)
    for earlier in states[-2::-1]:
        correction.undo()
        assert state() == earlier
    for later in states[1:]:
        correction.redo()
        assert state() == later


def test_paint_and_curve_edits_survive_each_other(logic, result, volume):
    node, correction = result.segmentation, logic.correct(result)
    trunk = named(node, "Main")
    erased = ball(volume, branch_of(trunk).points_lps[2] + (0, 6, 0), 3)
    erased.array[~mask_of(node, "portal_vein", volume)] = False
    paint(node, volume, "portal_vein", erased, erase=True)
    first, last = flip_points(branch_of(trunk).points_lps[[0, -1]])
    correction.delete(trunk)
    added = correction.connect(first, last)
    correction.rename(added, "Mine")
    assert not mask_of(node, "portal_tree", volume)[erased.array].any()

    points = branch_of(added).points_lps
    for step in range(8, 36, 3):
        paint(node, volume, "portal_tree", ball(volume, points[3] + (0, -step, 0), 3.5))
    count = len(correction.result.centerlines)
    correction.retrace()
    np.testing.assert_array_equal(branch_of(added).points_lps, points)
    assert len(correction.result.centerlines) == count + 1
    new = next(row for row in correction.result.report["branches"] if "Added" in row["name"])
    assert (new["parent"], new["length_mm"]) == ("Mine", pytest.approx(33, abs=6))
    assert new["mean_diameter_mm"] == pytest.approx(7, abs=2.5)


@pytest.mark.parametrize("segment", ["gtv", "portal_vein", "portal_tree"])
def test_painting_that_overwrites_leaves_the_overlapping_segments_whole(
    logic, result, volume, segment
):
    node, start = result.segmentation, masks_of(result.segmentation, volume)
    node.GetSegmentation().AddEmptySegment("gtv")
    stroke = ball(volume, (23, -5, -17), 5 if segment != "gtv" else 14)
    paint(node, volume, segment, stroke, overwrite=True)
    assert not same(masks_of(node, volume), start)
    logic.correct(result).update()
    assert same(masks_of(node, volume), start)
    assert mask_of(node, segment, volume)[stroke.array].all()


def test_the_segment_editors_own_undo_takes_a_long_stroke_back(logic, result, volume):
    node, start = result.segmentation, masks_of(result.segmentation, volume)
    history = slicer.vtkSegmentationHistory()
    history.SetSegmentation(node.GetSegmentation())
    history.SaveState()
    paint(node, volume, "portal_vein", ball(volume, (-50, -40, -30), 5))
    logic.correct(result).update()
    with slicer.util.NodeModify(node):  # Or the views redraw half-way.
        assert history.RestorePreviousState()
    logic.correct(result).update()
    assert same(masks_of(node, volume), start)


def test_a_result_from_before_corrections_is_shown_left_alone_and_can_be_traced(
    panel, result, volume
):
    node, start = result.segmentation, masks_of(result.segmentation, volume)
    for name in ("Drawing", "Map"):
        node.RemoveAttribute(f"LiverVessels.{name}")
    node.RemoveNodeReferenceIDs(None)
    panel.result.setCurrentNode(node)
    assert "Portal vein: " in panel.summary.text
    user.click(panel.trace)
    assert same(masks_of(node, volume), start)
    assert (
        dice(mask_of(panel.result.currentNode(), "portal_vein", volume), start["portal_vein"])
        > 0.93
    )


def test_a_drawn_curve_makes_a_tube_where_nothing_shows(panel, result, volume, scene):
    node = result.segmentation
    panel.result.setCurrentNode(node)
    before = mask_of(node, "portal_tree", volume)
    user.click(panel.review.draw)
    curve = scene.GetNodeByID(slicer.modules.markups.logic().GetActiveListID())
    line = np.array([(-30, -30, -15), (-45, -35, -15), (-60, -35, -12)])
    followed(node, lambda: [curve.AddControlPoint(point) for point in flip_points(line).tolist()])
    added = mask_of(node, "portal_tree", volume) & ~before
    assert added.sum() * grid_of(volume).voxel_ml == pytest.approx(0.7, abs=0.35)
    assert branch_of(curve).radii_mm[1] == pytest.approx(2.5, abs=1)


def test_the_slider_looks_across_the_branch_and_next_visits_each_place(panel, result, views, scene):
    places = [{"reason": "metal", "branch": "B", "lps_mm": [n, 2, 30 * n]} for n in range(2)]
    report = result.report | {"places_to_review": places}
    result.segmentation.SetAttribute("LiverVessels.Report", json.dumps(report))
    panel.result.setCurrentNode(result.segmentation)
    choose(panel, named(result.segmentation, "Main"))
    panel.review.branches.walk.value = 50
    red, _, blue = np.moveaxis(views[0].picture().astype(int), -1, 0)
    pieces = ndimage.label(ndimage.binary_fill_holes(blue > red + 40))[0]
    rows, columns = np.nonzero(pieces == pieces[240, 240])
    assert np.array([np.ptp(rows), np.ptp(columns)]) * 220 / 480 == pytest.approx(15, abs=4)
    for key, wanted in ((panel.review.next, 0), (panel.review.next, 1), (panel.review.previous, 0)):
        user.click(key)
        matrix = slicer.util.arrayFromVTKMatrix(views[0].node.GetSliceToRAS())
        assert flip_points(matrix[:3, 3]) == pytest.approx(places[wanted]["lps_mm"])
        assert abs(matrix[2, 2]) == 1
        assert panel.review.place.text == f"{wanted + 1} of 2: metal (b)"


def test_paint_opens_the_editor_on_this_result(panel, result, volume, scene, monkeypatch):
    opened = []
    monkeypatch.setattr(slicer.util, "selectModule", opened.append)
    panel.result.setCurrentNode(result.segmentation)
    user.click(panel.review.paint)
    editor = scene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    assert opened == ["SegmentEditor"]
    assert (editor.GetSegmentationNode(), editor.GetSourceVolumeNode()) == (
        result.segmentation,
        volume,
    )
    assert editor.GetOverwriteMode() == editor.OverwriteNone


def test_a_brought_segmentation_is_traced_named_and_left_alone(panel, scene, volume, phantom):
    theirs = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    theirs.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for name, mask in (("Liver", phantom.organs["liver"]), ("V. portae", phantom.portal)):
        segment = theirs.GetSegmentation().AddEmptySegment("", name)
        paint(theirs, volume, segment, mask)
    panel.result.setCurrentNode(theirs)
    assert not panel.export.run.button.enabled
    user.click(panel.trace)
    node = panel.result.currentNode()
    assert node is not theirs and theirs.GetSegmentation().GetNumberOfSegments() == 2
    assert np.array_equal(mask_of(node, "portal_tree", volume), phantom.portal.array)
    names = {row["name"].rstrip(" 123") for row in report_of(node)["branches"]}
    assert names >= {branch.name for branch in portal_tree() if branch.name.endswith("vein")}
    assert_tract_is_current(node, volume)


def test_hardening_everything_keeps_it_correctable_and_hardening_part_says_why(
    logic, scene, volume, phantom_result
):
    moved(scene, volume)
    result = added(volume, phantom_result)
    node, start = result.segmentation, masks_of(result.segmentation, volume)
    volume.HardenTransform()
    with pytest.raises(InputError, match="hardened"):
        logic.correct(result).update()
    user.wait_until(lambda: not node.GetDisplayNode().GetSegmentVisibility("chbt"))
    for part in (node, node.GetNodeReference(ENDS), *result.centerlines):
        part.HardenTransform()
    user.wait_until(lambda: node.GetDisplayNode().GetSegmentVisibility("chbt"))
    assert same(masks_of(node, volume), start)
    assert "corrected" not in report_of(node)
    logic.correct(result).delete(named(node, "Left portal vein"))
    assert 0.7 < dice(mask_of(node, "portal_vein", volume), start["portal_vein"]) < 0.93


def test_a_copy_of_a_result_does_not_follow_its_curves(logic, scene, result, volume):
    copy = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    copy.CopyContent(result.segmentation)  # What Slicer's Clone does.
    start = masks_of(copy, volume)
    followed(result.segmentation, lambda: scene.RemoveNode(named(result.segmentation, "Main")))
    assert same(masks_of(copy, volume), start)
    with pytest.raises(InputError, match="trace"):
        logic.correct(copy)


def test_deleting_nodes_is_harmless(panel, logic, scene, result, volume):
    node = result.segmentation
    panel.result.setCurrentNode(node)
    node.GetSegmentation().RemoveSegment("portal_tree")
    scene.RemoveNode(node.GetNodeReference(ENDS))
    followed(node, lambda: [scene.RemoveNode(curve) for curve in result.centerlines])
    assert not mask_of(node, "portal_vein", volume).any()
    logic.correct(node).undo()
    assert len(curves_of(node)) == len(result.centerlines)
    assert_tract_is_current(node, volume)
    scene.RemoveNode(volume)
    user.wait_until(lambda: "deleted" in panel.warnings.text)
    user.click(panel.review.retrace)
    assert "deleted" in panel.review.status.text


def test_a_non_linear_parent_is_refused_by_name(logic, scene, volume):
    bend = scene.AddNewNodeByClass("vtkMRMLTransformNode", "Breathing")
    bend.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    volume.SetAndObserveTransformNodeID(bend.GetID())
    with pytest.raises(InputError, match="non-linear transform Breathing"):
        logic.segment(volume)


def test_the_dose_check_follows_corrections(panel, scene, result, phantom, monkeypatch):
    shown = []
    monkeypatch.setattr("livervessels.widgets.desktop.show_chart", shown.append)
    dose = add_volume_node(
        scene, phantom.ct.with_array(np.full(phantom.ct.array.shape, 30.0)), "Dose"
    )
    panel.result.setCurrentNode(result.segmentation)
    panel.dose.widget.collapsed = False
    panel.dose.volume.setCurrentNode(dose)
    user.click(panel.dose.check)
    assert "fractions" in panel.dose.warnings.text
    panel.dose.fractions.value = 5
    user.click(panel.dose.check)
    for margin in (15, 5):
        panel.review.margin.value = margin
        tract_cc = report_of(result.segmentation)["measurements"]["chbt_ml"]
        assert f"VBED10 40 (26.2 Gy): {tract_cc:.1f} cc" in panel.dose.figures.text
        table = shown[0].GetNthPlotSeriesNode(0).GetTableNode().GetTable()
        assert table.GetValue(0, 1).ToDouble() == pytest.approx(tract_cc, abs=0.01)
    assert "Mean BED10: 48.0 Gy" in panel.dose.figures.text
    assert "limits are for 15 mm" in panel.dose.warnings.text
    panel.result.setCurrentNode(None)
    assert not panel.dose.figures.text
    assert shown[0].GetScene() is None


def test_a_volume_loaded_from_dicom_exports_without_being_asked_for_it(
    logic, scene, phantom, tmp_path
):
    paths = write_dicom(phantom.ct, tmp_path / "in")
    first, *_ = (path.rename(path.with_name(f"ct{k:03}.dcm")) for k, path in enumerate(paths))
    result = logic.segment(slicer.modules.volumes.logic().AddArchetypeVolume(str(first), "CT"))
    files = logic.export(result, tmp_path / "out")
    assert {"rtstruct.dcm", "seg.dcm", "chbt.stl", "branches.csv"} <= {file.name for file in files}
    assert [file.name for file in files if b"Secret" in file.read_bytes()] == [
        "rtstruct.dcm",
        "seg.dcm",
    ]
    with pytest.raises(InputError, match="already holds"):
        logic.export(result, tmp_path / "out")


def test_a_training_case_holds_the_correction_and_no_name(panel, logic, result, volume, tmp_path):
    volume.SetName("Secret")
    logic.correct(result).delete(named(result.segmentation, "Splenic"))
    panel.result.setCurrentNode(result.segmentation)
    panel.export.cases.currentPath = str(tmp_path)
    user.click(panel.export.save_case)
    user.click(panel.export.save_case)
    first, second = sorted(tmp_path.iterdir())
    assert first.name.split("_")[0] == second.name.split("_")[0]
    assert not any(b"Secret" in bytes(file) + file.read_bytes() for file in first.iterdir())
    labels = read_volume(first / "labels.nrrd").array
    assert np.array_equal(labels == 1, mask_of(result.segmentation, "portal_tree", volume))
    assert np.array_equal(read_volume(first / "ct.nrrd").array, slicer.util.arrayFromVolume(volume))
