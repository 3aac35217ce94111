"""Putting an ultrasound result where the preoperative scan is."""

from dataclasses import dataclass

import numpy as np
import slicer
import slicer.util

from livervessels.registration.result import Alignment
from livervessels.scene.markups import curves_of, points_of
from livervessels.scene.nodes import between_frames
from livervessels.scene.result import VOLUME
from livervessels.scene.views import centre_views
from livervessels.values.errors import InputError
from livervessels.values.frames import RAS_TO_LPS, flip_points
from livervessels.values.volume import mapped


@dataclass(frozen=True, eq=False)
class SceneAlignment:
    """`transform` is the new parent of the ultrasound's volume, segmentation and curves."""

    transform: "slicer.vtkMRMLLinearTransformNode"
    alignment: Alignment


def landmark_pair(
    node: "slicer.vtkMRMLMarkupsNode", result: "slicer.vtkMRMLSegmentationNode"
) -> np.ndarray:
    """The first point in the result's own frame, and the second in the world's."""
    if not isinstance(node, slicer.vtkMRMLMarkupsNode) or len(points := points_of(node)) != 2:
        raise InputError(
            "The landmarks must be two points: in the ultrasound, then in the other scan."
        )
    frames = between_frames(node, result), between_frames(node, None)
    return np.array(list(map(mapped, points, frames)))


def apply_alignment(
    result: "slicer.vtkMRMLSegmentationNode",
    preoperative: "slicer.vtkMRMLSegmentationNode",
    alignment: Alignment,
) -> SceneAlignment:
    scene, volume = result.GetScene(), result.GetNodeReference(VOLUME)
    name = scene.GenerateUniqueName("Ultrasound to preoperative")
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode", name)
    transform.SetMatrixTransformToParent(
        slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ alignment.matrix @ RAS_TO_LPS)
    )
    for node in filter(None, (result, volume, *curves_of(result))):
        node.SetAndObserveTransformNodeID(transform.GetID())
    for node in (result, preoperative):
        node.CreateDefaultDisplayNodes()
        node.CreateClosedSurfaceRepresentation()
        node.SetDisplayVisibility(True)
    if volume:
        bounds = np.zeros(6)
        result.GetBounds(bounds)
        centre_views(volume, flip_points(bounds.reshape(3, 2).mean(axis=1)).tolist())
    return SceneAlignment(transform, alignment)
