"""From values to new nodes. No node that is already in the scene is ever changed."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import slicer.util
from vtk.util.numpy_support import numpy_to_vtk

from livervessels.scene.inputs import grid_of
from livervessels.scene.radii import attach_radii
from livervessels.values.frames import affine_to_ras, flip_points
from livervessels.values.segment import CURVE_COLOUR, Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid, Volume

REPORT_ATTRIBUTE = "LiverVessels.Report"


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
    branches: list[Branch],
    report: dict[str, Any],
) -> SceneResult:
    """Add the nodes beside `source`, in its study and under its transform."""
    scene = source.GetScene()
    hierarchy = scene.GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(source)
    study = hierarchy.GetItemParent(item) if item else hierarchy.GetSceneItemID()
    name = scene.GenerateUniqueName(f"{source.GetName()} {title}")
    segmentation = _add_beside(source, "vtkMRMLSegmentationNode", name, study)
    segmentation.SetAttribute(REPORT_ATTRIBUTE, json.dumps(report))
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(source)
    _fill_segmentation(segmentation, segments, grid_of(source))
    folder = hierarchy.CreateFolderItem(study, f"{name} centerlines")
    hierarchy.SetItemExpanded(folder, False)
    curves = []
    for branch in branches:
        # Unique, or saving two results into one folder would give their curves one file name.
        curve_name = scene.GenerateUniqueName(branch.name)
        curves.append(_add_beside(source, "vtkMRMLMarkupsCurveNode", curve_name, folder))
        _fill_curve(curves[-1], branch)
    return SceneResult(segmentation, curves, report, source)


def add_volume_node(
    scene: "slicer.vtkMRMLScene", volume: Volume, name: str
) -> "slicer.vtkMRMLScalarVolumeNode":
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(affine_to_ras(volume.affine)))
    slicer.util.updateVolumeFromArray(node, volume.array)
    node.CreateDefaultDisplayNodes()
    return node


def report_of(segmentation: "slicer.vtkMRMLSegmentationNode") -> dict[str, Any]:
    return dict(json.loads(segmentation.GetAttribute(REPORT_ATTRIBUTE)))


def _add_beside(
    source: "slicer.vtkMRMLVolumeNode", kind: str, name: str, parent_item: int
) -> "slicer.vtkMRMLDisplayableNode":
    scene = source.GetScene()
    node = scene.AddNewNodeByClass(kind, name)
    node.CreateDefaultDisplayNodes()
    hierarchy = scene.GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(parent_item, node)
    hierarchy.SetItemParent(item, parent_item)
    node.SetAndObserveTransformNodeID(source.GetTransformNodeID())
    return node


def _fill_segmentation(
    node: "slicer.vtkMRMLSegmentationNode", segments: list[Segment], grid: Grid
) -> None:
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(node):
        for segment in segments:
            made = slicer.vtkSegment()
            made.SetName(segment.name)
            made.SetColor(segment.colour)
            made.SetTerminology(segment.terminology)
            # A labelmap of its own, so that overlapping segments stay whole.
            made.AddRepresentation("Binary labelmap", _labelmap(segment, grid))
            node.GetSegmentation().AddSegment(made, segment.id)
    node.CreateClosedSurfaceRepresentation()
    for segment in segments:
        display.SetSegmentOpacity3D(segment.id, 0.4 * segment.prominence)
        display.SetSegmentOpacity2DFill(segment.id, 0.6 * segment.prominence)


def _labelmap(segment: Segment, grid: Grid) -> "slicer.vtkOrientedImageData":
    image = slicer.vtkOrientedImageData()
    if not np.array_equal(grid.affine[:3, :3], segment.mask.affine[:3, :3]):
        grid = segment.mask.grid  # A coarse mask stays coarse, and quick to draw, until edited.
    window = grid.window_of(segment.mask.grid)
    image.SetExtent([end for part in window[::-1] for end in (part.start, part.stop - 1)])
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(affine_to_ras(grid.affine)))
    image.GetPointData().SetScalars(numpy_to_vtk(segment.mask.array.astype(np.uint8).ravel(), True))
    return image


def _fill_curve(node: "slicer.vtkMRMLMarkupsCurveNode", branch: Branch) -> None:
    with slicer.util.NodeModify(node):
        node.SetCurveTypeToLinear()  # A spline could swing out of a narrow vessel.
        for point in flip_points(branch.points_lps):
            node.AddControlPoint(point.tolist())
    attach_radii(node, branch.radii_mm)
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetSelectedColor(CURVE_COLOUR)
        display.SetPropertiesLabelVisibility(False)
        display.SetGlyphScale(1.5)
        display.SetLineThickness(0.4)
