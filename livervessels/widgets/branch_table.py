"""The table of a result's branches, with what can be done to the chosen one."""

from collections.abc import Callable

import qt
import slicer

from livervessels.scene.correction import Correction
from livervessels.scene.markups import branch_of
from livervessels.scene.views import look_across
from livervessels.values.errors import InputError
from livervessels.values.tree import branch_rows
from livervessels.widgets.parts import button, row

Act = Callable[[Callable[[Correction], object]], None]
_COLUMNS = {"name": "Branch", "length_mm": "Length (mm)", "mean_diameter_mm": "Diameter (mm)"}


class BranchTable:
    """`act` runs an action on the current result, and shows why not if it fails."""

    def __init__(self, act: Act, has_kinds: bool) -> None:
        self._curves: list[slicer.vtkMRMLMarkupsCurveNode] = []
        self.table = qt.QTableWidget(0, len(_COLUMNS))
        self.table.setHorizontalHeaderLabels(list(_COLUMNS.values()))
        self.table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        self.table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        self.table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        self.table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().defaultSectionSize = 22
        self.table.setFixedHeight(160)
        self.walk = qt.QSlider(qt.Qt.Horizontal)
        self.walk.toolTip = "Walk the chosen branch, with the first slice view across it."
        self.walk.maximum = 100
        self.name = qt.QLineEdit()
        self.rename = button(
            "Rename", "", lambda: act(lambda c: c.rename(self.chosen, self.name.text))
        )
        self.delete = button(
            "Delete",
            "Remove this branch and its contour.",
            lambda: act(lambda c: c.delete(self.chosen)),
        )
        self.prune = button(
            "Delete with all beyond",
            "Remove this branch and all that are reached through it.",
            lambda: act(lambda c: c.delete(self.chosen, beyond=True)),
        )
        self.switch = button(
            "Switch kind",
            "Portal to hepatic, or back.",
            lambda: act(lambda c: c.switch_kind(self.chosen)),
        )
        self.widget = qt.QWidget()
        form = qt.QFormLayout(self.widget)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(self.table)
        form.addRow("Walk:", self.walk)
        form.addRow("Name:", row(self.name, self.rename))
        form.addRow(row(self.delete, self.prune, *[self.switch] * has_kinds))
        self.table.connect("itemSelectionChanged()", self._on_chosen)
        self.walk.connect("valueChanged(int)", lambda _: act(self._look))

    @property
    def chosen(self) -> "slicer.vtkMRMLMarkupsCurveNode":
        if not 0 <= self.table.currentRow() < len(self._curves):
            raise InputError("Choose a branch in the table first.")
        return self._curves[self.table.currentRow()]

    def show(self, curves: list["slicer.vtkMRMLMarkupsCurveNode"]) -> None:
        before = self._curves[self.table.currentRow() :][:1] if self.table.currentRow() >= 0 else []
        self._curves = curves
        self.table.rowCount = len(curves)
        for number, values in enumerate(branch_rows(list(map(branch_of, curves)))):
            for column, key in enumerate(_COLUMNS):
                self.table.setItem(number, column, qt.QTableWidgetItem(str(values[key])))
        self.table.setCurrentCell(curves.index(*before) if set(before) & set(curves) else -1, 0)
        self._on_chosen()

    def _on_chosen(self) -> None:
        is_chosen = 0 <= self.table.currentRow() < len(self._curves)
        self.name.text = branch_of(self.chosen).name if is_chosen else ""
        for number, curve in enumerate(self._curves):
            if display := curve.GetDisplayNode():
                display.SetLineThickness(1.0 if number == self.table.currentRow() else 0.4)

    def _look(self, correction: Correction) -> None:
        look_across(correction.ledger.volume, branch_of(self.chosen), self.walk.value / 100)
