"""What the CT pipeline returns, and how its masks are named and coloured."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from livervessels.values.drawing import Drawing
from livervessels.values.errors import InputError
from livervessels.values.places import places_sentence
from livervessels.values.segment import BILE_DUCT, PORTAL_VEIN, Segment, Style, styled
from livervessels.values.tree import Branch
from livervessels.values.volume import Volume

VEIN, TREE, TRACT = "portal_vein", "portal_tree", "chbt"
TRACT_MARGIN_MM, MAX_MARGIN_MM = 15.0, 30.0
STYLES = {
    VEIN: Style("Portal vein", (0.15, 0.5, 1.0), PORTAL_VEIN),
    TREE: Style("Portal tree", (0.55, 0.9, 0.9), PORTAL_VEIN, prominence=0.4),
    TRACT: Style("cHBT", (0.45, 0.85, 0.35), BILE_DUCT, prominence=0),
}
STAGES = (
    "Checking the scan",
    "Locating the liver",
    "Enhancing the vein",
    "Smoothing",
    "Tracing centerlines",
    "Cutting to the SBRT extent",
)
OUTPUTS = (
    "segmentation.seg.nrrd",
    "preview.png",
    "chbt.nii.gz",
    "portal_tree.nii.gz",
    "portal_vein.nii.gz",
    "centerlines.mrk.json",
    "report.json",
)


@dataclass(frozen=True, eq=False)
class PortalResult:
    """The masks lie on parts of the scan's grid; `Volume.padded_to` gives the whole of it."""

    vein: Volume  # Cut to the SBRT extent.
    tree: Volume  # All that was found.
    branches: list[Branch]
    report: dict[str, Any]
    tract: Volume
    enhancement: Volume  # The network's map, in bytes, which corrections draw on.

    @property
    def focus_lps(self) -> list[float]:
        """The point to centre a view on: the bifurcation or, failing that, the vein's far end."""
        landmarks = self.report["landmarks_lps_mm"]
        return list(landmarks["bifurcation"] or landmarks["extent_ends"][0])

    @property
    def drawing(self) -> Drawing:
        marks = self.report["landmarks_lps_mm"]
        masks = {VEIN: self.vein, TREE: self.tree, TRACT: self.tract}
        ends = np.array([marks["confluence"], *marks["extent_ends"]])
        return Drawing(masks, self.branches, ends, TRACT_MARGIN_MM)

    @property
    def segments(self) -> list[Segment]:
        return styled(STYLES, {VEIN: self.vein, TREE: self.tree})


def check_margin(margin_mm: float) -> None:
    if not 0 <= margin_mm <= MAX_MARGIN_MM:
        raise InputError(f"The margin must be between 0 and {MAX_MARGIN_MM:g} mm, not {margin_mm}.")


def summarise(report: dict[str, Any]) -> str:
    measured, count = report["measurements"], len(report["branches"])
    text = (
        f"Portal vein: {measured['portal_vein_ml']:.1f} ml. "
        f"Whole tree: {measured['portal_tree_ml']:.1f} ml in {count} branch{'es' * (count != 1)}."
    )
    if "branching" in report:
        text += f" Branching: {report['branching']}."
    if "contrast_hu" in measured:  # A brought segmentation has none.
        text += f" Vein-to-liver contrast: {measured['contrast_hu']} HU."
    return text + places_sentence(report)
