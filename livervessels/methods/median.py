"""A 3x3x3 median filter out of minima and maxima, which every device runs quickly."""

import itertools

import torch
from torch import Tensor
from torch.nn import functional


def median_filter(images: Tensor) -> Tensor:
    """`images` is (batch, channel, k, j, i). Edges repeat their last voxel."""
    padded = functional.pad(images, (1,) * 6, "replicate")
    depth = images.shape[2]
    step = 4 if images.device.type == "cpu" else depth  # Thin slabs stay in a CPU's cache.
    return torch.cat([_median(padded[:, :, k : k + step + 2]) for k in range(0, depth, step)], 2)


def _median(padded: Tensor) -> Tensor:
    shifts = itertools.product(
        *([slice(n, n + size - 2) for n in range(3)] for size in padded.shape[2:])
    )
    waiting = [padded[:, :, k, j, i] for k, j, i in shifts]
    pool = [waiting.pop() for _ in range(14)]
    # Of more than half of the values, neither the least nor the greatest can be the median.
    for value in waiting:
        low, high = torch.minimum(value, pool[0]), torch.maximum(value, pool[0])
        rest, pool = pool[1:], []
        for other in rest:
            low, other = torch.minimum(low, other), torch.maximum(low, other)
            high, other = torch.maximum(high, other), torch.minimum(high, other)
            pool.append(other)
    return pool[0]
