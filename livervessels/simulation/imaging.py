"""From tissues to B-mode grey: shadows, the beam's width, clutter, speckle and the display."""

import torch
from torch import Tensor

from livervessels.simulation.fields import Beams, power, ramp
from livervessels.simulation.tissues import Medium


def b_mode(medium: Medium, beams: Beams, wall_mm: float) -> tuple[Tensor, Tensor]:
    """Grey from 0 to 1, and how many dB liver there would stand above haze, noise and black."""
    between, flaw, depth = beams.between, beams.flaw, beams.depth_mm
    share = depth / beams.probe.depth_mm
    axial = beams.probe.beam_mm * between(0.18, 0.4)
    lateral = beams.probe.beam_mm * (0.45 + 0.55 * depth / 60 * between(0.7, 1.3))
    thickness = (lateral * flaw(0.8, 1.9)).hypot((depth - 50) * flaw(0, 0.017))
    if between(0, 1) < 0.1:  # A matrix array, or a volume that was filtered in 3D.
        lateral = thickness = torch.full_like(depth, between(0.3, 0.7))
    widths = axial, thickness, lateral

    reach, open_reach = _transmission(medium, beams, wall_mm)
    scatter = beams.blurred(medium.scatter * reach, widths)
    specular = beams.blurred(medium.specular * reach, widths)
    echo = scatter + specular
    clutter = beams.blurred(echo, (0.6, between(2, 5), between(3, 9))) * 10 ** flaw(-2.4, -0.7)
    clutter += beams.trailed(echo, between(1, 8)) * 10 ** flaw(-2.6, -1)
    if between(0, 1) < 0.6:
        clutter += beams.blurred(_mirrored(echo, medium.lung), widths) * 10 ** between(-1.6, -0.3)
    haze = power(beams.texture(12) * 2.5 + flaw(-34, -16) + flaw(0, 11) * (-depth / 35).exp())
    # What the time-gain compensation leaves over, and a focal band.
    gain = power(
        (between(0, 5) + flaw(0, -20)) * share ** between(1, 2.5)
        + between(-3, 4) * (-((share - between(0.2, 0.7)) / 0.15).square()).exp()
    )
    noise = power(flaw(-45, -25) + flaw(0, 20) * share)
    grain = _speckle(beams, widths)
    signal = ((scatter + clutter + haze) * gain + noise) * grain + specular * gain * grain**0.5

    dynamic_range, gamma = between(40, 80), between(0.9, 2.4)
    liver_level = between(0.14, 0.6) ** (1 / gamma)
    frame_gain = beams.normal(1, signal.shape[1], 1) * between(0, 0.7, chance=0.4)
    grey = ((signal.log10_() * 10 + frame_gain) / dynamic_range + liver_level).clamp_(0, 1) ** gamma
    grey += (1 - grey) * between(0, 0.2, chance=0.5) * between(0, 1)
    black = 10 ** ((0.01 ** (1 / gamma) - liver_level) * dynamic_range / 10)
    margin = (open_reach * gain / ((haze + 0.01) * gain + noise + black)).log10_() * 10
    return grey.mul_(255).round_().div_(255), margin


def _transmission(medium: Medium, beams: Beams, wall_mm: float) -> tuple[Tensor, Tensor]:
    """The share of the power that reaches each sample and returns, relative to plain liver.

    The second counts narrow shadows for little: a vein that crosses one can still be followed.
    """
    between = beams.between
    loss = medium.loss.cumsum(0) * beams.step_mm
    # Ribs, poor contact and an uneven wall each shade whole lines.
    face, streaks = beams.texture(1e3, between(15, 50))[:1], beams.texture(1e3, between(2, 8))[:1]
    rim = torch.linspace(-1, 1, loss.shape[2], device=beams.device)
    shade = ramp(face + rim * between(-1.5, 1.5) - between(0.9, 2.4), between(0.5, 2.5))
    shade = shade * beams.flaw(0, 50, chance=0.7) + rim**4 * beams.flaw(0, 14, chance=0.6)
    shade = (
        shade + streaks * between(0, 1.5) + (streaks - 1.8).clamp(min=0) * beams.flaw(0, 25, 0.3)
    )
    loss += shade * ramp(beams.depth_mm - wall_mm * between(0.3, 1), 8)
    # The aperture is wider than a small obstacle, so its shadow is soft.
    softness, fading_mm = between(0.5, 1.6), 12 * 8 ** between(0, 1)
    narrow = beams.trailed(medium.eclipse, fading_mm) * fading_mm
    whole, open_ = (
        beams.blurred(power(-loss.clamp_(min=-12) - share * narrow), (0.3, softness, softness))
        for share in (1, 0.3)
    )
    return whole, open_


def _mirrored(echo: Tensor, lung: Tensor) -> Tensor:
    """Behind the diaphragm, the liver and its veins appear once more."""
    samples = torch.arange(len(echo), device=echo.device)[:, None, None]
    mirror = (lung.cumsum(0) < 1).sum(0, True)
    source = 2 * mirror - samples
    return echo.gather(0, source.clamp(0, len(echo) - 1)) * ((samples > mirror + 4) & (source > 0))


def _speckle(beams: Beams, widths: tuple[float, Tensor, Tensor]) -> Tensor:
    """Interference of the beam's own shape, tamed as compounding and filters do."""
    size = beams.between(0.55, 1)
    axial, thickness, lateral = widths
    grains = axial * size, thickness * (size * beams.between(0.4, 1)), lateral * size
    real, imaginary = (beams.blurred(beams.normal(*beams.probe.shape), grains, 2) for _ in "ri")
    rawness = beams.between(0, 1) ** 2.5
    floor = 0.02 + 0.5 * (1 - rawness)
    grain = (real.square_() + imaginary.square_()).add_(floor).div_(2 + floor)
    return grain.pow_(0.4 + 0.6 * rawness)
