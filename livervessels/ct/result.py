"""What the CT pipeline returns, and how its masks are named and coloured."""

from dataclasses import dataclass
from typing import Any

from livervessels.values.segment import PORTAL_VEIN, Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Volume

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
    """Both masks lie on one part of the scan's grid; `Volume.padded_to` gives the whole of it."""

    vein: Volume  # Cut to the SBRT extent.
    tree: Volume  # All that was found.
    branches: list[Branch]
    report: dict[str, Any]

    @property
    def focus_lps(self) -> list[float]:
        """The point to centre a view on: the bifurcation or, failing that, the vein's far end."""
        landmarks = self.report["landmarks_lps_mm"]
        return list(landmarks["bifurcation"] or landmarks["extent_ends"][0])

    @property
    def segments(self) -> list[Segment]:
        return [
            Segment("portal_vein", "Portal vein", (0.15, 0.5, 1.0), PORTAL_VEIN, self.vein),
            Segment("portal_tree", "Portal tree", (0.55, 0.9, 0.9), PORTAL_VEIN, self.tree, 0.4),
        ]


def summarise(report: dict[str, Any]) -> str:
    measured, count = report["measurements"], len(report["branches"])
    # Reports in older scenes list no places.
    places = [
        f"{at['reason']} ({at['branch'].lower()})" for at in report.get("places_to_review", [])
    ]
    return (
        f"Portal vein: {measured['portal_vein_ml']:.1f} ml. "
        f"Whole tree: {measured['portal_tree_ml']:.1f} ml in {count} branch{'es' * (count > 1)}. "
        f"Vein-to-liver contrast: {measured['contrast_hu']} HU."
    ) + f" Look at: {'; '.join(dict.fromkeys(places))}." * bool(places)
