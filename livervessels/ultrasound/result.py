"""What the ultrasound pipeline returns, and how its masks are named and coloured."""

from dataclasses import dataclass
from typing import Any

from livervessels.values.cropping import tight
from livervessels.values.places import places_sentence
from livervessels.values.segment import HEPATIC_VEIN, LIVER, PORTAL_VEIN, Segment, Style, styled
from livervessels.values.tree import Branch
from livervessels.values.volume import Volume

PORTAL, HEPATIC = 1, 2
PORTAL_VEINS, HEPATIC_VEINS, PARENCHYMA = "portal_veins", "hepatic_veins", "liver"
KINDS = {PORTAL_VEINS: PORTAL, HEPATIC_VEINS: HEPATIC}
NAMES = {PORTAL_VEINS: "Portal vein", HEPATIC_VEINS: "Hepatic vein"}  # Of branches.
STYLES = {
    PORTAL_VEINS: Style("Portal veins", (0.15, 0.5, 1.0), PORTAL_VEIN),
    HEPATIC_VEINS: Style("Hepatic veins and cava", (0.9, 0.3, 0.75), HEPATIC_VEIN),
    PARENCHYMA: Style("Liver parenchyma", (0.87, 0.51, 0.4), LIVER, prominence=0.15),
}
PROVENANCE = (
    "The weights were trained on simulated ultrasound, "
    "and checked on one real, transabdominal sweep."
)
STAGES = (
    "Compounding",
    "Cleaning the volume",
    "Finding the vessels",
    "Smoothing",
    "Tracing centerlines",
    "Drawing the masks",
)
OUTPUTS = (
    "segmentation.seg.nrrd",
    "vessels.nii.gz",
    "liver.nii.gz",
    "preview.png",
    "centerlines.mrk.json",
    "report.json",
)
COMPOUNDED = "volume.nrrd"


@dataclass(frozen=True, eq=False)
class UltrasoundResult:
    vessels: Volume  # `PORTAL` or `HEPATIC`, on a part of the volume's grid.
    liver: Volume  # The parenchyma, on the network's own grid.
    branches: list[Branch]
    report: dict[str, Any]
    compounded: Volume | None  # The volume, if the input was a sweep.
    enhancement: Volume  # The network's map of vessels, in bytes, which corrections draw on.

    @property
    def focus_lps(self) -> list[float]:
        """The point to centre a view on: where a portal vein, or else any, is widest."""
        portal = [branch for branch in self.branches if branch.segment == PORTAL_VEINS]
        widest = max(portal or self.branches, key=lambda branch: branch.radii_mm.max())
        return list(widest.points_lps[widest.radii_mm.argmax()].tolist())

    @property
    def vessel_segments(self) -> list[Segment]:
        masks = {name: self.vessels.array == kind for name, kind in KINDS.items()}
        return styled(
            STYLES, {name: tight(self.vessels.with_array(m)) for name, m in masks.items()}
        )

    @property
    def segments(self) -> list[Segment]:
        return self.vessel_segments + styled(STYLES, {PARENCHYMA: self.liver})


def summarise(report: dict[str, Any]) -> str:
    measured, count = report["measurements"], len(report["branches"])
    # A brought segmentation has no liver.
    within = f" in {measured['liver_ml']:.0f} ml of liver" if "liver_ml" in measured else ""
    return (
        f"Portal veins: {measured['portal_ml']:.1f} ml. "
        f"Hepatic veins and cava: {measured['hepatic_ml']:.1f} ml. "
        f"{count} branch{'es' * (count != 1)}{within}.{places_sentence(report)}"
    )
