"""Measuring how far an ultrasound result can be trusted, and saying so."""

import numpy as np

from livervessels.ultrasound.compound import MAX_GAP_MM, gaps_mm
from livervessels.ultrasound.result import PORTAL
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Volume

DOUBTFUL_CONFIDENCE = 0.85
DOUBTFUL_KIND = 0.85
COARSE_MM = 1.5


def assess(
    source: Volume | Sweep, maps: dict[str, Volume], labels: Volume
) -> tuple[dict[str, float], list[str]]:
    """Measurements, and the reasons to doubt `labels`."""
    found = labels.array > 0
    portal, hepatic = maps["portal"].array[found], maps["hepatic"].array[found]
    confidence = float(maps["vessel"].array[found].mean())
    kind = float(
        np.mean(np.where(labels.array[found] == PORTAL, portal, hepatic) / (portal + hepatic))
    )
    doubts = {
        "The network was unsure of much that it found: check every vessel.": (
            confidence < DOUBTFUL_CONFIDENCE
        ),
        "Portal and hepatic veins were hard to tell apart: check each vessel's kind.": (
            kind < DOUBTFUL_KIND
        ),
    }
    doubts |= _sweep_doubts(source) if isinstance(source, Sweep) else _volume_doubts(source)
    measurements = {"confidence": round(confidence, 3), "kind_confidence": round(kind, 3)}
    return measurements, [sentence for sentence, holds in doubts.items() if holds]


def _sweep_doubts(sweep: Sweep) -> dict[str, bool]:
    lost, gap = int((~sweep.valid).sum()), float(gaps_mm(sweep).max())
    return {
        f"{lost} of {len(sweep.frames)} frames had no valid tracking and were left out.": lost > 0,
        f"Frames lie up to {gap:.0f} mm apart, so vessels may be broken: sweep more slowly.": (
            gap > MAX_GAP_MM
        ),
    }


def _volume_doubts(volume: Volume) -> dict[str, bool]:
    spacing = volume.grid.spacing_mm
    return {
        "The spacing is exactly 1 mm, as in a file with no calibration: check the volume's size.": (
            bool((spacing == 1).all())
        ),
        f"The voxels are {spacing.max():.2g} mm apart, so thin vessels will be missed.": (
            spacing.max() > COARSE_MM
        ),
    }
