"""Correcting one result. scipy loads with the first correction, not with the module."""

import json
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import slicer
import slicer.util
from numpy.typing import ArrayLike

from livervessels.ct.result import TRACT, TREE, check_margin
from livervessels.scene import markups
from livervessels.scene.inputs import volume_from_node
from livervessels.scene.ledger import Ledger, Snapshot, unchanged
from livervessels.scene.nodes import between_frames
from livervessels.scene.result import DRAWING, MAP, VOLUME, SceneResult, report_of
from livervessels.ultrasound.result import NAMES
from livervessels.values.drawing import Drawing, unpack_drawing, unpack_map
from livervessels.values.errors import InputError
from livervessels.values.frames import flip_points
from livervessels.values.tree import Branch, fresh_names, named_for, renamed
from livervessels.values.volume import Volume, mapped

if TYPE_CHECKING:
    from livervessels.editing.lumen import Evidence

UNDO_STEPS = 100
_kept: dict["slicer.vtkMRMLSegmentationNode", "Correction"] = {}


def is_correctable(node: "slicer.vtkMRMLSegmentationNode") -> bool:
    """A copy of a result has its attributes but none of its references."""
    return bool(node.GetAttribute(DRAWING)) and bool(
        node.GetNodeReferenceID(VOLUME) or markups.curves_of(node) or node in _kept
    )


def correction_of(result: "SceneResult | slicer.vtkMRMLSegmentationNode") -> "Correction":
    node = result.segmentation if isinstance(result, SceneResult) else result
    if not isinstance(node, slicer.vtkMRMLSegmentationNode) or not is_correctable(node):
        raise InputError("Choose a result, or trace this segmentation's centerlines first.")
    return _kept.setdefault(node, Correction(node))


def forget_deleted() -> None:
    for node in [node for node in _kept if node.GetScene() is None]:
        del _kept[node]


