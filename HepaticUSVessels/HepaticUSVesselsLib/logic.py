"""From a volume or a tracked sequence to result nodes. It needs no Qt and opens no dialog."""

from pathlib import Path
from typing import Any

import slicer

from livervessels.scene.inputs import volume_from_node, watch
from livervessels.scene.outputs import SceneResult, add_result, add_volume_node
from livervessels.scene.sweeps import sweep_from_sequence, ultrasound_input
from livervessels.scene.views import centre_views
from livervessels.ultrasound.result import UltrasoundResult
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.plus_config import read_config
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Volume
from livervessels.worker.client import Job
from livervessels.worker.requirements import require_packages
from livervessels.worker.scene_run import SceneRun


class UltrasoundLogic:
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
    ) -> SceneRun:
        """Like `segment`, but returns at once."""
        require_packages("Segment vessels")
        node = ultrasound_input(volumeNode)
        source: Volume | Sweep
        if node.IsA("vtkMRMLSequenceNode"):
            source = sweep_from_sequence(node, read_config(config))
        else:
            source = volume_from_node(node, "an ultrasound volume or a tracked sequence", True)
        job = Job("ultrasound", source, UltrasoundSettings(**settings))
        return SceneRun(job, watch(node), lambda result: _add(node, result))


def _add(node: "slicer.vtkMRMLNode", result: UltrasoundResult) -> SceneResult:
    if result.compounded:
        node = add_volume_node(node.GetScene(), result.compounded, f"{node.GetName()} volume")
    nodes = add_result(node, "vessels", result.segments, result.branches, result.report)
    centre_views(node, result.focus_lps)
    return nodes
