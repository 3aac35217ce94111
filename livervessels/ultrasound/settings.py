"""The settings of the ultrasound pipeline."""

from dataclasses import dataclass
from typing import ClassVar

from livervessels.values.settings import Settings, Tuning


@dataclass(frozen=True, kw_only=True)
class UltrasoundSettings(Settings):
    """
    >>> UltrasoundSettings(method="reduced", device="cpu").min_piece_ml
    0.05
    """

    METHODS: ClassVar = {"unet": "3D U-Net", "reduced": "Reduced-filter U-Net (Thomson 2019)"}
    TUNING: ClassVar = Settings.TUNING | {
        "min_piece_ml": Tuning("Least piece (ml)", 0, 1, "Smaller pieces of vessel are dropped"),
    }

    min_piece_ml: float = 0.05
