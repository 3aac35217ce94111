"""Measuring how far a result can be trusted, and saying so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from livervessels.ct.anatomy import Anatomy
from livervessels.ct.locate import Location
from livervessels.methods.masks import grown
from livervessels.values.cropping import tight
from livervessels.values.errors import InputError
from livervessels.values.places import chosen_places
from livervessels.values.volume import Box, Grid, Volume

LIVER_HU = (-60.0, 250.0)
LOW_CONTRAST_HU = 20.0
ARTERY_CONTRAST_HU = 150.0
METAL_HU = 2000.0
METAL_REACH_MM = 20.0
DOUBTFUL_CONFIDENCE = 0.98
REFUSED_CONFIDENCE = 0.6
DOUBTFUL_POINT = 0.9


@dataclass(frozen=True)
class Quality:
    measurements: dict[str, float]
    warnings: list[str]
    places: list[dict[str, Any]]  # The most worth a look first.


def assess(
    ct: Volume,
    vein: Volume,
    probability: Volume,
    anatomy: Anatomy,
    location: Location,
    roi: Grid | None,
    gaps_lps: np.ndarray,
) -> Quality:
    """The reasons to doubt `vein`. Raises `InputError` where it would be a guess."""
    liver_hu = _median_hu(ct, _core_lps(location.liver))
    trunk = anatomy.tree.points_lps[anatomy.extent]
    vein_hu = _median_hu(ct, (trunk[:, None] + Box(-np.ones(3), np.ones(3)).corners))
    confidence = float(probability.at(trunk).mean())
    if not LIVER_HU[0] <= liver_hu <= LIVER_HU[1]:
        raise InputError(
            f"The liver measures {liver_hu:.0f}, so the values are not Hounsfield units."
        )
    cuts, metal = _cut_points(trunk, ct.grid), _metal_points(ct, vein)
    cut_by_scan, cut_by_roi = len(cuts) > 0, roi is not None and len(_cut_points(trunk, roi)) > 0
    shapeless = anatomy.bifurcation is None and not anatomy.confluence_seen
    if confidence < REFUSED_CONFIDENCE or (shapeless and not (cut_by_scan or cut_by_roi)):
        raise InputError("The portal vein cannot be told from its surroundings in this scan.")
    contrast = vein_hu - liver_hu
    if contrast > ARTERY_CONTRAST_HU and confidence < DOUBTFUL_POINT:
        raise InputError("What is bright at the hilum is not like a vein: use a portal-phase scan.")
    doubts = {
        f"The vein differs from the liver by only {contrast:.0f} HU, so its outline is uncertain: "
        "a portal-phase scan is more reliable.": contrast < LOW_CONTRAST_HU,
        f"The contour is {contrast:.0f} HU brighter than the liver, so it may follow an artery: "
        "check that this is a portal-phase scan.": contrast > ARTERY_CONTRAST_HU,
        "The network was unsure of much of the vein: check every slice.": (
            confidence < DOUBTFUL_CONFIDENCE
        ),
        f"Metal lies within {METAL_REACH_MM:g} mm of the vein: check the outline near it.": (
            len(metal) > 0
        ),
        "A gap in the vein was bridged: check that the two sides belong together.": (
            bool((KDTree(trunk).query(gaps_lps)[0] < 5).any())
        ),
        "The scan ends at the vein, so part of the vein may be missing.": cut_by_scan,
        "The region of interest cuts the vein short.": cut_by_roi,
        "The left and right veins were not both found, so the extent is incomplete.": (
            anatomy.bifurcation is None
        ),
        "The splenic confluence was not found: check where the contour starts.": (
            not anatomy.confluence_seen
        ),
    }
    measurements = {
        "vein_hu": round(vein_hu),
        "liver_hu": round(liver_hu),
        "contrast_hu": round(contrast),
        "confidence": round(confidence, 3),
        "bridged_gaps": len(gaps_lps),
    }
    sureness = probability.at(trunk)
    suspects = {
        "a bridged gap": gaps_lps,
        "the edge of the scan": cuts,
        "metal": metal,
        "a guessed start": anatomy.tree.points_lps[
            [anatomy.confluence] * (not anatomy.confluence_seen)
        ],
        "an unsure stretch": trunk[np.argsort(sureness)[: (sureness < DOUBTFUL_POINT).sum()]],
    }
    warnings = [sentence for sentence, holds in doubts.items() if holds]
    return Quality(measurements, warnings, _places(suspects, anatomy))


def _places(suspects: dict[str, np.ndarray], anatomy: Anatomy) -> list[dict[str, Any]]:
    """Points of the centerline, well apart, beside each kind of suspect in turn."""
    points = anatomy.tree.points_lps
    search = KDTree(points)
    return chosen_places(
        [
            (reason, anatomy.names[node], points[node])
            for reason, suspect in suspects.items()
            for node in dict.fromkeys(search.query(suspect)[1].tolist())
        ]
    )


def _core_lps(liver: Volume) -> np.ndarray:
    core = ndimage.binary_erosion(liver.array)
    return liver.with_array(core if core.any() else liver.array).points_lps()


def _median_hu(ct: Volume, points_lps: np.ndarray) -> float:
    return float(np.nanmedian(ct.at(points_lps)))


def _metal_points(ct: Volume, vein: Volume) -> np.ndarray:
    vein = tight(vein)
    around = ct.cropped(vein.grid.bounds.grown(METAL_REACH_MM))
    scan = vein.grid.around(around.grid.bounds)
    metal = around.with_array(around.array >= METAL_HU).points_lps()
    return metal[grown(vein, METAL_REACH_MM, scan).at(metal)] if len(metal) else metal


def _cut_points(centerline_lps: np.ndarray, field: Grid) -> np.ndarray:
    """Where the centerline comes within a vein's radius of the field's edge."""
    probes = centerline_lps[:, None] + 7 * np.vstack([np.eye(3), -np.eye(3)])
    return centerline_lps[~field.contains(probes).all(axis=1)]
