"""What the settings of both pipelines share."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from livervessels.values.errors import InputError

DEVICES = {"auto": "A GPU if there is one", "cpu": "CPU", "cuda": "CUDA", "mps": "Apple MPS"}


class Tuning(NamedTuple):
    """A numeric setting's label, range and explanation."""

    label: str
    low: float
    high: float
    meaning: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a user can choose; docs/reference.md explains each. A bad value raises `InputError`."""

    METHODS: ClassVar[dict[str, str]]  # Each with its label.
    TUNING: ClassVar[dict[str, Tuning]] = {
        "mrf_alpha": Tuning("MRF weight", 0, 50, "How strongly neighbours pull to one label"),
        "mrf_sigma": Tuning("MRF sigma", 0.001, 1, "Probabilities this close count as alike"),
    }

    method: str = "unet"
    device: str = "auto"
    model: str = ""
    mrf_alpha: float = 5.0
    mrf_sigma: float = 0.01

    def __post_init__(self) -> None:
        _require(self.method in self.METHODS, "method", " or ".join(self.METHODS), self.method)
        _require(self.device in DEVICES, "device", "one of " + ", ".join(DEVICES), self.device)
        object.__setattr__(self, "model", str(self.model or ""))  # A Path is welcome too.
        for name, (_, low, high, _) in self.TUNING.items():
            value = getattr(self, name)
            _require(low <= value <= high, name, f"between {low:g} and {high:g}", value)
            object.__setattr__(self, name, float(value))


def _require(holds: bool, name: str, expected: str, value: Any) -> None:
    if not holds:
        raise InputError(f"The setting {name} must be {expected}, not {value!r}.")
