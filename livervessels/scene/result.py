"""A result in the scene, and the names under which its segmentation node stores the rest."""

import json
from dataclasses import dataclass
from typing import Any

import slicer

REPORT, DRAWING, MAP = "LiverVessels.Report", "LiverVessels.Drawing", "LiverVessels.Map"
VOLUME = "LiverVessels.Volume"


@dataclass(frozen=True, eq=False)
class SceneResult:
    """A segmentation node, one curve node a branch, and the content of `report.json`.

    `volume` is the node that was segmented, which for a sweep is new.
    """

    segmentation: "slicer.vtkMRMLSegmentationNode"
    centerlines: list["slicer.vtkMRMLMarkupsCurveNode"]
    report: dict[str, Any]
    volume: "slicer.vtkMRMLVolumeNode"


def report_of(segmentation: "slicer.vtkMRMLSegmentationNode") -> dict[str, Any]:
    """Empty for a segmentation that is not one of ours."""
    return dict(json.loads(segmentation.GetAttribute(REPORT) or "{}"))
