"""The Markov random field of Ibragimov 2017 (Eq. 4). The only file that imports PyMaxflow (GPL)."""

import maxflow
import numpy as np

from livervessels.methods.masks import neighbour_pairs, numbered

CERTAIN_BACKGROUND = 0.01


def mrf_labels(probability: np.ndarray, alpha: float, sigma: float) -> np.ndarray:
    """The labels L that minimise Eq. 4 over face neighbours, by one graph cut.

    Voxels under `CERTAIN_BACKGROUND` are held at background, which keeps the graph small.
    """
    padded = np.pad(probability, 1)
    free = padded >= CERTAIN_BACKGROUND
    values = padded[free].astype(float)
    if not values.size:
        return np.zeros(probability.shape, bool)
    numbers = numbered(free)
    nodes = np.arange(len(values))
    graph = maxflow.Graph[float](len(values), 3 * len(values))
    graph.add_nodes(len(values))
    cost_as_vessel = 1 - values
    inside = np.pad(np.ones(probability.shape, bool), 1).ravel()
    for _, there in neighbour_pairs(free, np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])):
        difference = values - padded.ravel()[there]
        weights = alpha * np.exp(-(difference**2) / (2 * sigma**2)) * inside[there]
        other = numbers.ravel()[there]
        cost_as_vessel += weights * (other < 0)
        later = other > nodes
        graph.add_edges(nodes[later], other[later], weights[later], weights[later])
    graph.add_grid_tedges(nodes, cost_as_vessel, values)
    graph.maxflow()
    free[free] = graph.get_grid_segments(nodes)
    return free[1:-1, 1:-1, 1:-1]
