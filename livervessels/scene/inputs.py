"""From nodes to values.

Values live in the volume node's own frame, and results get the volume's parent transform. So the
networks always see the patient as scanned, and results follow the volume wherever it is moved.
"""

import numpy as np
import slicer
import slicer.util
import vtk

from livervessels.values.errors import InputError
from livervessels.values.frames import affine_from_ras, flip_points
from livervessels.values.volume import Grid, Volume, check_shape


def volume_from_node(node: "slicer.vtkMRMLVolumeNode") -> Volume:
    """The node's voxels, not copied."""
    if not isinstance(node, slicer.vtkMRMLVolumeNode) or node.IsA("vtkMRMLLabelMapVolumeNode"):
        raise InputError("Choose a CT volume.")
    image = node.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None:
        raise InputError("The volume holds no image.")
    check_shape(image.GetDimensions(), colour=image.GetNumberOfScalarComponents() > 1)
    ijk_to_ras = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_ras)
    affine = affine_from_ras(slicer.util.arrayFromVTKMatrix(ijk_to_ras))
    return Volume(slicer.util.arrayFromVolume(node), affine)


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
