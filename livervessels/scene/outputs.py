"""From values to new nodes. No node that is already in the scene is ever changed."""

import json
from dataclasses import dataclass
from typing import Any

import slicer
import slicer.util

from livervessels.editing.drawing import Drawing, pack_drawing, pack_map
from livervessels.scene.inputs import grid_of
from livervessels.scene.markups import add_curve, curves_of, fill_curve, show_ends
from livervessels.scene.nodes import add_beside, parent_item
from livervessels.scene.segments import add_segments
from livervessels.values.frames import affine_to_ras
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
) -> SceneResult:
    """Add the nodes beside `source`, in its study and under its transform."""
    scan, name = (
        grid_of(source),
        source.GetScene().GenerateUniqueName(f"{source.GetName()} {title}"),
    )
    node = add_beside(source, "vtkMRMLSegmentationNode", name, parent_item(source))
    node.SetReferenceImageGeometryParameterFromVolumeNode(source)
    add_segments(node, segments, scan)
    for branch in drawing.branches:
        fill_curve(add_curve(node, branch.name, branch.segment), branch)
    if len(drawing.ends_lps):
        show_ends(node, drawing.ends_lps)
    # As attributes, these are saved, and deleted, with the segmentation and never apart from it.
    node.SetAttribute(REPORT, json.dumps(report))
    node.SetAttribute(MAP, pack_map(enhancement, scan))
    node.SetAttribute(DRAWING, pack_drawing(drawing, scan))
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
