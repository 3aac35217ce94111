"""From values to new nodes. No node that is already in the scene is ever changed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import slicer
import slicer.util

from livervessels.scene.inputs import grid_of
from livervessels.scene.markups import add_branch, curves_of, show_ends
from livervessels.scene.nodes import add_beside, parent_item
from livervessels.scene.segments import add_segment
from livervessels.values.drawing import Drawing, pack_drawing, pack_map
from livervessels.values.errors import InputError
from livervessels.values.frames import affine_to_ras
from livervessels.values.progress import Steps
from livervessels.values.segment import Segment
from livervessels.values.volume import Volume

REPORT, DRAWING, MAP = "LiverVessels.Report", "LiverVessels.Drawing", "LiverVessels.Map"
VOLUME = "LiverVessels.Volume"


@dataclass(frozen=True, eq=False)
class SceneResult:
    """A segmentation node, one curve node a branch, and the content of `report.json`.

    `volume` is the node that was segmented, which for a sweep is new.
    """

    segmentation: "slicer.vtkMRMLSegmentationNode"
    centerlines: list["slicer.vtkMRMLMarkupsCurveNode"]
    report: dict[str, Any]
    volume: "slicer.vtkMRMLVolumeNode"


def add_result(
    source: "slicer.vtkMRMLVolumeNode",
    title: str,
    segments: list[Segment],
    drawing: Drawing,
    enhancement: Volume,
    report: dict[str, Any],
) -> Steps[SceneResult]:
    """Add the nodes beside `source`, in its study and under its transform: all of them, or none."""
    scene, scan = source.GetScene(), grid_of(source)
    texts = {REPORT: json.dumps(report), MAP: pack_map(enhancement, scan)}
    yield
    texts[DRAWING] = pack_drawing(drawing, scan)
    yield
    name = scene.GenerateUniqueName(f"{source.GetName()} {title}")
    node = add_beside(source, "vtkMRMLSegmentationNode", name, parent_item(source))
    node.SetReferenceImageGeometryParameterFromVolumeNode(source)
    parts: list[Callable[[], Any]] = [
        partial(add_segment, node, segment, scan) for segment in segments
    ]
    parts += [partial(add_branch, node, branch) for branch in drawing.branches]
    added = [node]
    try:
        for add in parts:
            added.append(add())
            yield
            if node.GetScene() is None:
                raise InputError("The result was deleted while it was being added.")
    except BaseException:
        for part in filter(None, added):
            if part.GetScene() and not scene.IsClosing():
                scene.RemoveNode(part)
        raise
    if len(drawing.ends_lps):
        show_ends(node, drawing.ends_lps)
    # As attributes, these are saved, and deleted, with the segmentation and never apart from it.
    for attribute, text in texts.items():
        node.SetAttribute(attribute, text)
    node.SetNodeReferenceID(VOLUME, source.GetID())
    return SceneResult(node, curves_of(node), report, source)


def add_volume_node(
    scene: "slicer.vtkMRMLScene", volume: Volume, name: str
) -> "slicer.vtkMRMLScalarVolumeNode":
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(affine_to_ras(volume.affine)))
    slicer.util.updateVolumeFromArray(node, volume.array)
    node.CreateDefaultDisplayNodes()
    return node


def report_of(segmentation: "slicer.vtkMRMLSegmentationNode") -> dict[str, Any]:
    """Empty for a segmentation that is not one of ours."""
    return dict(json.loads(segmentation.GetAttribute(REPORT) or "{}"))
