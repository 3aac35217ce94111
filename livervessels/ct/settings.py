"""The settings of the CT pipeline."""

from dataclasses import dataclass
from typing import ClassVar

from livervessels.values.settings import Settings, Tuning

WINDOW_HU = (-125.0, 275.0)


@dataclass(frozen=True, kw_only=True)
class PortalSettings(Settings):
    """
    >>> PortalSettings(method="triplanar", device="cpu").mrf_alpha
    5.0
    """

    METHODS: ClassVar = {"unet": "3D U-Net", "triplanar": "Three 2D networks (Ibragimov 2017)"}
    TUNING: ClassVar = Settings.TUNING | {
        "gradient_threshold": Tuning(
            "Wall gradient", 0.001, 0.3, "The weakest wall that votes, per mm"
        ),
        "min_diameter_mm": Tuning("Least diameter (mm)", 1, 10, "The narrowest vein sought"),
        "max_diameter_mm": Tuning("Greatest diameter (mm)", 11, 60, "The widest vein sought"),
        "radius_margin_mm": Tuning("Radius margin (mm)", 0, 10, "Added to each centerline sphere"),
    }

    gradient_threshold: float = 0.1
    min_diameter_mm: float = 3.0
    max_diameter_mm: float = 32.0
    radius_margin_mm: float = 3.0
