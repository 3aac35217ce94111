"""The dose to the central hepatobiliary tract, beside the published limits."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from livervessels.methods.sampling import values_at
from livervessels.radiotherapy.limits import LIMITS, MAX_FRACTIONS, SCOPE, SOURCES
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume

ALPHA_BETA_GY = 10.0
MAX_DOSE_GY = 300.0
SAMPLE_MM = 1.25


@dataclass(frozen=True, eq=False)
class Dose:
    """The whole course's dose in Gy, and what a reader should know about it."""

    volume: Volume
    warnings: tuple[str, ...] = ()


def bed10(dose_gy: Any, fractions: int) -> Any:
    return dose_gy * (1 + dose_gy / (ALPHA_BETA_GY * fractions))


def physical_gy(bed_gy: float, fractions: int) -> float:
    """The total dose that has this BED10."""
    scale = ALPHA_BETA_GY * fractions
    return float(scale / 2 * (np.sqrt(1 + 4 * bed_gy / scale) - 1))


def doses_in(mask: Volume, dose: Volume) -> np.ndarray:
    """The dose at evenly spread points of `mask`, or NaN where the dose grid has none."""
    splits = np.ceil(mask.grid.spacing_mm / SAMPLE_MM).astype(int)
    shares = [(np.arange(count) + 0.5) / count - 0.5 for count in splits]
    offsets, centres = np.array(list(itertools.product(*shares))), mask.points_lps()
    return np.concatenate(
        [values_at(dose, centres + offset, np.nan) for offset in offsets @ mask.affine[:3, :3].T]
    )


def check_dose(tract: Volume, dose: Dose, fractions: int, margin_mm: float) -> dict[str, Any]:
    """The tract's DVH and measures, as `dose.json` holds them."""
    if fractions not in range(1, MAX_FRACTIONS + 1):
        raise InputError(f"The number of fractions must be 1 to {MAX_FRACTIONS}, not {fractions}.")
    _check_values(dose.volume.array)
    if not tract.array.any():
        raise InputError("The tract is empty.")
    samples = doses_in(tract, dose.volume)
    doses = np.sort(samples[~np.isnan(samples)]).astype(float)
    if not len(doses):
        raise InputError("The dose grid does not reach the tract: it may be of another scan.")
    covered, sample_cc = len(doses) / len(samples), tract.volume_ml() / len(samples)

    def cc_at(levels_gy: Any) -> Any:
        return (len(doses) - np.searchsorted(doses, levels_gy)) * sample_cc

    rows = []
    for bed, limit, source in LIMITS:
        level = None if bed is None else physical_gy(bed, fractions)
        value = bed10(doses, fractions).sum() / len(samples) if bed is None else cc_at(level)
        below = "below" if covered == 1 else "unknown"
        rows.append(
            {
                "measure": "Mean BED10" if bed is None else f"VBED10 {bed}",
                "physical_dose_gy": level and round(level, 1),
                "value": round(float(value), 1),
                "limit": limit,
                "unit": "Gy" if bed is None else "cc",
                "verdict": "AT OR OVER" if value >= limit else below,
                "source": source,
            }
        )
    doubts = {
        f"The dose grid covers only {np.floor(100 * covered):.0f}% of the tract, so every figure "
        "is a lower bound.": covered < 1,
        f"The tract has a margin of {margin_mm:g} mm, and the limits are for 15 mm.": margin_mm
        != 15,
    }
    levels = np.linspace(0, 1.02 * max(doses[-1], 1), 256)
    return {
        "format": 1,
        "warnings": [*dose.warnings, *(sentence for sentence, holds in doubts.items() if holds)],
        "fractions": fractions,
        "tract_cc": round(tract.volume_ml(), 1),
        "covered_share": round(covered, 4),
        "measures": rows,
        "sources": SOURCES,
        "dvh": {"dose_gy": levels.round(3).tolist(), "volume_cc": cc_at(levels).round(3).tolist()},
    }


def describe_dose(checked: dict[str, Any]) -> list[str]:
    """One line a measure, and then the sources."""
    lines = [f"cHBT: {checked['tract_cc']} cc, {checked['fractions']} fractions."]
    for row in checked["measures"]:
        level = f" ({row['physical_dose_gy']} Gy)" if row["physical_dose_gy"] else ""
        lines.append(
            f"{row['measure']}{level}: {row['value']} {row['unit']}. Limit {row['limit']} "
            f"{row['unit']} ({row['source']}): {row['verdict']}."
        )
    return [*lines, *(f"{name}: {text}" for name, text in SOURCES.items()), SCOPE]


def _check_values(array: np.ndarray) -> None:
    low, high = array.min(), array.max()
    if not (np.isfinite(high) and low > -0.01 * high and high <= MAX_DOSE_GY) or high <= 0:
        raise InputError(f"The values ({low:.4g} to {high:.4g}) are not a total dose in Gy.")
