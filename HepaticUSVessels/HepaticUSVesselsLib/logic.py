"""From a volume or a tracked sequence to result nodes. It needs no Qt and opens no dialog."""

from pathlib import Path
from typing import Any

import slicer

from livervessels.scene.alignment import SceneAlignment, apply_alignment, landmark_pair
from livervessels.scene.brought import add_brought, mask_over, veins_in, world_veins
from livervessels.scene.inputs import volume_from_node, watch
from livervessels.scene.outputs import add_result, add_volume_node
from livervessels.scene.result import SceneResult
from livervessels.scene.sweeps import sweep_from_sequence, ultrasound_input
from livervessels.scene.views import centre_views
from livervessels.ultrasound.result import HEPATIC, KINDS, STYLES, UltrasoundResult
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.drawing import Drawing
from livervessels.values.errors import InputError
from livervessels.values.plus_config import read_config
from livervessels.values.progress import Steps
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Volume
from livervessels.worker.client import Job
from livervessels.worker.module_logic import ModuleLogic, Result
from livervessels.worker.requirements import SEGMENTING, require_packages
from livervessels.worker.scene_run import SceneRun


class UltrasoundLogic(ModuleLogic):
    KIND, STYLES, FORMATS = UltrasoundSettings, STYLES, ("stl", "csv")

    def segment(
        self, volumeNode: "slicer.vtkMRMLNode", config: Path | str = "", **settings: Any
    ) -> SceneResult:
        """Segment the liver's veins into new nodes, and wait.

        `volumeNode` is a volume, or a tracked sequence, its browser or its proxy. `config` is a
        Plus file with the sequence's calibration. `settings` go to `UltrasoundSettings`. Raises
        `InputError` for an input that cannot be used, and `WorkerError` for other failures.
        """
        return self.start(volumeNode, config, **settings).wait()

    def start(
        self, volumeNode: "slicer.vtkMRMLNode", config: Path | str = "", **settings: Any
    ) -> SceneRun[SceneResult]:
        """Like `segment`, but returns at once."""
        require_packages(SEGMENTING, "Segment vessels")
        node = ultrasound_input(volumeNode)
        source: Volume | Steps[Sweep]
        if node.IsA("vtkMRMLSequenceNode"):
            source = sweep_from_sequence(node, read_config(config))
        else:
            source = volume_from_node(node, "an ultrasound volume or a tracked sequence", True)
        job = Job("ultrasound", source, UltrasoundSettings(**settings))
        return SceneRun(job, watch(node), lambda result: add_ultrasound_result(node, result))

    def trace(
        self,
        segmentationNode: "slicer.vtkMRMLSegmentationNode",
        volumeNode: "slicer.vtkMRMLVolumeNode",
        segment: str = "",
    ) -> SceneResult:
        """A new result from your own veins. One that is not named hepatic counts as portal."""
        from livervessels.editing.brought import ultrasound_drawing

        volume_from_node(volumeNode, "the ultrasound volume", True)
        kinds = veins_in(segmentationNode, segment)
        masks = {
            name: mask_over(
                segmentationNode,
                [key for key, own in kinds.items() if (own == HEPATIC) == (kind == HEPATIC)],
                volumeNode,
            )
            for name, kind in KINDS.items()
        }
        return add_brought(volumeNode, ultrasound_drawing(masks), STYLES, {})

    def align(
        self,
        result: Result,
        preoperativeNode: "slicer.vtkMRMLSegmentationNode",
        landmarksNode: "slicer.vtkMRMLMarkupsNode | None" = None,
    ) -> SceneAlignment:
        """Move the result and its volume onto a preoperative segmentation, and wait.

        The landmarks are two points: one in the ultrasound, then the same in the other scan.
        Raises `InputError`, and moves nothing, where several poses fit about equally.
        """
        return self.start_align(result, preoperativeNode, landmarksNode).wait()

    def start_align(
        self,
        result: Result,
        preoperativeNode: "slicer.vtkMRMLSegmentationNode",
        landmarksNode: "slicer.vtkMRMLMarkupsNode | None" = None,
    ) -> SceneRun[SceneAlignment]:
        correction = self.correct(result)
        node, masks = correction.segmentation, correction.update().masks
        if preoperativeNode is None or preoperativeNode is node:
            raise InputError("Choose the segmentation of the preoperative scan.")
        pair = None if landmarksNode is None else landmark_pair(landmarksNode, node)
        seen = [(KINDS[name], mask) for name, mask in masks.items()]
        job, watched = (
            Job("align", seen, world_veins(preoperativeNode), pair),
            [watch(node), watch(preoperativeNode)],
        )
        return SceneRun(
            job,
            lambda: all(is_unchanged() for is_unchanged in watched),
            lambda alignment: apply_alignment(node, preoperativeNode, alignment),
        )


def add_ultrasound_result(
    node: "slicer.vtkMRMLNode", result: UltrasoundResult
) -> Steps[SceneResult]:
    segments, scene = result.segments, node.GetScene()
    drawing = Drawing(
        {part.id: part.mask for part in segments if part.id in KINDS}, result.branches
    )
    if result.compounded:
        node = add_volume_node(scene, result.compounded, f"{node.GetName()} volume")
    try:
        nodes = yield from add_result(
            node, "vessels", segments, drawing, result.enhancement, result.report
        )
    except GeneratorExit:
        if result.compounded and not scene.IsClosing():
            scene.RemoveNode(node)
        raise
    centre_views(node, result.focus_lps)
    return nodes
