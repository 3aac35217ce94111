"""A segmentation that the user brought, copied into a result that can be corrected."""

from typing import Any

import numpy as np
import slicer

from livervessels.ct import result as ct
from livervessels.registration.labels import Veins, kinds_of
from livervessels.scene.inputs import grid_of
from livervessels.scene.nodes import between_frames
from livervessels.scene.outputs import add_result
from livervessels.scene.result import SceneResult
from livervessels.scene.segments import read_mask, segment_names
from livervessels.values.drawing import Drawing
from livervessels.values.errors import InputError
from livervessels.values.progress import completed
from livervessels.values.segment import Style, styled
from livervessels.values.volume import Grid, Volume


def veins_in(node: "slicer.vtkMRMLSegmentationNode", segment: str = "") -> dict[str, int]:
    """The kinds of the segments that are veins, by ID; or of one, given by its ID or name."""
    if not isinstance(node, slicer.vtkMRMLSegmentationNode):
        raise InputError("Choose a segmentation.")
    names = segment_names(node)
    if segment:
        names = {key: name for key, name in names.items() if segment in (key, name)}
    if not names:
        raise InputError(f"The segmentation has no segment {segment}".strip() + ".")
    kinds = kinds_of(list(names.values()))
    return {key: kind for key, kind in zip(names, kinds, strict=True) if kind}


def world_veins(node: "slicer.vtkMRMLSegmentationNode") -> Veins:
    kinds = veins_in(node)
    matrix = between_frames(node, None)
    masks = {key: read_mask(node, key) for key in kinds}
    return [(kinds[key], Volume(mask.array, matrix @ mask.affine)) for key, mask in masks.items()]


def mask_over(
    node: "slicer.vtkMRMLSegmentationNode", segments: list[str], volume: "slicer.vtkMRMLVolumeNode"
) -> Volume:
    """The union of some segments, on a part of the volume's grid."""
    scan = grid_of(volume)
    there = Grid(scan.shape, between_frames(volume, node) @ scan.affine)
    whole = np.zeros(scan.shape, bool)
    for segment in segments:
        mask = read_mask(node, segment, there)
        whole[there.window_of(mask.grid)] |= mask.array
    return Volume(whole, scan.affine)


def add_brought(
    volume: "slicer.vtkMRMLVolumeNode",
    drawing: Drawing,
    styles: dict[str, Style],
    findings: dict[str, Any],
) -> SceneResult:
    from livervessels.editing.findings import brought_report

    first, *others = (mask for name, mask in drawing.masks.items() if name != ct.TRACT)
    for other in others:
        first = first.united(other)
    as_map = first.with_array(first.array * np.uint8(255))
    report = brought_report(drawing, findings)
    segments = styled(styles, drawing.masks)
    return completed(add_result(volume, "traced", segments, drawing, as_map, report))
