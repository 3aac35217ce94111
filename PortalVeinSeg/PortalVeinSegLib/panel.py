"""The module's panel."""

from collections.abc import Callable
from typing import Any

import slicer

from livervessels.ct.result import summarise
from livervessels.ct.settings import PortalSettings
from livervessels.widgets import desktop
from livervessels.widgets.module_panel import VOLUME, ModulePanel
from livervessels.worker.scene_run import SceneRun
from PortalVeinSegLib.logic import PortalLogic


class PortalPanel(ModulePanel):
    MODULE, BUTTON, KIND = "PortalVeinSeg", "Segment PV", PortalSettings
    NO_INPUT = "Load a CT volume to begin."

    def __init__(
        self, logic: PortalLogic, parameter_node: Callable[[], "slicer.vtkMRMLScriptedModuleNode"]
    ) -> None:
        self._logic = logic
        self.volume = desktop.node_selector(["vtkMRMLScalarVolumeNode"])
        self.roi = desktop.node_selector(["vtkMRMLMarkupsROINode"], "Found automatically")
        self.roi.toolTip = (
            "Optional: a box drawn with the Markups ROI tool. The result stays in it."
        )
        rows = {"CT volume:": self.volume, "Region of interest:": self.roi}
        super().__init__(parameter_node, rows, {VOLUME: self.volume, "InputROI": self.roi}, {})

    def begin(self, settings: dict[str, Any]) -> SceneRun:
        return self._logic.start(self.volume.currentNode(), self.roi.currentNode(), **settings)

    def summarise(self, report: dict[str, Any]) -> str:
        return summarise(report)
