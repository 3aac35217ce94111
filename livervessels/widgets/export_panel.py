"""The Export section."""

import itertools
from collections.abc import Callable
from pathlib import Path

import qt
import slicer

from livervessels.radiotherapy.handover import FORMATS
from livervessels.values.errors import InputError
from livervessels.widgets import desktop
from livervessels.widgets.parts import attempt, button, plain_label, row
from livervessels.widgets.run_panel import RunPanel
from livervessels.worker.module_logic import ModuleLogic
from livervessels.worker.requirements import EXPORTING
from livervessels.worker.scene_run import SceneRun


class ExportPanel:
    """Its folders may be named after a patient, so none is stored in the scene."""

    def __init__(
        self, logic: ModuleLogic, result: Callable[[], "slicer.vtkMRMLSegmentationNode"]
    ) -> None:
        self._logic, self._result = logic, result
        self.formats = {name: qt.QCheckBox(FORMATS[name]) for name in logic.FORMATS}
        for box in self.formats.values():
            box.checked = True
        self.folder, self.dicom, self.cases = (desktop.folder_chooser() for _ in range(3))
        self.folder.toolTip = "Each export goes into a new folder inside this one."
        self.dicom.toolTip = "Only if the CT was not loaded from its DICOM files."
        self.run = RunPanel("Export", self._start, lambda files: f"Exported to {files[0].parent}.")
        self.status = plain_label()
        self.save_case = button(
            "Save as training case",
            "Add the volume and its corrected segments to the folder, with no header field.",
            lambda: attempt(self._save_case, self.status),
        )
        self.widget = desktop.section("Export")
        form = qt.QFormLayout(self.widget)
        form.addRow(row(*self.formats.values()))
        if "rtstruct" in self.formats:
            form.addRow("CT's DICOM folder:", self.dicom)
        form.addRow("Export into:", self.folder)
        form.addRow(self.run.widget)
        form.addRow("Training cases:", self.cases)
        form.addRow(self.save_case)
        form.addRow(self.status)

    def _start(self) -> SceneRun[list[Path]]:
        formats = [name for name, box in self.formats.items() if box.checked]
        if not (formats and self.folder.currentPath):
            raise InputError("Choose a format or more, and a folder to export into.")
        desktop.install_missing_packages("Export", EXPORTING)
        folders = (Path(self.folder.currentPath, f"export-{n}") for n in itertools.count(1))
        folder = next(folder for folder in folders if not folder.exists())
        return self._logic.start_export(self._result(), folder, formats, self.dicom.currentPath)

    def _save_case(self) -> str:
        if not self.cases.currentPath:
            raise InputError("Choose the folder of training cases.")
        saved = self._logic.save_training_case(self._result(), self.cases.currentPath)
        return f"Saved as {saved.name}. Its voxels are as they were, with any burnt-in text."
