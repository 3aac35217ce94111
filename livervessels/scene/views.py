"""Pointing the views, the mouse and the Segment Editor at a result."""

import numpy as np
import slicer
import slicer.util

from livervessels.scene.nodes import between_frames
from livervessels.values.frames import flip_points
from livervessels.values.tree import Branch, points_at

_CAMERA_DISTANCE_MM = 350


def centre_views(volume: "slicer.vtkMRMLVolumeNode", point_lps: list[float]) -> None:
    """Show `volume` in the slice views, and centre all views on a point in its own frame."""
    scene, centre = volume.GetScene(), [0.0, 0.0, 0.0]
    volume.TransformPointToWorld(flip_points(point_lps).tolist(), centre)
    for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode", scene):
        composite.SetBackgroundVolumeID(volume.GetID())
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode", scene):
        view.JumpSliceByCentering(*centre)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode", scene):
        backward = -np.array(camera.GetCamera().GetDirectionOfProjection())
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(centre)
            camera.SetPosition((centre + _CAMERA_DISTANCE_MM * backward).tolist())
        camera.ResetClippingRange()


def look_across(volume: "slicer.vtkMRMLVolumeNode", branch: Branch, share: float) -> None:
    """Centre the views part of the way along a branch, with the first slice view across it."""
    places = share * branch.length_mm + np.array([-2.0, 0, 2])
    behind, here, ahead = points_at(branch.points_lps, places)
    normal = flip_points(between_frames(volume, None)[:3, :3] @ (ahead - behind))
    views = slicer.util.getNodesByClass("vtkMRMLSliceNode", volume.GetScene())
    if views and normal.any():
        normal /= np.linalg.norm(normal)
        # From the view's last sideways direction, so that the picture does not spin on the way.
        matrix = slicer.util.arrayFromVTKMatrix(views[0].GetSliceToRAS())
        normal *= np.copysign(1, normal @ np.cross(matrix[:3, 0], matrix[:3, 1]))
        up = max(
            (np.cross(normal, matrix[:3, axis]) * w for axis, w in ((0, 5), (1, 1))),
            key=np.linalg.norm,
        )
        up /= np.linalg.norm(up)
        matrix[:3, :3] = np.column_stack([np.cross(up, normal), up, normal])
        slicer.util.updateVTKMatrixFromArray(views[0].GetSliceToRAS(), matrix)
        views[0].UpdateMatrices()
    centre_views(volume, here.tolist())


def straighten_views(scene: "slicer.vtkMRMLScene") -> None:
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode", scene)[:1]:
        view.SetOrientationToDefault()


def start_placing(node: "slicer.vtkMRMLMarkupsNode") -> None:
    """The next clicks in a view add points to `node`."""
    logic = slicer.modules.markups.logic()
    logic.SetActiveList(node)
    logic.StartPlaceMode(False)


def prepare_editor(
    result: "slicer.vtkMRMLSegmentationNode",
    volume: "slicer.vtkMRMLVolumeNode",
    segment: str,
    overlap: bool,
) -> None:
    """Set the Segment Editor on one segment. With `overlap`, painting it erases no other."""
    scene = result.GetScene()
    editor = scene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    if editor is None:
        editor = slicer.vtkMRMLSegmentEditorNode()
        editor.SetSingletonTag("SegmentEditor")
        editor = scene.AddNode(editor)
    editor.SetAndObserveSegmentationNode(result)
    editor.SetAndObserveSourceVolumeNode(volume)
    editor.SetSelectedSegmentID(segment)
    editor.SetOverwriteMode(editor.OverwriteNone if overlap else editor.OverwriteAllSegments)