class Correction:
    """Each method first takes in what the user changed, and is one step for `undo`."""

    def __init__(self, segmentation: "slicer.vtkMRMLSegmentationNode") -> None:
        self.segmentation, self.ledger = segmentation, Ledger(segmentation)
        self.undone, self.done = list[Snapshot](), deque[Snapshot](maxlen=UNDO_STEPS)
        self.followed: object = None  # The ledger's signature when edits were last looked for,
        self.problem = ""  # and why they could not be followed, if so.
        self._map: tuple[bytes, Volume] | None = None

    @property
    def result(self) -> SceneResult:
        self.update()
        node = self.segmentation
        return SceneResult(node, self.ledger.curves, report_of(node), self.ledger.volume)

    def update(self) -> Drawing:
        """Let contours, radii, extent, tract and report follow any edit to the nodes."""
        seen = self.ledger.seen()
        if not unchanged(self.ledger.drawing, seen):
            self._commit(seen, seen)
        return self.ledger.drawing

    def undo(self) -> None:
        self._travel(self.done, self.undone)

    def redo(self) -> None:
        self._travel(self.undone, self.done)

    def connect(
        self, first_ras: ArrayLike, second_ras: ArrayLike
    ) -> "slicer.vtkMRMLMarkupsCurveNode":
        """A new curve along the vessel between two points in world coordinates."""
        from livervessels.editing.lines import Lines
        from livervessels.editing.path import find_path

        drawing, to_own = self.update(), np.linalg.inv(between_frames(self.segmentation, None))
        clicks = mapped(flip_points(np.array([first_ras, second_ras])), to_own)
        known = Lines.of(drawing.branches)
        points = find_path(clicks, known, self._evidence())
        segment = next(name for name in (TREE, *NAMES) if name in drawing.masks)
        if drawing.branches:
            gaps, nearest = known.search.query(points[[0, -1]])
            segment = drawing.branches[known.owners[nearest[gaps.argmin()]]].segment
        name = _new_name(drawing, segment)
        branch = Branch(name, points, np.full(len(points), np.nan), None, segment)
        self._commit(replace(drawing, branches=[*drawing.branches, branch]), drawing)
        return markups.curves_of(self.segmentation)[-1]

    def new_curve(self, segment: str = TREE) -> "slicer.vtkMRMLMarkupsCurveNode":
        """An empty curve, which joins the result once it has two points."""
        drawing = self.update()
        self._check_segment(drawing, segment)
        empty = Branch(_new_name(drawing, segment), np.empty((0, 3)), np.empty(0), None, segment)
        return markups.add_branch(self.segmentation, empty)

    def delete(self, curve: "slicer.vtkMRMLMarkupsCurveNode", beyond: bool = False) -> None:
        """Remove a branch and its contour, and on request all that is reached through it."""
        from livervessels.editing import lines

        drawing, segment = self.update(), self._own(curve).GetAttribute(markups.SEGMENT)
        kin = [each for each in self.ledger.curves if each.GetAttribute(markups.SEGMENT) == segment]
        doomed = [kin.index(curve)]
        if beyond:
            root = drawing.ends_lps[0] if len(drawing.ends_lps) else None
            doomed = lines.beyond(list(map(markups.branch_of, kin)), doomed[0], root)
        for number in doomed:
            self.segmentation.GetScene().RemoveNode(kin[number])
        self.update()

    def rename(self, curve: "slicer.vtkMRMLMarkupsCurveNode", name: str) -> None:
        self.update()
        if not name.strip():
            raise InputError("A branch needs a name.")
        markups.set_name(self._own(curve), name.strip(), curve.GetScene())
        self.update()

    def switch_kind(self, curve: "slicer.vtkMRMLMarkupsCurveNode") -> None:
        """Move an ultrasound branch, with its contour, between portal and hepatic."""
        drawing, had = self.update(), markups.branch_of(self._own(curve))
        other = next(segment for segment in NAMES if segment != had.segment)
        self._check_segment(drawing, other)
        named = had.name.startswith(NAMES[had.segment])
        name = _new_name(drawing, other) if named else had.name
        markups.fill_curve(curve, had, replace(had, name=name, segment=other))
        self.update()

    def set_margin(self, margin_mm: float) -> None:
        """How far the tract reaches beyond the SBRT extent."""
        check_margin(margin_mm)
        drawing = self.update()
        self._check_segment(drawing, TRACT)
        if margin_mm != drawing.margin_mm:
            self._commit(replace(drawing, margin_mm=float(margin_mm)), drawing)

    def retrace(self) -> None:
        """Give painted vessels their curves, and shorten those whose vessel was erased."""
        from livervessels.editing.follow import with_traced
        from livervessels.editing.retrace import retraced

        drawing, branches = self.update(), []
        for segment in sorted({TREE, *NAMES} & set(drawing.masks), reverse=True):
            kept, found = retraced(drawing.masks[segment], drawing.branches_of(segment))
            branches += kept + renamed(named_for(found, segment), _stem(segment), kept)
        self._write(with_traced(drawing, branches), drawing)

    def _commit(self, wanted: Drawing, seen: Drawing) -> None:
        from livervessels.editing.follow import follow

        self._write(follow(self.ledger.drawing, wanted, self._evidence()), seen)

    def _write(self, drawing: Drawing, seen: Drawing) -> None:
        from livervessels.editing.findings import corrected_report

        self.done.append(self.ledger.snapshot)
        self.undone.clear()
        self.ledger.write(drawing, corrected_report(report_of(self.segmentation), drawing), seen)

    def _travel(
        self, source: list[Snapshot] | deque[Snapshot], other: list[Snapshot] | deque[Snapshot]
    ) -> None:
        seen = self.update()
        if source:
            other.append(self.ledger.snapshot)
            drawing, report = source.pop()
            self.ledger.write(unpack_drawing(drawing, self.ledger.scan), json.loads(report), seen)

    def _evidence(self) -> "Evidence":
        from livervessels.editing.lumen import Evidence

        image = volume_from_node(self.ledger.volume, "a volume", rgb_is_grey=True)
        if self._map is None or self._map[0] != image.affine.tobytes():
            kept = unpack_map(self.segmentation.GetAttribute(MAP), image.grid)
            self._map = image.affine.tobytes(), kept
        return Evidence(image, self._map[1])

    def _own(self, curve: "slicer.vtkMRMLMarkupsCurveNode") -> "slicer.vtkMRMLMarkupsCurveNode":
        if curve not in self.ledger.curves:
            raise InputError("Choose one of this result's curves.")
        return curve

    @staticmethod
    def _check_segment(drawing: Drawing, segment: str) -> None:
        if segment not in drawing.masks:
            raise InputError(f"This result has no segment {segment}.")


def _stem(segment: str) -> str:
    return NAMES.get(segment, "Added branch")


def _new_name(drawing: Drawing, segment: str) -> str:
    return fresh_names(_stem(segment), drawing.branches, 1)[0]
