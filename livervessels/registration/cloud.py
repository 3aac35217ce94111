"""Centerlines as a cloud of points, each with a direction, a radius and a kind."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.sampling import fine_mask
from livervessels.registration.labels import Veins

SPACING_MM = 1.5


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points about `SPACING_MM` apart. A direction has no sign."""

    points_lps: np.ndarray
    directions: np.ndarray
    radii_mm: np.ndarray
    kinds: np.ndarray

    @classmethod
    def of(cls, veins: Veins) -> Cloud:
        rows = [np.empty((0, 8))]
        for kind, mask in veins:
            if not mask.array.any():
                continue
            tree = trace_centerlines(fine_mask(mask, spacing_mm=SPACING_MM))
            for run in tree.runs():
                points, steps = tree.points_lps[run], np.arange(len(run))
                chords = points[(steps + 2).clip(max=len(run) - 1)] - points[(steps - 2).clip(0)]
                chords /= np.linalg.norm(chords, axis=1, keepdims=True) + 1e-9
                rows.append(
                    np.column_stack([points, chords, tree.radii_mm[run], 0 * steps + kind])[1:]
                )
        table = np.vstack(rows)
        return cls(table[:, :3], table[:, 3:6], table[:, 6], table[:, 7].astype(int))

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, chosen: np.ndarray) -> Cloud:
        parts = self.points_lps, self.directions, self.radii_mm, self.kinds
        return Cloud(*(part[chosen] for part in parts))

    def thinned(self, count: int) -> Cloud:
        """At most `count` points, evenly along the vessels."""
        return self[np.unique(np.linspace(0, len(self) - 1, count).astype(int))]
