"""From a sequence of images and transforms to a sweep, in the scene's world coordinates."""

from collections.abc import Callable

import numpy as np
import slicer
import slicer.util
import vtk

from livervessels.scene.inputs import ijk_to_ras, voxels_of
from livervessels.values.errors import InputError
from livervessels.values.frames import RAS_TO_LPS
from livervessels.values.grey import to_grey
from livervessels.values.plus_config import PlusConfig
from livervessels.values.progress import Steps
from livervessels.values.sweep import Sweep
from livervessels.values.tracking import Transforms, frames_of, without_lost


def ultrasound_input(
    node: "slicer.vtkMRMLNode",
) -> "slicer.vtkMRMLVolumeNode | slicer.vtkMRMLSequenceNode":
    """The 3D volume or the sequence of frames that a volume, sequence or browser stands for."""
    if not isinstance(node, slicer.vtkMRMLNode) or node.GetScene() is None:
        raise InputError("Choose an ultrasound volume or a tracked sequence.")
    for browser in slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode", node.GetScene()):
        for images in _sequences(browser, "vtkMRMLVolumeNode"):
            shown = browser.GetProxyNode(images)
            if any(node is part for part in (browser, images, shown)):
                return images if len(voxels_of(images.GetNthDataNode(0))) == 1 else shown
    if node.IsA("vtkMRMLSequenceNode"):
        raise InputError(
            "Choose a sequence of images that a sequence browser plays with its tracking."
        )
    return node


def sweep_from_sequence(images: "slicer.vtkMRMLSequenceNode", config: PlusConfig) -> Steps[Sweep]:
    """Frames lie where the scene's transforms show them. Failing that, names chain as in Plus."""
    browser = next(
        browser
        for browser in slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode", images.GetScene())
        if browser.IsSynchronizedSequenceNode(images, True)
    )
    nodes = [images.GetNthDataNode(n) for n in range(images.GetNumberOfDataNodes())]
    arrays = [voxels_of(node)[0] for node in nodes]
    if len({array.shape for array in arrays}) > 1:
        raise InputError("The frames differ in size: the depth or zoom changed during the sweep.")
    times = [images.GetNthIndexValue(n) for n in range(len(nodes))]
    own = np.array([ijk_to_ras(node) for node in nodes])
    tracking = _sequences(browser, "vtkMRMLTransformNode")
    shown = _shown_poses(browser, images, lambda sequence: _matrices(sequence, times))
    if shown is not None and not config.transforms:
        poses = shown @ own
    elif tracking or np.allclose(own, own[0]):
        poses = config.poses(_by_name(tracking, times)) @ own
    else:  # A live stream carries each frame's pose in the image itself.
        poses = own
    frames = np.empty((len(arrays), *arrays[0].shape), np.result_type(*{a.dtype for a in arrays}))
    for frame, array in zip(frames, arrays, strict=True):
        frame[:] = array
        yield
    return Sweep(
        to_grey(frames) if frames.ndim == 4 else frames, RAS_TO_LPS @ poses, config.clipping
    )


def _sequences(
    browser: "slicer.vtkMRMLSequenceBrowserNode", kind: str
) -> list["slicer.vtkMRMLSequenceNode"]:
    found = vtk.vtkCollection()
    browser.GetSynchronizedSequenceNodes(found, True)
    return [
        each for each in found if each.GetNumberOfDataNodes() and each.GetNthDataNode(0).IsA(kind)
    ]


def _shown_poses(
    browser: "slicer.vtkMRMLSequenceBrowserNode",
    images: "slicer.vtkMRMLSequenceNode",
    matrices_of: Callable[["slicer.vtkMRMLSequenceNode"], np.ndarray],
) -> np.ndarray | None:
    """The product of the image's parent transforms, if any of them moves with the sequence."""
    poses, proxy = np.eye(4), browser.GetProxyNode(images)
    parent = proxy.GetParentTransformNode() if proxy else None
    while parent:
        sequence = browser.GetSequenceNode(parent)
        poses = (matrices_of(sequence) if sequence else _matrix(parent)) @ poses
        parent = parent.GetParentTransformNode()
    return poses if poses.ndim == 3 else None


def _by_name(tracking: list["slicer.vtkMRMLSequenceNode"], times: list[str]) -> Transforms:
    """Importers put a transform's name in an attribute, and between dashes in the node's name."""
    tracked = {}
    for sequence in tracking:
        names = [
            sequence.GetAttribute("Sequences.Source") or "",
            *sequence.GetName().split("-")[::-1],
        ]
        if pair := next(filter(None, map(frames_of, names)), None):
            tracked[pair] = _matrices(sequence, times)
    if tracking and not tracked:
        raise InputError(
            "Put the image under its tracking transform, so that it moves as it plays."
        )
    return tracked


def _matrices(sequence: "slicer.vtkMRMLSequenceNode", times: list[str]) -> np.ndarray:
    """A transform at each time; NaN where none was recorded within its usual interval."""
    if sequence.GetIndexType() == sequence.NumericIndex and sequence.GetNumberOfDataNodes() > 1:
        own = np.array(
            [sequence.GetNthIndexValue(n) for n in range(sequence.GetNumberOfDataNodes())], float
        )
        waits = np.abs(np.array(times, float)[:, None] - own)
        near = waits.min(axis=1) <= 0.6 * np.median(np.diff(own))
        nodes = [
            sequence.GetNthDataNode(n) if ok else None
            for n, ok in zip(waits.argmin(axis=1).tolist(), near, strict=True)
        ]
    else:
        nodes = [sequence.GetDataNodeAtValue(time, True) for time in times]
    return without_lost(np.array([_matrix(node) if node else np.zeros((4, 4)) for node in nodes]))


def _matrix(transform: "slicer.vtkMRMLTransformNode") -> np.ndarray:
    if not transform.IsLinear():
        raise InputError("The frames lie under a non-linear transform, which tracking never is.")
    return np.asarray(slicer.util.arrayFromTransformMatrix(transform))
