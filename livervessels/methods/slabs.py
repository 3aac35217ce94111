"""Working only near the imaged part of a volume: a sector fills about a third of its box."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from livervessels.methods.resample import block_sums

CELL = 4  # In voxels. It is also the margin, and coarser layers run whole.
_SLAB_CELLS = 4


def slabs_around(mask: Tensor) -> list[np.ndarray]:
    """Boxes of whole cells, stacked along the second axis, that hold `mask` and a margin.

    Each is its first voxel and the one past its last, which may lie beyond the array.
    """
    cells = block_sums(padded(mask, CELL), [CELL] * 3)
    near = functional.max_pool3d(cells[None].float(), 3, 1, 1)[0].numpy()
    boxes = []
    for start in range(0, near.shape[1], _SLAB_CELLS):
        places = np.argwhere(near[:, start : start + _SLAB_CELLS]) + np.array([0, start, 0])
        if len(places):
            boxes.append(CELL * np.array([places.min(axis=0), places.max(axis=0) + 1]))
    return boxes


def padded(image: Tensor, step: int) -> Tensor:
    """With zeros after each axis, up to a multiple of `step`."""
    k, j, i = image.shape
    return functional.pad(image, (0, -i % step, 0, -j % step, 0, -k % step))


class InSlabs(TorchFunctionMode):
    """While entered, each 3x3x3 convolution of one image runs only near the mask `imaged`.

    The image must be zero elsewhere, so one value a channel stands for all that is left out.
    """

    def __init__(self, imaged: Tensor) -> None:
        super().__init__()
        self._boxes, self._length = slabs_around(imaged), len(imaged)
        left_out = np.ones([count // CELL for count in imaged.shape], bool)
        for box in self._boxes:
            left_out[tuple(map(slice, *box // CELL))] = False
        self._dark = CELL * np.argwhere(left_out)[:1]

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is functional.conv3d and len(self._dark):
            features, weight, bias, stride, *_ = args
            if weight.shape[2] == 3 and self._length * stride[0] <= CELL * features.shape[2]:
                return self._convolved(features, weight, bias, stride[0])
        return func(*args, **kwargs or {})

    def _convolved(self, features: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        shape, scale = np.array(features.shape[2:]), self._length // features.shape[2]
        k, j, i = (self._dark[0] // scale).tolist()
        dark = bias.addmv(weight.sum((2, 3, 4)), features[0, :, k, j, i].to(bias.dtype))
        result = dark.expand(1, *(shape // stride).tolist(), -1).contiguous().movedim(-1, 1)
        for box in self._boxes:
            low, high = box // scale
            # Negative padding crops, so the rim is the neighbours' values wherever there are any.
            rims = np.column_stack([1 - low, high - shape + 2 - stride])[::-1]
            part = functional.pad(features, rims.ravel().tolist())
            result[:, :, *map(slice, low // stride, high // stride)] = _valid(
                part, weight, bias, stride
            )
        return result


def _valid(part: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
    if part.is_cpu and torch.backends.mkldnn.is_available():
        # On so thin a part, `conv3d` would choose code that is half as quick.
        return torch.mkldnn_convolution(part, weight, bias, [0] * 3, [stride] * 3, [1] * 3, 1)
    return functional.conv3d(part, weight, bias, stride)
