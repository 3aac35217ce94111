"""The module's panel."""

from collections.abc import Callable
from typing import Any

import slicer

from HepaticUSVesselsLib.logic import UltrasoundLogic
from livervessels.ultrasound.result import PROVENANCE, summarise
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.widgets import desktop
from livervessels.widgets.module_panel import VOLUME, ModulePanel
from livervessels.widgets.run_panel import plain_label
from livervessels.worker.scene_run import SceneRun

_INPUTS = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode", "vtkMRMLSequenceBrowserNode"]


class UltrasoundPanel(ModulePanel):
    MODULE, BUTTON, KIND = "HepaticUSVessels", "Segment vessels", UltrasoundSettings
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
        super().__init__(parameter_node, rows, {VOLUME: self.volume}, {"PlusConfig": self.config})
        self.provenance = plain_label()
        self.provenance.text = f"{PROVENANCE} Check every vessel against the image."
        self.form.addRow(self.provenance)

    def begin(self, settings: dict[str, Any]) -> SceneRun:
        return self._logic.start(self.volume.currentNode(), self.config.currentPath, **settings)

    def summarise(self, report: dict[str, Any]) -> str:
        return summarise(report)
