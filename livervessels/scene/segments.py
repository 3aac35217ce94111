"""Masks into and out of a segmentation node, in the node's own frame."""

import numpy as np
import slicer
import slicer.util
import vtk

from livervessels.scene.inputs import image_voxels
from livervessels.values.cropping import tight
from livervessels.values.frames import affine_from_ras, affine_to_ras
from livervessels.values.segment import Segment
from livervessels.values.volume import Grid, Volume

LABELMAP = "Binary labelmap"


def new_segment(segment: Segment, scan: Grid) -> "slicer.vtkSegment":
    made = slicer.vtkSegment()
    made.SetName(segment.name)
    made.SetColor(segment.colour)
    made.SetTerminology(segment.terminology)
    # A labelmap of its own, so that overlapping segments stay whole.
    made.AddRepresentation(LABELMAP, _labelmap(segment.mask, scan))
    return made


def add_segment(
    node: "slicer.vtkMRMLSegmentationNode", segment: Segment, made: "slicer.vtkSegment"
) -> None:
    """`made` is from `new_segment`. Each of the two can take a whole turn of the interface."""
    segmentation, display = node.GetSegmentation(), node.GetDisplayNode()
    # Surface nets with their own smoothing are five times as quick as the default.
    segmentation.SetConversionParameter("Conversion method", "1")
    segmentation.SetConversionParameter("SurfaceNets smoothing", "1")
    segmentation.AddSegment(made, segment.id)
    node.CreateClosedSurfaceRepresentation()
    display.SetSegmentOpacity3D(segment.id, 0.4 * segment.prominence)
    display.SetSegmentVisibility3D(segment.id, segment.prominence > 0)
    display.SetSegmentOpacity2DFill(segment.id, 0.6 * segment.prominence)


def segment_names(node: "slicer.vtkMRMLSegmentationNode") -> dict[str, str]:
    """By ID."""
    segmentation = node.GetSegmentation()
    return {name: segmentation.GetSegment(name).GetName() for name in segmentation.GetSegmentIDs()}


def stamp_of(node: "slicer.vtkMRMLSegmentationNode", name: str) -> int | None:
    """A number that changes with a segment's voxels, or None if the segment is gone."""
    segment = node.GetSegmentation().GetSegment(name)
    image = None if segment is None else segment.GetRepresentation(LABELMAP)
    return None if image is None else int(image.GetMTime())


def read_mask(
    node: "slicer.vtkMRMLSegmentationNode", name: str, scan: Grid | None = None
) -> Volume:
    """A segment on a part of `scan`, or else on its own grid."""
    from livervessels.methods.sampling import moved_onto

    node.CreateBinaryLabelmapRepresentation()
    segment = node.GetSegmentation().GetSegment(name)
    image, matrix = segment.GetRepresentation(LABELMAP), vtk.vtkMatrix4x4()
    if image is None or image.IsEmpty() or image.GetPointData().GetScalars() is None:
        return Volume(np.zeros((1, 1, 1), bool), scan.affine if scan else np.eye(4))
    image.GetImageToWorldMatrix(matrix)
    affine = affine_from_ras(slicer.util.arrayFromVTKMatrix(matrix))
    affine[:, 3] += affine[:, :3] @ image.GetExtent()[4::-2]
    mask = tight(Volume(image_voxels(image) == segment.GetLabelValue(), affine))
    return moved_onto(mask, scan) if scan else mask


def write_mask(node: "slicer.vtkMRMLSegmentationNode", name: str, mask: Volume, scan: Grid) -> None:
    """Replace one segment's voxels and surface. Those that shared its labelmap stay whole."""
    node.GetSegmentation().SeparateSegmentLabelmap(name)
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    logic.SetBinaryLabelmapToSegment(_labelmap(mask, scan), node, name, logic.MODE_REPLACE)


def lies_on(node: "slicer.vtkMRMLSegmentationNode", scan: Grid) -> bool:
    """Whether the node's reference geometry is still that of `scan`."""
    converter, matrix = slicer.vtkSegmentationConverter, vtk.vtkMatrix4x4()
    text = node.GetSegmentation().GetConversionParameter(
        converter.GetReferenceImageGeometryParameterName()
    )
    converter.DeserializeImageGeometry(text, matrix, [0] * 6)
    return np.allclose(
        affine_from_ras(slicer.util.arrayFromVTKMatrix(matrix)), scan.affine, atol=0.01
    )


def _labelmap(mask: Volume, grid: Grid) -> "slicer.vtkOrientedImageData":
    image = slicer.vtkOrientedImageData()
    if mask.array.size == 1:  # VTK cannot look for a surface in a lone voxel.
        mask = mask.with_array(np.pad(mask.array, (0, 2)))
    if not np.allclose(grid.affine[:3, :3], mask.affine[:3, :3], atol=1e-4):
        grid = mask.grid  # A coarse mask stays coarse, and quick to draw, until edited.
    window = grid.window_of(mask.grid)
    image.SetExtent([end for part in window[::-1] for end in (part.start, part.stop - 1)])
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(affine_to_ras(grid.affine)))
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    image_voxels(image)[:] = mask.array.view(np.uint8)
    return image
