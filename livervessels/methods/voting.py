"""The anatomy stage of Ibragimov 2017: centerline votes, radii and sphere labelling.

Arrays are isotropic and lengths are in voxels. The paper prints absolute values in Eq. 5-8, which
cannot tell opposite gradients from parallel ones, so the products here keep their sign.
"""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from livervessels.methods.masks import dilated, heaviest_component
from livervessels.methods.resample import Device, to_array, to_tensor
from livervessels.methods.sampling import even_directions

_CHUNK = 16_384


class Walls:
    """Q and its smoothed gradient, which at a wall points into the vessel, on a torch device."""

    def __init__(self, enhancement: np.ndarray, device: Device = "cpu") -> None:
        self._q = smooth = to_tensor(enhancement).to(device)
        bell = np.exp(-(np.arange(-2, 3) ** 2) / (2 * 0.8**2))
        for axis, count in enumerate(smooth.shape):
            padded = smooth.index_select(
                axis, torch.arange(-2, count + 2, device=device).clamp(0, count - 1)
            )
            smooth = torch.zeros_like(smooth)
            for shift, weight in enumerate(bell / bell.sum()):
                smooth.add_(padded.narrow(axis, shift, count), alpha=weight)
        self._gradient = torch.stack(torch.gradient(smooth), -1)

    def votes(self, diameters: tuple[float, float], threshold: float) -> np.ndarray:
        """Eq. 5-7: each wall point finds the wall opposite, and votes for the point half-way."""
        votes = torch.zeros_like(self._q)
        steps = torch.arange(diameters[0], diameters[1] + 0.5, device=votes.device)
        for here in (self._gradient.norm(dim=-1) > threshold).nonzero().split(_CHUNK):
            own = self._gradient[here.unbind(1)]
            strength = own.norm(dim=1)
            inward = own / strength[:, None]
            response, distance = self._far_wall(here, inward, steps)
            middle = self._flat(here + inward * distance[:, None] / 2)
            votes.view(-1).index_add_(0, middle, response * strength)
        return to_array(votes * (self._q > 0))

    def radii(self, points: np.ndarray, diameters: tuple[float, float]) -> np.ndarray:
        """Eq. 8-9: the mean distance to the wall, over the directions that meet one."""
        origins, directions = (
            to_tensor(part).to(self._q.device) for part in (points, even_directions(24))
        )
        steps = torch.arange(diameters[0] / 2, diameters[1] / 2 + 0.5, device=origins.device)
        total, weight = origins.new_zeros(2, len(points))
        for direction in directions:
            response, distance = self._far_wall(origins, direction.expand_as(origins), steps)
            total += distance * (response > 0.1)
            weight += response > 0.1
        return to_array(torch.where(weight > 0, total / weight.clamp(min=1), steps[0]))

    def _far_wall(
        self, origins: Tensor, directions: Tensor, steps: Tensor
    ) -> tuple[Tensor, Tensor]:
        """How strongly a gradient opposes each ray, and how far along it.

        A ray ends where it leaves Q, or it could pick the wall of the next vessel.
        """
        rays = self._flat(origins[:, None] + directions[:, None] * steps[:, None])
        response = -(self._gradient.view(-1, 3)[rays] @ directions[..., None])[..., 0]
        response[:, 1:] *= (self._q.take(rays) == 0).cumsum(1)[:, :-1] == 0
        strongest, step = response.max(1)
        return strongest.clamp(min=0), steps[step]

    def _flat(self, points: Tensor) -> Tensor:
        shape = self._q.shape
        k, j, i = (
            part.clamp(0, n - 1)
            for part, n in zip(points.round().long().unbind(-1), shape, strict=True)
        )
        return (k * shape[1] + j) * shape[2] + i


def centerline_points(
    votes: np.ndarray, enhancement: np.ndarray, preference: np.ndarray | float = 1
) -> np.ndarray:
    """The indices of the largest connected part of the votes, weighted by `preference`.

    Votes scatter where a vessel forks, so those a few voxels apart inside Q count as connected.
    """
    voted = votes > 0
    if not voted.any():
        return np.empty((0, 3), int)
    joined = dilated(voted, 3) & (enhancement > 0)
    ridge = votes >= 0.5 * ndimage.maximum_filter(votes, 3)
    return np.argwhere(heaviest_component(joined, votes * preference) & voted & ridge)


def sphere_labels(enhancement: np.ndarray, points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The voxels in any sphere whose Q is above half of that sphere's highest."""
    labels = np.zeros(enhancement.shape, bool)
    reach = int(radii.max(initial=0)) + 1
    distance = np.linalg.norm(np.indices((2 * reach + 1,) * 3) - reach, axis=0)
    for point, radius in zip(points, radii, strict=True):
        low = np.maximum(point - int(radius), 0)
        high = np.minimum(point + int(radius) + 1, labels.shape)
        window = tuple(map(slice, low, high))
        ball = distance[tuple(map(slice, low - point + reach, high - point + reach))] <= radius
        values = enhancement[window] * ball
        labels[window] |= values > 0.5 * values.max()
    return labels
