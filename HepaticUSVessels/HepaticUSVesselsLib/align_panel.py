"""The Align section."""

from collections.abc import Callable

import qt
import slicer

from HepaticUSVesselsLib.logic import UltrasoundLogic
from livervessels.scene.alignment import SceneAlignment
from livervessels.scene.views import start_placing
from livervessels.widgets import desktop
from livervessels.widgets.parts import button, row
from livervessels.widgets.run_panel import RunPanel
from livervessels.worker.scene_run import SceneRun


class AlignPanel:
    def __init__(
        self, logic: UltrasoundLogic, result: Callable[[], "slicer.vtkMRMLSegmentationNode"]
    ) -> None:
        self._logic, self._result = logic, result
        self.preoperative = desktop.node_selector(["vtkMRMLSegmentationNode"], "Choose one")
        self.landmarks = desktop.node_selector(["vtkMRMLMarkupsLineNode"], "None")
        self.place = button(
            "Place",
            "Click a place in the ultrasound, and then the same in the other scan.",
            self._place,
        )
        self.run = RunPanel(
            "Align to preoperative scan", self._start, lambda done: done.alignment.summary
        )
        self.widget = desktop.section("Align", collapsed=True)
        form = qt.QFormLayout(self.widget)
        form.addRow("Preoperative veins:", self.preoperative)
        form.addRow("Landmark pair:", row(self.landmarks, self.place))
        form.addRow(self.run.widget)

    def _place(self) -> None:
        line = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode", "Landmark pair")
        self.landmarks.setCurrentNode(line)
        start_placing(line)

    def _start(self) -> SceneRun[SceneAlignment]:
        nodes = self.preoperative.currentNode(), self.landmarks.currentNode()
        return self._logic.start_align(self._result(), *nodes)
