"""What training minimises. Logits and targets are (patch, structure, voxel)."""

from torch import Tensor, nn
from torch.nn import functional

from livervessels.training.patches import CORE, UNKNOWN
from livervessels.training.recipes import Recipe


def soft_dice(probabilities: Tensor, targets: Tensor) -> Tensor:
    """Dice for each structure over a whole batch. Squares make a soft target its own best."""
    overlap = (probabilities * targets).sum((0, 2))
    return (2 * overlap + 10) / ((probabilities.square() + targets.square()).sum((0, 2)) + 10)


def total_loss(logits: Tensor, targets: Tensor, network: nn.Module, recipe: Recipe) -> Tensor:
    known, shares = (targets != UNKNOWN).float(), targets.clamp(0, 1)
    losses = logits.new_zeros(logits.shape[1])
    if recipe.entropy_loss:
        each = functional.binary_cross_entropy_with_logits(logits, shares, known, reduction="none")
        losses = each.mean((0, 2))
    if recipe.dice_loss:
        losses = 2 * losses + 1 - soft_dice(logits.sigmoid() * known, shares)
    # The first structure is the goal; the others teach the anatomy around it.
    loss = losses[0] + losses[1:].sum() / max(len(losses) - 1, 1) * recipe.side_loss
    if recipe.core_loss:
        # Dice hardly notices a gap in a thin branch; recall along the centerline does.
        core = targets[:, 0] == CORE
        loss = loss + recipe.core_loss * ((-logits[:, 0]).sigmoid() * core).sum() / (
            core.sum() + 10
        )
    if recipe.l1_loss:
        loss = loss + recipe.l1_loss * sum(
            p.abs().sum() for p in network.parameters() if p.ndim > 1
        )
    return loss
