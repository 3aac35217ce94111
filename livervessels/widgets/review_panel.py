"""The Review section: step through doubtful places, and correct the result."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from livervessels.ct.result import MAX_MARGIN_MM, TRACT, TREE, VEIN
from livervessels.scene.correction import Correction
from livervessels.scene.markups import SEGMENT, points_of
from livervessels.scene.views import centre_views, prepare_editor, start_placing, straighten_views
from livervessels.ultrasound.result import PORTAL_VEINS
from livervessels.values.errors import InputError
from livervessels.values.frames import flip_points
from livervessels.values.places import describe, places_of
from livervessels.widgets import desktop
from livervessels.widgets.branch_table import BranchTable
from livervessels.widgets.parts import attempt, button, plain_label, row, say


class ReviewPanel:
    """`changed` is called after each action, so that the whole panel shows its effect."""

    def __init__(self, segments: list[str], changed: Callable[[], None]) -> None:
        self._is_ct, self._changed = TRACT in segments, changed
        self._correction: Correction | None = None
        self._clicks: slicer.vtkMRMLMarkupsLineNode | None = None
        self._places: list[dict[str, Any]] = []
        self._place: int | None = None
        self.status, self.branches = plain_label(), BranchTable(self._act, not self._is_ct)

        def tool(text: str, tip: str, action: Callable[[Correction], object]) -> "qt.QPushButton":
            return button(text, tip, lambda: self._act(action))

        self.previous = tool("Previous", "", lambda c: self._step(c, -1))
        self.next = tool("Next", "Go to the next doubtful place.", lambda c: self._step(c, 1))
        self.place = plain_label()
        self.connect = tool(
            "Add by two clicks", "Click both ends of a missed branch.", self._await_clicks
        )
        self.draw = tool(
            "Draw a curve", "Click along a missed branch, then right-click.", self._draw
        )
        self.paint = tool("Paint", "Open the Segment Editor on this result.", self._paint)
        self.retrace = tool(
            "Retrace", "Let the curves follow what you painted.", Correction.retrace
        )
        self.undo, self.redo = tool("Undo", "", Correction.undo), tool("Redo", "", Correction.redo)
        self.margin = qt.QDoubleSpinBox()
        self.margin.decimals, self.margin.suffix, self.margin.keyboardTracking = 1, " mm", False
        self.margin.setRange(0, MAX_MARGIN_MM)
        self.margin.connect(
            "valueChanged(double)", lambda mm: self._act(lambda c: c.set_margin(mm))
        )
        self.widget = qt.QWidget()
        form = qt.QFormLayout(self.widget)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(row(self.previous, self.next))
        form.addRow(self.place)
        form.addRow(self.branches.widget)
        form.addRow(row(self.connect, self.draw))
        form.addRow(row(self.paint, self.retrace, self.undo, self.redo))
        if self._is_ct:
            form.addRow("Tract margin:", self.margin)
        form.addRow(self.status)

    def show(self, correction: Correction | None, report: dict[str, Any]) -> None:
        if correction is not self._correction:
            self._place = None
            self._drop_clicks()
            say(self.status, "")
        self._correction, self._places = correction, places_of(report)
        self.widget.visible = correction is not None
        self.branches.show(correction.ledger.curves if correction else [])
        self.previous.enabled = self.next.enabled = bool(self._places)
        self.undo.enabled = bool(correction and correction.done)
        self.redo.enabled = bool(correction and correction.undone)
        self.margin.blockSignals(True)
        self.margin.value = report.get("chbt_margin_mm", 0.0)
        self.margin.blockSignals(False)
        if self._place is None:
            say(
                self.place, "" if self._places else "No place was marked as doubtful: check it all."
            )

    def tick(self) -> None:
        """Take the two clicks, once both are made."""
        if self._clicks and len(points := points_of(self._clicks)) == 2:
            self._drop_clicks()
            self._act(lambda correction: correction.connect(*flip_points(points)))

    def _act(self, action: Callable[[Correction], object]) -> None:
        def run() -> str | None:
            answer = action(self._correction) if self._correction else None
            return answer if isinstance(answer, str) else None

        attempt(run, self.status)
        self._changed()

    def _step(self, correction: Correction, step: int) -> None:
        self._place = (min(step, 0) if self._place is None else self._place + step) % len(
            self._places
        )
        place = self._places[self._place]
        straighten_views(slicer.mrmlScene)
        centre_views(correction.ledger.volume, place["lps_mm"])
        say(self.place, f"{self._place + 1} of {len(self._places)}: {describe(place)}")

    def _await_clicks(self, _: Correction) -> str:
        self._drop_clicks()
        self._clicks = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode", "Two clicks")
        self._clicks.SetSaveWithScene(False)
        start_placing(self._clicks)
        return "Click where the branch starts, and then where it ends."

    def _drop_clicks(self) -> None:
        if self._clicks and self._clicks.GetScene():
            slicer.mrmlScene.RemoveNode(self._clicks)
        self._clicks = None

    def _segment(self) -> str:
        """In ultrasound, that of the chosen branch."""
        try:
            return str(self.branches.chosen.GetAttribute(SEGMENT))
        except InputError:
            return TREE if self._is_ct else PORTAL_VEINS

    def _draw(self, correction: Correction) -> str:
        start_placing(correction.new_curve(self._segment()))
        return "Click along the vessel, and right-click to finish."

    def _paint(self, correction: Correction) -> None:
        segment = VEIN if self._is_ct else self._segment()
        prepare_editor(correction.segmentation, correction.ledger.volume, segment, self._is_ct)
        desktop.open_segment_editor()
