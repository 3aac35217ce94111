"""Where new nodes go, and how the frames of two nodes relate."""

import numpy as np
import slicer
import slicer.util
import vtk

from livervessels.values.errors import InputError
from livervessels.values.frames import RAS_TO_LPS


def parent_item(node: "slicer.vtkMRMLNode") -> int:
    """The study or folder that holds a node."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    return int(hierarchy.GetItemParent(item) if item else hierarchy.GetSceneItemID())


def new_node(scene: "slicer.vtkMRMLScene", kind: str, name: str) -> "slicer.vtkMRMLNode":
    """With the scene's defaults, but not yet in it, where every change costs far more."""
    node = scene.CreateNodeByClass(kind)
    node.UnRegister(None)  # Python now holds the only reference.
    node.SetName(name)
    return node


def add_beside(
    source: "slicer.vtkMRMLTransformableNode", node: "slicer.vtkMRMLDisplayableNode", folder: int
) -> "slicer.vtkMRMLDisplayableNode":
    """Add a new node to `folder`, under the transform of `source`."""
    scene = source.GetScene()
    scene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    hierarchy = scene.GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(folder, node)
    hierarchy.SetItemParent(item, folder)
    node.SetAndObserveTransformNodeID(source.GetTransformNodeID())
    return node


def between_frames(
    source: "slicer.vtkMRMLTransformableNode", target: "slicer.vtkMRMLTransformableNode | None"
) -> np.ndarray:
    """The matrix, in LPS, from one node's own frame to another's or to the world's."""
    parents = source.GetParentTransformNode(), target.GetParentTransformNode() if target else None
    for parent in filter(None, parents):
        if not parent.IsTransformToWorldLinear():
            raise InputError(
                f"The non-linear transform {parent.GetName()} would falsify every length: "
                "harden it first."
            )
    matrix = vtk.vtkMatrix4x4()
    slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(*parents, matrix)
    return np.asarray(RAS_TO_LPS @ slicer.util.arrayFromVTKMatrix(matrix) @ RAS_TO_LPS)
