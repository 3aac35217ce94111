"""The optimisers that recipes name."""

from typing import Any

import torch
from torch import Tensor, nn

from livervessels.training.recipes import Recipe

WEIGHT_DECAY = 0.03


def make_optimiser(recipe: Recipe, network: nn.Module) -> torch.optim.Optimizer:
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(network.parameters(), recipe.learning_rate, momentum=0.9)
    if recipe.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), recipe.learning_rate)
    kind = {"adamw": torch.optim.AdamW, "muon": Muon}[recipe.optimiser]
    return kind(network.parameters(), recipe.learning_rate, weight_decay=WEIGHT_DECAY)


class Muon(torch.optim.AdamW):
    """Muon (Jordan and colleagues, 2024) for the inner convolutions, and AdamW for the rest.

    torch's own takes only matrices, and older releases lack it.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None or weight.ndim < 3 or min(weight.shape[:2]) < 8:
                    continue
                gradient = weight.grad.flatten(1)
                mean = self.state[weight].setdefault("exp_avg", torch.zeros_like(gradient))
                self.state[weight].setdefault("step", torch.zeros(()))
                update = _orthogonal(gradient.lerp(mean.lerp_(gradient, 0.07), 0.93))
                # Scaled to move a weight as far as AdamW typically does.
                rate = group["lr"] * 0.2 * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.view(weight.shape), alpha=rate)
                weight.grad = None
        super().step()


def _orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with all singular values near one, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
