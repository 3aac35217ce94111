"""The settings of the CT pipeline."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from livervessels.values.errors import InputError

WINDOW_HU = (-125.0, 275.0)
METHODS = ("unet", "triplanar")
DEVICES = ("auto", "cpu", "cuda", "mps")


class Tuning(NamedTuple):
    """A numeric setting's label, range and explanation."""

    label: str
    low: float
    high: float
    meaning: str


TUNING = {
    "mrf_alpha": Tuning("MRF weight", 0, 50, "How strongly neighbours pull to one label"),
    "mrf_sigma": Tuning("MRF sigma", 0.001, 1, "Probabilities this close count as alike"),
    "gradient_threshold": Tuning(
        "Wall gradient", 0.001, 0.3, "The weakest wall that votes, per mm"
    ),
    "min_diameter_mm": Tuning("Least diameter (mm)", 1, 10, "The narrowest vein sought"),
    "max_diameter_mm": Tuning("Greatest diameter (mm)", 11, 60, "The widest vein sought"),
    "radius_margin_mm": Tuning("Radius margin (mm)", 0, 10, "Added to each centerline sphere"),
}


@dataclass(frozen=True, kw_only=True)
class PortalSettings:
    """What a user can choose; docs/reference.md explains each. A bad value raises `InputError`.

    >>> PortalSettings(method="triplanar", device="cpu").mrf_alpha
    5.0
    """

    method: str = "unet"
    device: str = "auto"
    model: str = ""
    mrf_alpha: float = 5.0
    mrf_sigma: float = 0.01
    gradient_threshold: float = 0.1
    min_diameter_mm: float = 3.0
    max_diameter_mm: float = 32.0
    radius_margin_mm: float = 3.0

    def __post_init__(self) -> None:
        _require(self.method in METHODS, "method", " or ".join(METHODS), self.method)
        _require(self.device in DEVICES, "device", "one of " + ", ".join(DEVICES), self.device)
        object.__setattr__(self, "model", str(self.model or ""))  # A Path is welcome too.
        for name, (_, low, high, _) in TUNING.items():
            value = getattr(self, name)
            _require(low <= value <= high, name, f"between {low:g} and {high:g}", value)
            object.__setattr__(self, name, float(value))


def _require(holds: bool, name: str, expected: str, value: Any) -> None:
    if not holds:
        raise InputError(f"The setting {name} must be {expected}, not {value!r}.")
