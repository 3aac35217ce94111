"""Blurring and random textures on a probe's beam arrays, in millimetres."""

import torch
from numpy.random import Generator
from torch import Tensor

from livervessels.simulation.probe import Probe

Width = float | Tensor  # A standard deviation in mm: one number, or one for each depth.


class Beams:
    """The samples of one scan. Its random numbers come from `random`, on any device."""

    def __init__(
        self, probe: Probe, device: torch.device, random: Generator, severity: float = 1
    ) -> None:
        self.probe, self.device, self.random, self._severity = probe, device, random, severity
        self.depth_mm = probe.depths_mm(device)
        self.step_mm, frames, lines = probe.pitches_mm(self.depth_mm)
        self.pitches_mm: list[Width] = [self.step_mm, frames, lines]
        self._noise = torch.Generator(device).manual_seed(int(random.integers(2**63)))

    def between(self, low: float, high: float, chance: float = 1) -> float:
        """A uniform draw, or zero when `chance` fails."""
        return float(self.random.uniform(low, high) * (self.random.random() < chance))

    def flaw(self, best: float, worst: float, chance: float = 1) -> float:
        """A draw for something that spoils the picture. A mild scan stays nearer `best`."""
        return best + (worst - best) * self._severity * self.between(0, 1, chance)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._noise, device=self.device)

    def texture(self, along_mm: float, across_mm: float | None = None) -> Tensor:
        """A smooth field of unit variance, with features of these sizes along and across beams."""
        probe, across_mm = self.probe, across_mm or along_mm
        middle = probe.depth_mm / 2
        extents = (
            probe.depth_mm / along_mm,
            (probe.pivot_mm + middle) * probe.sweep / across_mm,
            (probe.radius_mm + middle) * probe.width / across_mm,
        )
        bases = []
        for count, extent in zip(probe.shape, extents, strict=True):
            knots = torch.arange(-1, min(extent, count) + 1.5, device=self.device)
            places = torch.linspace(0, min(extent, count), count, device=self.device)
            bases.append(_normalised(_bell(places[:, None] - knots, 0.7), 2))
        samples, frames, lines = bases
        values = frames @ self.normal(*(basis.shape[1] for basis in bases)) @ lines.T
        return (samples @ values.flatten(1)).view(probe.shape)

    def blurred(self, values: Tensor, widths: tuple[Width, Width, Width], norm: int = 1) -> Tensor:
        """`norm` 1 keeps the mean; 2 keeps the variance of white noise."""
        samples, frames, lines = (
            _normalised(_bell(self._lags(count), width / pitch), norm)
            for count, width, pitch in zip(self.probe.shape, widths, self.pitches_mm, strict=True)
        )
        return (samples @ (frames @ values @ lines.mT).flatten(1)).view(values.shape)

    def trailed(self, values: Tensor, length_mm: float) -> Tensor:
        """Each echo drawn out into the depth behind it."""
        lags = self._lags(len(values)) * (self.step_mm / length_mm)
        weights = (-lags.clamp(0, 30)).exp() * (lags > 0) * (self.step_mm / length_mm)
        return (weights @ values.flatten(1)).view(values.shape)

    def slant(self, depth: Tensor) -> Tensor:
        """The squared sine of the angle between the beam and a surface's normal."""
        along, *across = (
            (slope / pitch).square_()
            for slope, pitch in zip(torch.gradient(depth), self.pitches_mm, strict=True)
        )
        sideways = across[0].add_(across[1]).add_(1e-4)
        return sideways / along.add_(sideways)

    def _lags(self, count: int) -> Tensor:
        index = torch.arange(count, device=self.device, dtype=torch.float32)
        return index[:, None] - index


def power(decibels: Tensor) -> Tensor:
    return (decibels * 0.2302585).clamp_(min=-30).exp_()


def ramp(depth: Tensor, width: float = 0.5) -> Tensor:
    """From 0 outside to 1 inside, over `width`."""
    return (depth / width).add_(0.5).clamp_(0, 1)


def _bell(lags: Tensor, width: Width) -> Tensor:
    exponent = (lags / width).square_().mul_(-0.5)
    # The far tails are cut, because denormal numbers are slow on a CPU.
    return exponent.clamp(min=-20).exp_().mul_(exponent > -20)


def _normalised(weights: Tensor, norm: int) -> Tensor:
    return weights / torch.linalg.vector_norm(weights, norm, -1, True)
