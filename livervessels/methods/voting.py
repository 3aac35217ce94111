"""The anatomy stage of Ibragimov 2017: centerline votes, radii and sphere labelling.

Arrays are isotropic and lengths are in voxels. The paper prints absolute values in Eq. 5-8, which
cannot tell opposite gradients from parallel ones, so the products here keep their sign.
"""

import numpy as np
from scipy import ndimage

from livervessels.methods.masks import dilated, heaviest_component

_CHUNK = 4096


def gradients(enhancement: np.ndarray) -> np.ndarray:
    """The smoothed gradient of Q, as (k, j, i, 3). At a wall it points into the vessel."""
    return np.stack(np.gradient(ndimage.gaussian_filter(enhancement, 0.8, truncate=3)), axis=-1)


def centerline_votes(
    enhancement: np.ndarray, gradient: np.ndarray, diameters: tuple[float, float], threshold: float
) -> np.ndarray:
    """Eq. 5-7: each wall point finds the wall opposite, and votes for the point half-way."""
    votes = np.zeros(enhancement.shape, np.float32)
    walls = np.argwhere(np.einsum("...i,...i", gradient, gradient) > threshold**2)
    steps = np.arange(diameters[0], diameters[1] + 0.5, dtype=np.float32)
    for start in range(0, len(walls), _CHUNK):
        here = walls[start : start + _CHUNK]
        own = gradient[tuple(here.T)]
        strength = np.linalg.norm(own, axis=1)
        inward = own / strength[:, None]
        response, distance = _far_wall(enhancement, gradient, here, inward, steps)
        middle = _flat(here + inward * distance[:, None] / 2, votes.shape)
        np.add.at(votes.ravel(), middle, response * strength)
    return np.asarray(votes * (enhancement > 0))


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


def radii(
    enhancement: np.ndarray,
    gradient: np.ndarray,
    points: np.ndarray,
    diameters: tuple[float, float],
) -> np.ndarray:
    """Eq. 8-9: the mean distance to the wall, over the directions that meet one."""
    steps = np.arange(diameters[0] / 2, diameters[1] / 2 + 0.5, dtype=np.float32)
    total, weight = np.zeros(len(points)), np.zeros(len(points))
    for direction in _directions(24):
        outward = np.broadcast_to(direction, points.shape)
        response, distance = _far_wall(enhancement, gradient, points, outward, steps)
        total += distance * (response > 0.1)
        weight += response > 0.1
    return np.where(weight > 0, total / np.maximum(weight, 1), steps[0])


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


def _far_wall(
    enhancement: np.ndarray,
    gradient: np.ndarray,
    origins: np.ndarray,
    directions: np.ndarray,
    steps: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """How strongly a gradient opposes each ray, and how far along it.

    A ray ends where it leaves Q, or it could pick the wall of the next vessel.
    """
    along = origins.astype(np.float32)[:, None] + directions[:, None] * steps[:, None]
    rays = _flat(along, enhancement.shape)
    response = -np.einsum("nsi,ni->ns", gradient.reshape(-1, 3)[rays], directions)
    left = np.logical_or.accumulate(enhancement.ravel()[rays] == 0, axis=1)
    response[:, 1:][left[:, :-1]] = 0
    return response.max(axis=1).clip(0), steps[response.argmax(axis=1)]


def _flat(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    index = np.moveaxis(np.rint(points).astype(np.intp), -1, 0)
    return np.asarray(np.ravel_multi_index(tuple(index), shape, mode="clip"))


def _directions(count: int) -> np.ndarray:
    """Unit vectors spread evenly over the sphere."""
    height = (2 * np.arange(count) + 1) / count - 1
    angle, ring = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - height**2)
    return np.stack([height, ring * np.cos(angle), ring * np.sin(angle)], 1).astype(np.float32)
