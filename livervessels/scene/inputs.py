"""From nodes to values.

Values live in the volume node's own frame, and results get the volume's parent transform. So the
networks always see the patient as scanned, and results follow the volume wherever it is moved.
"""

from collections.abc import Callable

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from livervessels.scene.nodes import between_frames
from livervessels.values.errors import InputError
from livervessels.values.frames import affine_from_ras, flip_points
from livervessels.values.grey import to_grey
from livervessels.values.volume import Grid, Volume, check_shape


def volume_from_node(
    node: "slicer.vtkMRMLVolumeNode", wanted: str, rgb_is_grey: bool = False
) -> Volume:
    """The node's voxels, not copied. `wanted` names what the user should have chosen."""
    if not isinstance(node, slicer.vtkMRMLVolumeNode) or node.IsA("vtkMRMLLabelMapVolumeNode"):
        raise InputError(f"Choose {wanted}.")
    between_frames(node, None)  # Refuses a non-linear parent.
    array = voxels_of(node)
    check_shape(array.shape[:3], colour=array.ndim > 3 and not rgb_is_grey)
    return Volume(to_grey(array) if array.ndim > 3 else array, grid_of(node).affine)


def voxels_of(node: "slicer.vtkMRMLVolumeNode") -> np.ndarray:
    return image_voxels(node.GetImageData())


def image_voxels(image: "vtk.vtkImageData | None") -> np.ndarray:
    """Not copied. Indexed (k, j, i), and then by component if there are several."""
    if image is None or (scalars := image.GetPointData().GetScalars()) is None:
        raise InputError("The volume holds no image.")
    flat = vtk_to_numpy(scalars)
    return np.asarray(flat.reshape(*image.GetDimensions()[::-1], *flat.shape[1:]))


def ijk_to_ras(node: "slicer.vtkMRMLVolumeNode") -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def grid_of(node: "slicer.vtkMRMLVolumeNode") -> Grid:
    return Grid(voxels_of(node).shape[:3], affine_from_ras(ijk_to_ras(node)))


def watch(node: "slicer.vtkMRMLNode") -> Callable[[], bool]:
    """A test that the node is still in its scene and, if a volume, has not changed or moved."""

    def state() -> tuple[object, ...]:
        scene = node.GetScene()
        image = node.GetImageData() if node.IsA("vtkMRMLVolumeNode") else None
        scalars = None if image is None else image.GetPointData().GetScalars()
        voxels = () if scalars is None else (scalars.GetMTime(), ijk_to_ras(node).tobytes())
        return scene is not None and scene.IsNodePresent(node) > 0, *voxels

    first = state()
    return lambda: state() == first


def roi_from_node(roi: "slicer.vtkMRMLMarkupsROINode", volume: "slicer.vtkMRMLVolumeNode") -> Grid:
    """The ROI, at whatever angle, in the frame of `volume`."""
    if not isinstance(roi, slicer.vtkMRMLMarkupsROINode):
        raise InputError("The region of interest must be a markups ROI.")
    to_volume = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        roi.GetParentTransformNode(), volume.GetParentTransformNode(), to_volume
    )
    to_node = slicer.util.arrayFromVTKMatrix(roi.GetObjectToNodeMatrix())
    reach = (to_node[:3, :3] * roi.GetSize()).T / 2
    ahead, behind = (
        flip_points([to_volume.TransformPoint(face) for face in to_node[:3, 3] + side * reach])
        for side in (1, -1)
    )
    return Grid.of_box(np.mean([*ahead, *behind], axis=0), ahead - behind)
