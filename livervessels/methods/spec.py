"""What a network is for and what it expects. Reading this does not import torch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class ModelSpec:
    """`structures` names the outputs; `options` are the architecture's arguments."""

    role: str
    architecture: str
    structures: tuple[str, ...]
    spacing_mm: float
    window: tuple[float, float]
    options: dict[str, Any] = field(default_factory=dict)
    gamma: float = 1.0  # Under 1, it gives dark tissue more of the range.

    def normalised(self, image: Tensor) -> Tensor:
        """The window mapped to 0..4. Zero is also what padding adds, which then looks like air."""
        low, high = self.window
        return ((image.clamp(low, high) - low) / (high - low)).pow_(self.gamma).mul_(4)
