"""Pointing the slice and 3D views at a result."""

import numpy as np
import slicer
import slicer.util

from livervessels.values.frames import flip_points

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
