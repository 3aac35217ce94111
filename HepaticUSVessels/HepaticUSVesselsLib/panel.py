"""The module's panel."""

from collections.abc import Callable
from typing import Any

import slicer

from HepaticUSVesselsLib.align_panel import AlignPanel
from HepaticUSVesselsLib.logic import UltrasoundLogic
from livervessels.scene.result import SceneResult
from livervessels.ultrasound.result import PROVENANCE, summarise
from livervessels.widgets import desktop
from livervessels.widgets.module_panel import VOLUME, ModulePanel
from livervessels.widgets.parts import plain_label, say
from livervessels.worker.scene_run import SceneRun

_INPUTS = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode", "vtkMRMLSequenceBrowserNode"]


class UltrasoundPanel(ModulePanel):
    MODULE, BUTTON, MEASURE = "HepaticUSVessels", "Segment vessels", "hepatic_ml"
    NO_INPUT = "Load a 3D ultrasound volume or a tracked sequence to begin."

    def __init__(
        self,
        logic: UltrasoundLogic,
        parameter_node: Callable[[], "slicer.vtkMRMLScriptedModuleNode"],
    ) -> None:
        self._logic = logic
        self.volume = desktop.node_selector(_INPUTS)
        self.config = desktop.file_chooser("Plus configuration (*.xml)")
        self.config.toolTip = "Only for a sequence whose calibration is not among its transforms."
        rows = {"Volume or sweep:": self.volume, "Plus calibration:": self.config}
        super().__init__(
            logic, parameter_node, rows, {VOLUME: self.volume}, {"PlusConfig": self.config}
        )
        self.provenance = plain_label()
        say(self.provenance, f"{PROVENANCE} Check every vessel against the image.")
        self.form.addRow(self.provenance)
        self.align = AlignPanel(logic, self.result.currentNode)
        self.layout.addWidget(self.align.widget)
        self.runs.append(self.align.run)

    def begin(self, settings: dict[str, Any]) -> SceneRun:
        return self._logic.start(self.volume.currentNode(), self.config.currentPath, **settings)

    def summarise(self, report: dict[str, Any]) -> str:
        return summarise(report)

    def adopt(self, segmentation: "slicer.vtkMRMLSegmentationNode", segment: str) -> SceneResult:
        return self._logic.trace(segmentation, self.volume.currentNode(), segment)
