"""Measuring how far an ultrasound result can be trusted, and saying so."""

from typing import Any

import numpy as np

from livervessels.ultrasound.compound import MAX_GAP_MM, gaps_mm
from livervessels.ultrasound.result import PORTAL, PORTAL_VEINS
from livervessels.values.places import chosen_places
from livervessels.values.sweep import Sweep
from livervessels.values.tree import Branch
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


def doubtful_places(maps: dict[str, Volume], branches: list[Branch]) -> list[dict[str, Any]]:
    """The middles of the branches that the network was least sure of, or of whose kind."""
    doubts = []
    for branch in branches:
        points = np.vstack(
            [branch.points_lps, (branch.points_lps[1:] + branch.points_lps[:-1]) / 2]
        )
        voxels = maps["vessel"].grid.nearest(points)[0]
        vessel, portal, hepatic = (
            maps[n].array[voxels].mean() for n in ("vessel", "portal", "hepatic")
        )
        kind = (portal if branch.segment == PORTAL_VEINS else hepatic) / (portal + hepatic + 1e-6)
        sureness, reason = min((vessel, "an unsure vessel"), (kind, "a doubtful kind"))
        if sureness < DOUBTFUL_CONFIDENCE:
            middle = branch.points_lps[len(branch.points_lps) // 2]
            doubts.append(((1 - sureness) * branch.length_mm, (reason, branch.name, middle)))
    return chosen_places([place for _, place in sorted(doubts, key=lambda doubt: -doubt[0])])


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
