"""What an export is made from."""

from dataclasses import dataclass, field
from typing import Any

from livervessels.values.segment import Segment
from livervessels.values.volume import Grid

FORMATS = {"rtstruct": "RTSTRUCT", "seg": "DICOM SEG", "stl": "STL", "csv": "Branch table"}
NO_DICOM = (
    "RTSTRUCT and SEG must refer to the CT's own DICOM files, and none are known for this scan: "
    "give their folder, or export STL and CSV alone."
)


@dataclass(frozen=True, eq=False)
class Handover:
    """`branches` is a report's table. `dicom` names the files or folder of the scan's series."""

    segments: list[Segment]
    branches: list[dict[str, Any]]
    scan: Grid
    corrected: bool = False
    dicom: list[str] = field(default_factory=list)
    series: str | None = None
