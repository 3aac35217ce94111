"""The network architectures. Each maps one image channel to one logit a structure."""

import copy
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from livervessels.methods.median import median_filter
from livervessels.methods.slabs import InSlabs, padded
from livervessels.methods.spec import ModelSpec

TILE_VOXELS = 10_000_000  # A larger image is run in overlapping halves, which bounds memory.
_OVERLAP = 32


class Network(nn.Module):
    """What the trainer and inference need from an architecture."""

    def supervised(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The logits for a batch of patches, and the part of `targets` that they predict."""
        raise NotImplementedError

    def probabilities(self, image: Tensor, imaged: Tensor | None = None) -> Tensor:
        """Probabilities (structure, k, j, i) for a whole image (k, j, i) of any size.

        Outside the mask `imaged`, the image must be zero and the result means nothing.
        """
        raise NotImplementedError


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm3d(outputs), nn.ReLU(True)
    )


def _channels_last(stem: nn.Module, images: Tensor) -> Tensor:
    """Run a first block. A second, empty channel lets it use a layout that is much quicker."""
    convolution, norm, activation = stem.children()
    assert isinstance(convolution, nn.Conv3d)
    images, weight = (
        functional.pad(part.movedim(1, -1), (0, 1)).movedim(-1, 1)
        for part in (images, convolution.weight)
    )
    return activation(norm(functional.conv3d(images, weight, convolution.bias, (1, 1, 1), 1)))


class _Volumetric(Network):
    """A network that halves the image `halvings` times and predicts every voxel."""

    halvings: int

    def supervised(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return self(images), targets

    def probabilities(self, image: Tensor, imaged: Tensor | None = None) -> Tensor:
        k, j, i = image.shape
        step = 2**self.halvings
        if image.numel() > TILE_VOXELS:
            axis, size = max(enumerate(image.shape), key=lambda pair: pair[1])
            cut, before = size // 2 // step * step, (slice(None),) * axis
            first, second = (
                self.probabilities(
                    image[*before, part], None if imaged is None else imaged[*before, part]
                )
                for part in (slice(cut + _OVERLAP), slice(cut - _OVERLAP, None))
            )
            return torch.cat([first[:, *before, :cut], second[:, *before, _OVERLAP:]], axis + 1)
        with nullcontext() if imaged is None else InSlabs(padded(imaged, step)):
            return self(padded(image, step)[None, None])[0, :, :k, :j, :i].sigmoid_()


def _head(inputs: int, outputs: int) -> nn.Conv3d:
    head = nn.Conv3d(inputs, outputs, 1)
    assert head.bias is not None
    nn.init.constant_(head.bias, -3.0)  # Most voxels are background.
    return head


def _logits(head: nn.Conv3d, features: Tensor) -> Tensor:
    """`head(features)` as a matrix product, which a CPU runs six times as fast."""
    assert head.bias is not None
    weight = head.weight.flatten(1).expand(len(features), -1, -1)
    return head.bias[:, None].baddbmm(weight, features.flatten(2)).unflatten(2, features.shape[2:])


def _joined(up: nn.Module, coarse: Tensor, skip: Tensor) -> Tensor:
    """`up(coarse) + skip` as a matrix product, likewise. Inference reuses the memory of `skip`."""
    assert isinstance(up, nn.ConvTranspose3d) and up.bias is not None
    count, _, k, j, i = coarse.shape
    weight, bias = up.weight.movedim(1, -1).flatten(1).T, up.bias.repeat(8)
    fine = skip.movedim(1, -1).reshape(count, k, 2, j, 2, i, -1)

    def spread(layers: slice) -> Tensor:
        blocks = functional.linear(coarse.movedim(1, -1)[:, layers], weight, bias)
        return blocks.unflatten(-1, (2, 2, -1)).permute(0, 1, 4, 2, 5, 3, 6)

    if torch.is_grad_enabled():
        fine = fine + spread(slice(None))
    else:
        for start in range(0, k, 4):
            fine[:, start : start + 4].add_(spread(slice(start, start + 4)))
    return fine.reshape(count, 2 * k, 2 * j, 2 * i, -1).movedim(-1, 1)


class UNet(_Volumetric):
    """A 3D U-Net with additive skips and little work at full resolution, where a CPU is slowest."""

    def __init__(self, outputs: int, channels: Sequence[int]) -> None:
        super().__init__()
        steps = list(pairwise(channels))
        self.stem = _convolution(1, channels[0])
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, 2), _convolution(coarse, coarse))
            for fine, coarse in steps
        )
        self.up = nn.ModuleList(nn.ConvTranspose3d(coarse, fine, 2, 2) for fine, coarse in steps)
        self.merge = nn.ModuleList([nn.ReLU(True), *(_convolution(c, c) for c in channels[1:-1])])
        self.head = _head(channels[0], outputs)
        self.halvings = len(steps)

    def forward(self, images: Tensor) -> Tensor:
        skips = [_channels_last(self.stem, images)]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = skips.pop()
        for up, merge in zip(reversed(self.up), reversed(self.merge), strict=True):
            features = merge(_joined(up, features, skips.pop()))
        return _logits(self.head, features)


class ReducedUNet(_Volumetric):
    """Thomson 2019: a median filter, then Cicek's 3D U-Net with an eighth of its filters."""

    halvings = 3

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(inputs, c), _convolution(c, 2 * c))
            for inputs, c in ((1, 4), (8, 8), (16, 16), (32, 32))
        )
        self.up = nn.ModuleList(nn.ConvTranspose3d(c, c, 2, 2) for c in (64, 32, 16))
        self.merge = nn.ModuleList(
            nn.Sequential(_convolution(3 * c, c), _convolution(c, c)) for c in (32, 16, 8)
        )
        self.head = _head(8, outputs)

    def forward(self, images: Tensor) -> Tensor:
        first, *deeper = self.down
        assert isinstance(first, nn.Sequential)
        skips = [first[1](_channels_last(first[0], median_filter(images)))]
        for down in deeper:
            skips.append(down(functional.max_pool3d(skips[-1], 2)))
        features = skips.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            features = merge(torch.cat([up(features), skips.pop()], 1))
        return _logits(self.head, features)


