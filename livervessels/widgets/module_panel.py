"""What both modules' panels do. Their state lives in the parameter node, and so in the scene."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, ClassVar

import qt
import slicer
import slicer.util

from livervessels.scene.outputs import SceneResult, report_of
from livervessels.values.settings import Settings
from livervessels.widgets import desktop
from livervessels.widgets.run_panel import RunPanel, plain_label
from livervessels.widgets.settings_form import SettingsForm
from livervessels.worker.client import stop_idle_worker
from livervessels.worker.scene_run import SceneRun

VOLUME, RESULT, SETTINGS = "InputVolume", "Result", "Settings"


class ModulePanel:
    """`rows` are the inputs by label. `selectors` and `paths` hold them by stored name."""

    MODULE: ClassVar[str]
    BUTTON: ClassVar[str]
    NO_INPUT: ClassVar[str]
    KIND: ClassVar[type[Settings]]

    def __init__(
        self,
        parameter_node: Callable[[], "slicer.vtkMRMLScriptedModuleNode"],
        rows: dict[str, "qt.QWidget"],
        selectors: dict[str, "qt.QWidget"],
        paths: dict[str, "qt.QWidget"],
    ) -> None:
        self._parameters, self._selectors, self._paths = parameter_node, selectors, paths
        self._paused = False
        self.settings = SettingsForm(self.KIND, self._store, self._reset)
        self.run = RunPanel(self.BUTTON, self._start, self._finished)
        self.summary, self.warnings = plain_label(), plain_label()
        self.warnings.styleSheet = "background: #ffe9b0; color: black; padding: 6px"
        self.widget = qt.QWidget()
        self.form = qt.QFormLayout(self.widget)
        for label, row in rows.items():
            self.form.addRow(label, row)
        for part in (self.settings.widget, self.run.widget, self.summary, self.warnings):
            self.form.addRow(part)
        for selector in selectors.values():
            selector.connect("currentNodeIDChanged(QString)", lambda _: self._store())
        for path in paths.values():
            path.connect("currentPathChanged(QString)", lambda _: self._store())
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

    def begin(self, settings: dict[str, Any]) -> SceneRun:
        raise NotImplementedError

    def summarise(self, report: dict[str, Any]) -> str:
        raise NotImplementedError

    def cleanup(self) -> None:
        self.run.cancel()
        stop_idle_worker()
        while self._observers:
            slicer.mrmlScene.RemoveObserver(self._observers.pop())

    def _start(self) -> SceneRun:
        desktop.install_missing_packages(self.MODULE)
        self._store()
        run = self.begin(self.settings.values())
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
            for role, selector in self._selectors.items():
                node.SetNodeReferenceID(role, selector.currentNodeID or None)
            for name, path in self._paths.items():
                node.SetParameter(name, path.currentPath)
            node.SetParameter(SETTINGS, json.dumps(self.settings.values()))
        self._show_obstacle()

    def _show(self) -> None:
        """Scene to panel. It ends a pause."""
        node = self._parameters()
        self._paused = True
        try:
            stored = json.loads(node.GetParameter(SETTINGS) or "{}")
            self.settings.show(asdict(self.KIND()) | stored)
            for role, selector in self._selectors.items():
                if (chosen := node.GetNodeReference(role)) or selector.noneEnabled:
                    selector.setCurrentNode(chosen)
            for name, path in self._paths.items():
                path.currentPath = node.GetParameter(name)
        finally:
            self._paused = False
        self._show_obstacle()
        self._show_result()

    def _show_obstacle(self) -> None:
        self.run.set_obstacle("" if self._selectors[VOLUME].currentNode() else self.NO_INPUT)

    def _show_result(self) -> None:
        if slicer.mrmlScene.IsClosing():
            return
        result = self._parameters().GetNodeReference(RESULT)
        report = report_of(result) if result else None
        self.summary.text = f"{result.GetName()}\n{self.summarise(report)}" if report else ""
        self.warnings.text = "\n\n".join(report["warnings"]) if report else ""
        for label in (self.summary, self.warnings):
            label.visible = bool(label.text)
