"""From values to new nodes. No node that is already in the scene is ever changed."""

import json
from typing import Any

import slicer
import slicer.util

from livervessels.scene.correction import correction_of
from livervessels.scene.inputs import grid_of
from livervessels.scene.markups import add_branch, curves_of, show_ends
from livervessels.scene.nodes import add_beside, new_node, parent_item
from livervessels.scene.result import DRAWING, MAP, REPORT, VOLUME, SceneResult
from livervessels.scene.segments import add_segment, new_segment, stamp_of
from livervessels.values.drawing import Drawing, pack_drawing, pack_map
from livervessels.values.errors import InputError
from livervessels.values.frames import affine_to_ras
from livervessels.values.progress import Steps
from livervessels.values.segment import Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Volume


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
    filled = {}
    for segment in segments:
        filled[segment.id] = new_segment(segment, scan)
        yield
    name = scene.GenerateUniqueName(f"{source.GetName()} {title}")
    node = add_beside(source, new_node(scene, "vtkMRMLSegmentationNode", name), parent_item(source))
    node.SetReferenceImageGeometryParameterFromVolumeNode(source)
    parts: list[Segment | Branch] = [*segments, *drawing.branches]
    added, stamps = [node], {}
    try:
        for part in parts:
            if isinstance(part, Segment):
                add_segment(node, part, filled[part.id])
                stamps[part.id] = stamp_of(node, part.id)
            else:
                added.append(add_branch(node, part))
            yield
            if node.GetScene() is None:
                raise InputError("The result was deleted while it was being added.")
    except BaseException:
        for made in added:
            if made.GetScene() and not scene.IsClosing():
                scene.RemoveNode(made)
        raise
    if len(drawing.ends_lps):
        show_ends(node, drawing.ends_lps)
    # As attributes, these are saved, and deleted, with the segmentation and never apart from it.
    for attribute, text in texts.items():
        node.SetAttribute(attribute, text)
    node.SetNodeReferenceID(VOLUME, source.GetID())
    correction_of(node).ledger.remember(drawing, stamps)
    return SceneResult(node, curves_of(node), report, source)


def add_volume_node(
    scene: "slicer.vtkMRMLScene", volume: Volume, name: str
) -> "slicer.vtkMRMLScalarVolumeNode":
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(affine_to_ras(volume.affine)))
    slicer.util.updateVolumeFromArray(node, volume.array)
    node.CreateDefaultDisplayNodes()
    return node
