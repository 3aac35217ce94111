"""The module's panel. Its state lives in the parameter node, and so is saved with the scene."""

import json
from collections.abc import Callable
from dataclasses import asdict

import qt
import slicer
import slicer.util

from livervessels.ct.result import summarise
from livervessels.ct.settings import PortalSettings
from livervessels.scene.outputs import SceneResult, report_of
from livervessels.widgets import desktop
from livervessels.widgets.run_panel import RunPanel, plain_label
from livervessels.worker.client import stop_idle_worker
from PortalVeinSegLib.logic import PortalLogic, PortalRun
from PortalVeinSegLib.settings_form import SettingsForm

VOLUME, ROI, RESULT, SETTINGS = "InputVolume", "InputROI", "Result", "Settings"


class PortalPanel:
    def __init__(
        self, logic: PortalLogic, parameter_node: Callable[[], "slicer.vtkMRMLScriptedModuleNode"]
    ) -> None:
        self._logic, self._parameters = logic, parameter_node
        self._paused = False
        self.volume = desktop.node_selector("vtkMRMLScalarVolumeNode")
        self.roi = desktop.node_selector("vtkMRMLMarkupsROINode", "Found automatically")
        self.roi.toolTip = (
            "Optional: a box drawn with the Markups ROI tool. The result stays in it."
        )
        self.settings = SettingsForm(self._store, self._reset)
        self.run = RunPanel("Segment PV", self._start, self._finished)
        self.summary, self.warnings = plain_label(), plain_label()
        self.warnings.styleSheet = "background: #ffe9b0; color: black; padding: 6px"
        self.widget = self._lay_out()
        for selector in (self.volume, self.roi):
            selector.connect("currentNodeIDChanged(QString)", lambda _: self._store())
        scene = slicer.mrmlScene
        events = {
            scene.StartCloseEvent: lambda *_: self._on_close(),
            scene.StartImportEvent: lambda *_: self._pause(),
            scene.EndCloseEvent: lambda *_: self._show(),
            scene.EndImportEvent: lambda *_: self._show(),
            scene.NodeRemovedEvent: lambda *_: self._show_result(),
        }
        self._observers = [scene.AddObserver(event, call) for event, call in events.items()]
        self._show()

    def cleanup(self) -> None:
        self.run.cancel()
        stop_idle_worker()
        while self._observers:
            slicer.mrmlScene.RemoveObserver(self._observers.pop())

    def _lay_out(self) -> "qt.QWidget":
        widget = qt.QWidget()
        form = qt.QFormLayout(widget)
        form.addRow("CT volume:", self.volume)
        form.addRow("Region of interest:", self.roi)
        for part in (self.settings.widget, self.run.widget, self.summary, self.warnings):
            form.addRow(part)
        return widget

    def _start(self) -> PortalRun:
        desktop.install_missing_packages("PortalVeinSeg")
        self._store()
        run = self._logic.start(
            self.volume.currentNode(), self.roi.currentNode(), **self.settings.values()
        )
        self._parameters().SetNodeReferenceID(RESULT, None)
        self._show_result()
        return run

    def _finished(self, result: SceneResult) -> None:
        self._parameters().SetNodeReferenceID(RESULT, result.segmentation.GetID())
        self._show_result()

    def _reset(self) -> None:
        self._parameters().UnsetParameter(SETTINGS)
        self._show()

    def _on_close(self) -> None:
        self._pause()
        self.run.cancel()

    def _pause(self) -> None:
        """While a scene loads or closes the selectors move by themselves, which is no edit."""
        self._paused = True

    def _store(self) -> None:
        """Panel to scene."""
        if self._paused:
            return
        node = self._parameters()
        with slicer.util.NodeModify(node):
            node.SetNodeReferenceID(VOLUME, self.volume.currentNodeID or None)
            node.SetNodeReferenceID(ROI, self.roi.currentNodeID or None)
            node.SetParameter(SETTINGS, json.dumps(self.settings.values()))
        self._show_obstacle()

    def _show(self) -> None:
        """Scene to panel. It ends a pause."""
        node = self._parameters()
        self._paused = True
        try:
            stored = json.loads(node.GetParameter(SETTINGS) or "{}")
            self.settings.show(asdict(PortalSettings()) | stored)
            if volume := node.GetNodeReference(VOLUME):
                self.volume.setCurrentNode(volume)
            self.roi.setCurrentNode(node.GetNodeReference(ROI))
        finally:
            self._paused = False
        self._show_obstacle()
        self._show_result()

    def _show_obstacle(self) -> None:
        self.run.set_obstacle("" if self.volume.currentNode() else "Load a CT volume to begin.")

    def _show_result(self) -> None:
        if slicer.mrmlScene.IsClosing():
            return
        result = self._parameters().GetNodeReference(RESULT)
        report = report_of(result) if result else None
        self.summary.text = f"{result.GetName()}\n{summarise(report)}" if report else ""
        self.warnings.text = "\n\n".join(report["warnings"]) if report else ""
        for label in (self.summary, self.warnings):
            label.visible = bool(label.text)
