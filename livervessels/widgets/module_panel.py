"""What both modules' panels do. Their state lives in the parameter node, and so in the scene."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, ClassVar

import qt
import slicer
import slicer.util

from livervessels.scene.correction import correction_of, is_correctable
from livervessels.scene.result import REPORT, SceneResult, report_of
from livervessels.scene.segments import segment_names
from livervessels.widgets import desktop, live
from livervessels.widgets.export_panel import ExportPanel
from livervessels.widgets.parts import WARNING_STYLE, attempt, button, plain_label, row, say
from livervessels.widgets.review_panel import ReviewPanel
from livervessels.widgets.run_panel import RunPanel
from livervessels.widgets.settings_form import SettingsForm
from livervessels.worker.client import stop_idle_worker
from livervessels.worker.module_logic import ModuleLogic
from livervessels.worker.scene_run import SceneRun

VOLUME, RESULT, SETTINGS = "InputVolume", "Result", "Settings"


class ModulePanel:
    """`rows` are the inputs by label. `selectors` and `paths` hold them by stored name."""

    MODULE: ClassVar[str]
    BUTTON: ClassVar[str]
    NO_INPUT: ClassVar[str]
    MEASURE: ClassVar[str]  # One that only this module's reports hold.

    def __init__(
        self,
        logic: ModuleLogic,
        parameter_node: Callable[[], "slicer.vtkMRMLScriptedModuleNode"],
        rows: dict[str, "qt.QWidget"],
        selectors: dict[str, "qt.QWidget"],
        paths: dict[str, "qt.QWidget"],
    ) -> None:
        self.result = desktop.node_selector(["vtkMRMLSegmentationNode"], "None")
        selectors = selectors | {RESULT: self.result}
        self._parameters, self._selectors, self._paths = parameter_node, selectors, paths
        self._kind, self._paused = logic.KIND, False
        self._shown: object = None
        self.settings = SettingsForm(logic.KIND, self._store, self._reset)
        self.run = RunPanel(self.BUTTON, self._start, self._finished)
        self.summary, self.warnings = plain_label(), plain_label(WARNING_STYLE)
        self.review = ReviewPanel(list(logic.STYLES), self.refresh)
        self.segment, self.trace_status = qt.QComboBox(), plain_label()
        self.trace = button(
            "Trace centerlines",
            "Copy this into a new result on the volume above, which can be corrected and exported.",
            lambda: attempt(self._trace, self.trace_status),
        )
        self._brought = row(self.segment, self.trace)
        self.export = ExportPanel(logic, self.result.currentNode)
        self.runs = [self.run, self.export.run]
        first, second = desktop.section("Segment"), desktop.section("Review")
        self.form, review = qt.QFormLayout(first), qt.QFormLayout(second)
        for label, part in rows.items():
            self.form.addRow(label, part)
        for part in (self.settings.widget, self.run.widget):
            self.form.addRow(part)
        review.addRow("Result:", self.result)
        for part in (
            self.summary,
            self.warnings,
            self._brought,
            self.trace_status,
            self.review.widget,
        ):
            review.addRow(part)
        self.widget = qt.QWidget()
        self.layout = qt.QVBoxLayout(self.widget)
        self.layout.setContentsMargins(0, 0, 0, 0)
        for part in (first, second, self.export.widget):
            self.layout.addWidget(part)
        self._timer = qt.QTimer(self.widget)
        self._timer.connect("timeout()", self._tick)
        self._timer.start(live.TICK_MS)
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
        }
        self._observers = [scene.AddObserver(event, call) for event, call in events.items()]
        self._show()

    def begin(self, settings: dict[str, Any]) -> SceneRun:
        raise NotImplementedError

    def summarise(self, report: dict[str, Any]) -> str:
        raise NotImplementedError

    def adopt(self, segmentation: "slicer.vtkMRMLSegmentationNode", segment: str) -> SceneResult:
        raise NotImplementedError

    def result_changed(self) -> None:
        """Another result was chosen, or this one was corrected."""

    def cleanup(self) -> None:
        self._timer.stop()
        self._on_close()
        stop_idle_worker()
        while self._observers:
            slicer.mrmlScene.RemoveObserver(self._observers.pop())

    def _start(self) -> SceneRun:
        desktop.install_missing_packages(self.MODULE)
        self._store()
        run = self.begin(self.settings.values())
        self.result.setCurrentNode(None)
        return run

    def _finished(self, result: SceneResult) -> None:
        self.result.setCurrentNode(result.segmentation)

    def _trace(self) -> None:
        segment = self.segment.itemData(self.segment.currentIndex)
        self._finished(self.adopt(self.result.currentNode(), segment))

    def _tick(self) -> None:
        if not (self._paused or live.is_busy()):
            self.review.tick()
            self.refresh()

    def _reset(self) -> None:
        self._parameters().UnsetParameter(SETTINGS)
        self._show()

    def _on_close(self) -> None:
        self._pause()
        for run in self.runs:
            run.cancel()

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
        self.refresh()

    def _show(self) -> None:
        """Scene to panel. It ends a pause."""
        node = self._parameters()
        self._paused = True
        try:
            stored = json.loads(node.GetParameter(SETTINGS) or "{}")
            self.settings.show(asdict(self._kind()) | stored)
            for role, selector in self._selectors.items():
                if (chosen := node.GetNodeReference(role)) or selector.noneEnabled:
                    selector.setCurrentNode(chosen)
            for name, path in self._paths.items():
                path.currentPath = node.GetParameter(name)
        finally:
            self._paused = False
        self._show_obstacle()
        self.refresh()

    def _show_obstacle(self) -> None:
        self.run.set_obstacle("" if self._selectors[VOLUME].currentNode() else self.NO_INPUT)

    def refresh(self) -> None:
        """Show the chosen result, if it is not shown as it is."""
        node = self.result.currentNode()
        correction = correction_of(node) if node and is_correctable(node) else None
        names = segment_names(node) if node else {}
        history = correction and (correction.problem, len(correction.done), len(correction.undone))
        state = node and (node, node.GetName(), node.GetAttribute(REPORT), names, history)
        if self._shown == [state]:
            return
        self._shown, report = [state], report_of(node) if node else {}
        if self.MEASURE not in report.get("measurements", ()):
            report, correction = {}, None
        problems = [correction.problem] if correction and correction.problem else []
        say(self.summary, self.summarise(report) if report else "")
        say(self.warnings, "\n\n".join(problems + report.get("warnings", [])))
        self.review.show(correction, report)
        self._brought.visible = node is not None and correction is None
        self.segment.clear()
        for key, name in ({"": "Every vein, by its name"} | names).items():
            self.segment.addItem(name, key)
        self.export.run.set_obstacle("" if correction else "Segment or trace a scan first.")
        self.result_changed()
