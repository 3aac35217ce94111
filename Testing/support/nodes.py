"""Reading and changing result nodes as Slicer's own tools do."""

import numpy as np
import slicer
import slicer.util
import vtk

from livervessels.scene.inputs import grid_of
from livervessels.scene.result import report_of
from livervessels.scene.segments import _labelmap
from livervessels.values.volume import Box, Volume
from support import user


def mask_of(segmentation, segment, volume):
    return slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, segment, volume) > 0


def moved(scene, node, degrees=30, shift=(50, -8, 3)):
    motion = vtk.vtkTransform()
    motion.Translate(shift)
    motion.RotateWXYZ(degrees, 1, 2, 3)
    parent = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    parent.SetMatrixTransformToParent(motion.GetMatrix())
    node.SetAndObserveTransformNodeID(parent.GetID())
    return motion


def ball(volume, centre_lps, radius_mm):
    grid, centre = grid_of(volume), np.array(centre_lps, float)
    part = grid.cropped(grid.window(Box(centre, centre).grown(radius_mm)))
    inside = np.linalg.norm(part.centres_lps() - centre, axis=-1) <= radius_mm
    return Volume(inside, part.affine).padded_to(grid)


def paint(segmentation, volume, segment, stroke, erase=False, overwrite=False):
    """One stroke through the Segment Editor's own logic."""
    scene, logic = segmentation.GetScene(), slicer.vtkSlicerSegmentEditorLogic()
    editor = scene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    logic.SetMRMLScene(scene)
    logic.SetSegmentEditorNode(editor)
    logic.SetSegmentationNode(segmentation)
    logic.SetSourceVolumeNode(volume)
    logic.SetCurrentSegmentID(segment)
    editor.SetOverwriteMode(editor.OverwriteAllSegments if overwrite else editor.OverwriteNone)
    mode = logic.ModificationModeRemove if erase else logic.ModificationModeAdd
    brush = _labelmap(stroke, stroke.grid)
    logic.ModifySegmentByLabelmap(
        segmentation, segment, brush, mode, brush.GetExtent(), False, False
    )
    logic.SetMRMLScene(None)
    scene.RemoveNode(editor)


def followed(segmentation, edit):
    """Make an edit, and wait until the result has followed it by itself."""
    before = segmentation.GetAttribute("LiverVessels.Drawing")
    edit()
    user.wait_until(lambda: segmentation.GetAttribute("LiverVessels.Drawing") != before)
    return report_of(segmentation)


def transform(matrix):
    node = slicer.vtkMRMLLinearTransformNode()
    node.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    return node


def add_sequence(scene, frames, tracked, own_poses=None):
    """The nodes that SlicerIGSIO's importer makes of a Plus file. NaN is a missing sample."""
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", "Sweep")
    sequences = {
        name: scene.AddNewNodeByClass("vtkMRMLSequenceNode", f"Sweep-{name}-Seq")
        for name in ("Image", *tracked)
    }
    for number, frame in enumerate(frames):
        image = slicer.vtkMRMLScalarVolumeNode()
        slicer.util.updateVolumeFromArray(image, frame[None])
        if own_poses is not None:
            image.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(own_poses[number]))
        sequences["Image"].SetDataNodeAtValue(image, f"{number / 20:.3f}")
        for name, matrices in tracked.items():
            if np.isfinite(matrices[number]).all():
                sequences[name].SetDataNodeAtValue(
                    transform(matrices[number]), f"{number / 20:.3f}"
                )
    for sequence in sequences.values():
        browser.AddSynchronizedSequenceNode(sequence)
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
    return browser, {name: browser.GetProxyNode(sequence) for name, sequence in sequences.items()}
