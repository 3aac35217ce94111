"""Keeping a report true to a corrected drawing."""

from typing import Any

from livervessels.ct.result import TRACT, TREE, VEIN
from livervessels.editing.portal import LOOSE_END, extent_warnings
from livervessels.ultrasound.result import HEPATIC_VEINS, PORTAL_VEINS
from livervessels.values.drawing import Drawing
from livervessels.values.report import new_report
from livervessels.values.tree import branch_rows

_VOLUMES = {
    VEIN: "portal_vein_ml",
    TREE: "portal_tree_ml",
    TRACT: "chbt_ml",
    PORTAL_VEINS: "portal_ml",
    HEPATIC_VEINS: "hepatic_ml",
}


def corrected_report(report: dict[str, Any], drawing: Drawing) -> dict[str, Any]:
    """The warnings about the scan, and about what the network made of it, stay."""
    volumes = {_VOLUMES[name]: round(mask.volume_ml(), 2) for name, mask in drawing.masks.items()}
    report = report | {
        "corrected": True,
        "branches": branch_rows(drawing.branches),
        "measurements": report["measurements"] | volumes,
    }
    if TRACT in drawing.masks:
        start, *ends = drawing.ends_lps.round(2).tolist()
        report["landmarks_lps_mm"] = report["landmarks_lps_mm"] | {
            "confluence": start,
            "extent_ends": ends,
        }
        report["chbt_margin_mm"] = drawing.margin_mm
        others = [warning for warning in report["warnings"] if warning != LOOSE_END]
        report["warnings"] = others + extent_warnings(drawing)
    return report


def brought_report(drawing: Drawing, findings: dict[str, Any]) -> dict[str, Any]:
    """The report of a segmentation that no network of ours made."""
    return corrected_report(new_report({"measurements": {}, **findings}, [], []), drawing)
