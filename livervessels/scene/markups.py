"""A result's curves, and the points that end its SBRT extent. The segmentation refers to them."""

import re

import numpy as np
import slicer
import slicer.util

from livervessels.scene.nodes import add_beside, new_node, parent_item
from livervessels.scene.radii import placed_points, radii_of, set_radii
from livervessels.values.frames import flip_points
from livervessels.values.segment import CURVE_COLOUR
from livervessels.values.tree import Branch

CURVE, ENDS, SEGMENT = "LiverVessels.Curve", "LiverVessels.Ends", "LiverVessels.Segment"
_NAME, _START = "LiverVessels.Name", "Start"


def curves_of(result: "slicer.vtkMRMLSegmentationNode") -> list["slicer.vtkMRMLMarkupsCurveNode"]:
    count = result.GetNumberOfNodeReferences(CURVE)
    return list(filter(None, (result.GetNthNodeReference(CURVE, n) for n in range(count))))


def points_of(node: "slicer.vtkMRMLMarkupsNode") -> np.ndarray:
    points = [node.GetNthControlPointPosition(n) for n in placed_points(node)]
    return flip_points(np.reshape(points, (-1, 3)))


def branch_of(curve: "slicer.vtkMRMLMarkupsCurveNode") -> Branch:
    given, name = curve.GetAttribute(_NAME) or "", curve.GetName()
    name = given if re.sub(r"_\d+$", "", name) == given else name
    return Branch(name, points_of(curve), radii_of(curve), None, curve.GetAttribute(SEGMENT))


def add_branch(
    result: "slicer.vtkMRMLSegmentationNode", branch: Branch
) -> "slicer.vtkMRMLMarkupsCurveNode":
    scene = result.GetScene()
    curve = new_node(scene, "vtkMRMLMarkupsCurveNode", "")
    set_name(curve, branch.name, scene)
    curve.SetCurveTypeToLinear()  # A spline could swing out of a narrow vessel.
    fill_curve(curve, branch_of(curve), branch)
    add_beside(result, curve, _folder(result))
    _style(curve, CURVE_COLOUR, 1.5)
    result.AddNodeReferenceID(CURVE, curve.GetID())
    return curve


def set_name(
    curve: "slicer.vtkMRMLMarkupsCurveNode", name: str, scene: "slicer.vtkMRMLScene"
) -> None:
    # Unique, or saving two results into one folder would give their curves one file name.
    curve.SetName(scene.GenerateUniqueName(name))
    curve.SetAttribute(_NAME, name)


def show_branches(
    result: "slicer.vtkMRMLSegmentationNode",
    curves: list["slicer.vtkMRMLMarkupsCurveNode"],
    branches: list[Branch],
) -> None:
    """Turn `curves` into `branches`. One that keeps its points or its name keeps its node."""
    free = [(curve, branch_of(curve)) for curve in curves]
    chosen: dict[int, tuple[slicer.vtkMRMLMarkupsCurveNode, Branch]] = {}
    for alike in (_same_line, lambda first, second: first.name == second.name):
        for number, branch in enumerate(branches):
            places = (n for n, (_, had) in enumerate(free) if alike(had, branch))
            if number not in chosen and (place := next(places, None)) is not None:
                chosen[number] = free.pop(place)
    for curve, _ in free:
        result.GetScene().RemoveNode(curve)
    for number, branch in enumerate(branches):
        if number in chosen:
            fill_curve(*chosen[number], branch)
        else:
            add_branch(result, branch)


def fill_curve(curve: "slicer.vtkMRMLMarkupsCurveNode", had: Branch, branch: Branch) -> None:
    """Turn a curve that shows `had` into `branch`."""
    if had.name != branch.name:
        set_name(curve, branch.name, curve.GetScene())
    curve.SetAttribute(SEGMENT, branch.segment)
    if moved := not _same_line(had, branch):
        _set_points(curve, branch.points_lps)
    if moved or not np.array_equal(had.radii_mm, branch.radii_mm):
        set_radii(curve, branch.radii_mm)


def ends_of(result: "slicer.vtkMRMLSegmentationNode", stored_lps: np.ndarray) -> np.ndarray:
    """The start and then the ends. The stored ones stand in for a deleted start or list."""
    node = result.GetNodeReference(ENDS)
    if node is None:
        return stored_lps
    points = points_of(node)
    start = np.array([node.GetNthControlPointLabel(n) == _START for n in placed_points(node)], bool)
    return np.vstack([points[start][:1] if start.any() else stored_lps[:1], points[~start]])


def show_ends(result: "slicer.vtkMRMLSegmentationNode", ends_lps: np.ndarray) -> None:
    node = result.GetNodeReference(ENDS)
    if node is None:
        node = new_node(
            result.GetScene(), "vtkMRMLMarkupsFiducialNode", f"{result.GetName()} extent"
        )
        add_beside(result, node, parent_item(result))
        node.SetControlPointLabelFormat("End")
        _style(node, (1.0, 0.25, 0.2), 3.0)
        node.GetDisplayNode().SetOccludedVisibility(True)
        node.GetDisplayNode().SetSnapMode(slicer.vtkMRMLMarkupsDisplayNode.SnapModeUnconstrained)
        result.SetNodeReferenceID(ENDS, node.GetID())
    if not same_points(points_of(node), ends_lps):
        _set_points(node, ends_lps)
        for number in range(len(ends_lps)):
            node.SetNthControlPointLabel(number, "End" if number else _START)


def same_points(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and bool(np.abs(first - second).max(initial=0) < 1e-3)


def _same_line(first: Branch, second: Branch) -> bool:
    return same_points(first.points_lps, second.points_lps)


def _set_points(node: "slicer.vtkMRMLMarkupsNode", points_lps: np.ndarray) -> None:
    with slicer.util.NodeModify(node):
        while node.GetNumberOfControlPoints() > len(points_lps):
            node.RemoveNthControlPoint(node.GetNumberOfControlPoints() - 1)
        for number, point in enumerate(flip_points(points_lps).tolist()):
            if number < node.GetNumberOfControlPoints():
                node.SetNthControlPointPosition(number, *point)
            else:
                node.AddControlPoint(point)


def _style(node: "slicer.vtkMRMLMarkupsNode", colour: tuple[float, ...], size: float) -> None:
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetSelectedColor(colour)
        display.SetPropertiesLabelVisibility(False)
        display.SetGlyphScale(size)
        display.SetLineThickness(0.4)


def _folder(result: "slicer.vtkMRMLSegmentationNode") -> int:
    if first := result.GetNodeReference(CURVE):
        return parent_item(first)
    hierarchy = result.GetScene().GetSubjectHierarchyNode()
    folder = hierarchy.CreateFolderItem(parent_item(result), f"{result.GetName()} centerlines")
    hierarchy.SetItemExpanded(folder, False)
    return int(folder)
