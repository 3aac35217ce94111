"""The module's panel."""

from collections.abc import Callable
from typing import Any

import slicer

from livervessels.ct.result import summarise
from livervessels.scene.result import SceneResult
from livervessels.widgets import desktop
from livervessels.widgets.module_panel import VOLUME, ModulePanel
from livervessels.worker.scene_run import SceneRun
from PortalVeinSegLib.dose_panel import DosePanel
from PortalVeinSegLib.logic import PortalLogic


class PortalPanel(ModulePanel):
    MODULE, BUTTON, MEASURE = "PortalVeinSeg", "Segment PV", "portal_tree_ml"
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
        self.dose: DosePanel | None = None
        super().__init__(
            logic, parameter_node, rows, {VOLUME: self.volume, "InputROI": self.roi}, {}
        )
        self.dose = DosePanel(logic, self.result.currentNode, self.export.dicom)
        self.layout.addWidget(self.dose.widget)

    def begin(self, settings: dict[str, Any]) -> SceneRun:
        return self._logic.start(self.volume.currentNode(), self.roi.currentNode(), **settings)

    def summarise(self, report: dict[str, Any]) -> str:
        return summarise(report)

    def adopt(self, segmentation: "slicer.vtkMRMLSegmentationNode", segment: str) -> SceneResult:
        return self._logic.trace(segmentation, self.volume.currentNode(), segment)

    def result_changed(self) -> None:
        if self.dose:
            self.dose.refresh()
