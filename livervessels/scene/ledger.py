"""A result's nodes read as a drawing, and a drawing written back into them."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import slicer

from livervessels.scene import markups
from livervessels.scene.inputs import grid_of
from livervessels.scene.result import DRAWING, REPORT, VOLUME
from livervessels.scene.segments import lies_on, read_mask, stamp_of, write_mask
from livervessels.values.drawing import Drawing, pack_drawing, unpack_drawing
from livervessels.values.errors import InputError
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid


class Snapshot(NamedTuple):
    """The stored text of a drawing and of its report."""

    drawing: str
    report: str


class Ledger:
    """Holds the last drawing whose parts agreed. What differs from it, the user changed."""

    def __init__(self, node: "slicer.vtkMRMLSegmentationNode") -> None:
        self._node = node
        self._unpacked: tuple[bytes, Drawing] | None = None
        self._stamps: dict[str, int | None] = {}

    @property
    def volume(self) -> "slicer.vtkMRMLVolumeNode":
        if self._node.GetScene() is None:
            raise InputError("The result has been deleted.")
        if (volume := self._node.GetNodeReference(VOLUME)) is None:
            raise InputError("The result cannot be corrected, as its volume has been deleted.")
        return volume

    @property
    def scan(self) -> Grid:
        scan, node = grid_of(self.volume), self._node
        if not lies_on(node, scan):
            raise InputError(
                "The result and its volume no longer share a grid: one was hardened or resampled."
            )
        points = filter(None, [*markups.curves_of(node), node.GetNodeReference(markups.ENDS)])
        if any(part.GetTransformNodeID() != node.GetTransformNodeID() for part in points):
            raise InputError("Put the result's curves and ends under the same transform as it.")
        return scan

    @property
    def drawing(self) -> Drawing:
        scan = self.scan
        if self._unpacked is None or self._unpacked[0] != scan.affine.tobytes():
            self._unpacked = scan.affine.tobytes(), unpack_drawing(self.snapshot.drawing, scan)
            self._stamps.clear()
        return self._unpacked[1]

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot(self._node.GetAttribute(DRAWING), self._node.GetAttribute(REPORT))

    @property
    def curves(self) -> list["slicer.vtkMRMLMarkupsCurveNode"]:
        """Those that count: a curve that is being drawn may have no length yet."""
        curves = markups.curves_of(self._node)
        return [curve for curve in curves if curve.GetNumberOfDefinedControlPoints() > 1]

    def signature(self) -> tuple[object, ...]:
        """Quick to take, and different after any edit."""
        node = self._node
        parts = [*markups.curves_of(node), *filter(None, [node.GetNodeReference(markups.ENDS)])]
        return (
            [stamp_of(node, name) for name in node.GetSegmentation().GetSegmentIDs()],
            [part.GetTransformNodeID() for part in (node, *parts)],
            [(part.GetName(), part.GetAttribute(markups.SEGMENT)) for part in parts],
            [markups.points_of(part).tobytes() for part in parts],
            (volume := node.GetNodeReference(VOLUME)) and volume.GetOrigin(),
        )

    def seen(self) -> Drawing:
        """The nodes as they are now. A deleted segment counts as unchanged."""
        old, scan, masks = self.drawing, self.scan, {}
        for name, mask in old.masks.items():
            stamp = stamp_of(self._node, name)
            now = (
                mask
                if stamp in (None, self._stamps.get(name))
                else read_mask(self._node, name, scan)
            )
            masks[name] = mask if now.same_voxels(mask) else now
            if masks[name] is mask:
                self._stamps[name] = stamp
        branches = list(map(markups.branch_of, self.curves))
        ends = markups.ends_of(self._node, old.ends_lps)
        return replace(old, masks=masks, branches=branches, ends_lps=ends)

    def write(self, drawing: Drawing, report: dict[str, Any], seen: Drawing) -> None:
        """Make the nodes, which show `seen`, show `drawing`."""
        node, scan = self._node, self.scan
        for name, mask in drawing.masks.items():
            if stamp_of(node, name) is not None and not mask.same_voxels(seen.masks[name]):
                write_mask(node, name, mask, scan)
        markups.show_branches(node, self.curves, drawing.branches)
        if len(drawing.ends_lps):
            markups.show_ends(node, drawing.ends_lps)
        node.SetAttribute(DRAWING, pack_drawing(drawing, scan))
        node.SetAttribute(REPORT, json.dumps(report))
        self.remember(drawing, {name: stamp_of(node, name) for name in drawing.masks})

    def remember(self, drawing: Drawing, stamps: dict[str, int | None]) -> None:
        """Spare reading back the stored drawing, whose segments had these stamps when written."""
        self._unpacked, self._stamps = (grid_of(self.volume).affine.tobytes(), drawing), stamps


def unchanged(old: Drawing, seen: Drawing) -> bool:
    def same(first: Branch, second: Branch) -> bool:
        named_alike = (first.name, first.segment) == (second.name, second.segment)
        return named_alike and markups.same_points(first.points_lps, second.points_lps)

    return (
        all(seen.masks[name] is mask for name, mask in old.masks.items())
        and markups.same_points(old.ends_lps, seen.ends_lps)
        and len(old.branches) == len(seen.branches)
        # Undo may give the nodes another order.
        and all(any(same(had, branch) for had in old.branches) for branch in seen.branches)
    )
