"""The Dose check section. Once shown, its figures follow every correction."""

from collections.abc import Callable

import qt
import slicer

from livervessels.radiotherapy.limits import MAX_FRACTIONS
from livervessels.widgets import desktop
from livervessels.widgets.parts import WARNING_STYLE, attempt, button, plain_label, say
from PortalVeinSegLib.logic import PortalLogic


class DosePanel:
    def __init__(
        self,
        logic: PortalLogic,
        result: Callable[[], "slicer.vtkMRMLSegmentationNode"],
        dicom: "qt.QWidget",
    ) -> None:
        self._logic, self._result, self._dicom = logic, result, dicom
        self._checked: slicer.vtkMRMLSegmentationNode | None = None
        self.volume = desktop.node_selector(["vtkMRMLScalarVolumeNode"], "The file below")
        self.file = desktop.file_chooser("RTDOSE (*)")
        self.fractions = qt.QSpinBox()
        self.fractions.setRange(0, MAX_FRACTIONS)
        self.fractions.specialValueText = "Not set"  # A default could pass unnoticed.
        self.check = button("Check dose", "", lambda: self._check(show_plot=True))
        self.figures, self.warnings = plain_label(), plain_label(WARNING_STYLE)
        self.widget = desktop.section("Dose check", collapsed=True)
        form = qt.QFormLayout(self.widget)
        form.addRow("Dose in Gy:", self.volume)
        form.addRow("RTDOSE file:", self.file)
        form.addRow("Fractions:", self.fractions)
        for part in (self.check, self.warnings, self.figures):
            form.addRow(part)
        self.volume.connect("currentNodeIDChanged(QString)", lambda _: self._clear())
        self.file.connect("currentPathChanged(QString)", lambda _: self._clear())
        self.fractions.connect("valueChanged(int)", lambda _: self.refresh())

    def refresh(self) -> None:
        if self._checked and self._checked is self._result():
            self._check(show_plot=False)
        else:
            self._clear()

    def _clear(self) -> None:
        if self._checked and self._checked.GetScene() and not slicer.mrmlScene.IsClosing():
            from livervessels.scene.dose import remove_dvh

            remove_dvh(self._checked)
        self._checked = None
        say(self.figures, "")
        say(self.warnings, "")

    def _check(self, show_plot: bool) -> None:
        from livervessels.radiotherapy.dose import describe_dose
        from livervessels.scene.dose import show_dvh

        def run() -> str:
            dose, result = self.volume.currentNode() or self.file.currentPath, self._result()
            try:
                checked = self._logic.check_dose(
                    result, dose, self.fractions.value, self._dicom.currentPath
                )
            except Exception:
                self._clear()
                raise
            self._checked, chart = result, show_dvh(result, checked)
            if show_plot:
                desktop.show_chart(chart)
            say(self.figures, "\n".join(describe_dose(checked)))
            return "\n\n".join(checked["warnings"])

        attempt(run, self.warnings)