class Triplanar(Network):
    """Ibragimov 2017: axial, coronal and sagittal 2D networks, averaged."""

    PLANES = ("axial", "coronal", "sagittal")
    MARGIN = 6  # Five unpadded convolutions turn 41 pixels into 29.

    def __init__(self, outputs: int, filters: int = 40, dropout: float = 0.2) -> None:
        super().__init__()
        self.planes = nn.ModuleList(self._plane(outputs, filters, dropout) for _ in self.PLANES)

    @staticmethod
    def _plane(outputs: int, filters: int, dropout: float) -> nn.Sequential:
        layers: list[nn.Module] = []
        for inputs, kernel in ((1, 4), (filters, 4), (filters, 3), (filters, 3)):
            convolution = nn.Conv2d(inputs, filters, kernel, bias=False)
            layers += [convolution, nn.BatchNorm2d(filters), nn.ReLU(True), nn.Dropout(dropout)]
        return nn.Sequential(*layers, nn.Conv2d(filters, outputs, 3))

    def _logits(self, axis: int, slices: Tensor) -> Tensor:
        plane = self.planes[axis]
        assert isinstance(plane, nn.Sequential)
        return plane[1:](plane[0](slices).contiguous(memory_format=torch.channels_last))

    def supervised(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each plane learns from its own central slice of a cubic patch."""
        middle, inner = images.shape[-1] // 2, slice(self.MARGIN, -self.MARGIN)
        logits = [self._logits(axis, images.select(axis + 2, middle)) for axis in range(3)]
        wanted = [targets.select(axis + 2, middle)[..., inner, inner] for axis in range(3)]
        return torch.stack(logits, 2), torch.stack(wanted, 2)

    def plane_probabilities(self, image: Tensor, axis: int) -> Tensor:
        """One plane's probabilities, run on whole slices across array axis `axis`."""
        slices = functional.pad(image.movedim(axis, 0)[:, None], (self.MARGIN,) * 4, "replicate")
        logits = torch.cat([self._logits(axis, chunk) for chunk in slices.split(4)])
        return logits.sigmoid().movedim(0, axis + 1)

    def probabilities(self, image: Tensor, imaged: Tensor | None = None) -> Tensor:
        return torch.stack([self.plane_probabilities(image, axis) for axis in range(3)]).mean(0)


ARCHITECTURES: dict[str, Callable[..., Network]] = {
    "unet": UNet,
    "triplanar": Triplanar,
    "reduced": ReducedUNet,
}


def folded(network: Network) -> Network:
    """A copy for inference, with each batch norm folded into the convolution before it."""
    network = copy.deepcopy(network).eval()
    for block in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for place, (convolution, norm) in enumerate(pairwise(list(block))):
            if isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
                assert isinstance(convolution, nn.Conv2d | nn.Conv3d)
                block[place], block[place + 1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()
    return network


def build_network(spec: ModelSpec) -> Network:
    return ARCHITECTURES[spec.architecture](len(spec.structures), **spec.options)
