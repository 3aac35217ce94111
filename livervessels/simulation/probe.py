"""Probes, their sweeps, and where they are held.

Beam arrays are indexed (sample, frame, line). The probe's own frame has its axes in the order of a
volume's: along the sweep, into the body, and along the array.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from livervessels.simulation.body import Body
from livervessels.values.volume import Box

PROBES = ("convex", "linear", "3d")
FLAT_MM = 2000.0  # The radius of what is straight.


@dataclass(frozen=True)
class Probe:
    """An array on an arc of `radius_mm`, swept about an axis `pivot_mm` behind its face."""

    radius_mm: float
    width: float  # Radians.
    pivot_mm: float
    sweep: float  # Radians.
    depth_mm: float
    beam_mm: float  # The standard deviation of the beam across the lines, 60 mm deep.
    shape: tuple[int, int, int] = (352, 96, 176)

    def narrowed(self, share: float) -> "Probe":
        """The middle of this sector, which costs less to simulate. A linear array stays whole."""
        samples, frames, lines = self.shape
        return replace(
            self,
            width=self.width * (1 if self.radius_mm == FLAT_MM else share),
            sweep=self.sweep * share,
            shape=(round(samples * share**0.6), round(frames * share), round(lines * share)),
        )

    def depths_mm(self, device: torch.device) -> Tensor:
        return torch.linspace(0, self.depth_mm, self.shape[0], device=device)[:, None, None]

    def pitches_mm(self, depth_mm: Tensor) -> tuple[float, Tensor, Tensor]:
        """The distance between samples, frames and lines."""
        samples, frames, lines = (count - 1 for count in self.shape)
        return (
            self.depth_mm / samples,
            (self.pivot_mm + depth_mm) * (self.sweep / frames),
            (self.radius_mm + depth_mm) * (self.width / lines),
        )

    def points(self, device: torch.device) -> Tensor:
        """Where each sample lies in the probe's frame."""
        _, frames, lines = (torch.linspace(-1, 1, n, device=device) for n in self.shape)
        return self.point(self.depths_mm(device), frames[:, None], lines)

    def point(self, depth_mm: Tensor, frame: Tensor, line: Tensor) -> Tensor:
        """`frame` and `line` run from -1 to 1."""
        tilt, turn = frame * (self.sweep / 2), line * (self.width / 2)
        reach = self.radius_mm + depth_mm
        arm = reach * turn.cos() + (self.pivot_mm - self.radius_mm)
        axes = arm * tilt.sin(), arm * tilt.cos() - self.pivot_mm, reach * turn.sin()
        return torch.stack(torch.broadcast_tensors(*axes), -1)

    def places(self, points: Tensor) -> Tensor:
        """The inverse of `point`: line, frame and sample, each from -1 to 1 inside the sector."""
        along, into, across = points.unbind(-1)
        into = into + self.pivot_mm
        forward = torch.hypot(along, into) + (self.radius_mm - self.pivot_mm)
        line = torch.atan2(across, forward) * (2 / self.width)
        sample = (torch.hypot(across, forward) - self.radius_mm) * (2 / self.depth_mm) - 1
        return torch.stack([line, torch.atan2(along, into) * (2 / self.sweep), sample], -1)

    @property
    def bounds(self) -> Box:
        ends = torch.tensor([-1.0, 0, 1])
        rim = self.point(torch.tensor([0, self.depth_mm])[:, None, None], ends[:, None], ends)
        return Box.around(rim.reshape(-1, 3).tolist())


def random_probe(kind: str, on_liver: bool, random: Generator, severity: float = 1) -> Probe:
    uniform = random.uniform
    depth = uniform(70, 130) if on_liver else uniform(120, 195)
    beam = (0.4 if on_liver else 0.6) * (1 + uniform(0, 1.6) * severity)
    slid = FLAT_MM, uniform(60, 130) / FLAT_MM
    tilted = uniform(15, 50), uniform(0.5, 1.1)
    if kind == "linear":
        motion = slid if random.random() < 0.7 else tilted
        return Probe(FLAT_MM, uniform(40, 80) / FLAT_MM, *motion, uniform(55, 115), 0.7 * beam)
    if kind == "3d":
        return Probe(uniform(12, 45), uniform(1, 1.5), tilted[0], uniform(0.8, 1.3), depth, beam)
    motion = slid if random.random() < 0.3 else tilted
    return Probe(uniform(30, 65), uniform(0.9, 1.3), *motion, depth, beam)


def hold(body: Body, probe: Probe, gap_mm: float, random: Generator, rigid: bool) -> np.ndarray:
    """The affine from the probe's frame to LPS, aimed at a vein from `gap_mm` off the liver.

    Unless `rigid`, it stretches and mirrors: one patient stands for many, and veins become oval.
    """
    liver = body.organs.liver
    for _ in range(20):
        tree = body.veins.portal if random.random() < 0.5 else body.veins.hepatic
        weights = tree.radii_mm**2 * np.where(liver.at(tree.points_lps) > -4, 1, 0.1)
        aim = random.choice(tree.points_lps, p=weights / weights.sum())
        beam = random.normal((0.3, 1, 0.15), (0.55, 0.25, 0.45))
        if (view := random.random()) < 0.4:  # The views that operators look for, from the front.
            aim = (body.veins.hepatic if view < 0.2 else body.veins.ligament).points_lps[0]
            beam = random.normal((0, 1, 0.5 if view < 0.2 else 0.1), (0.25, 0, 0.25))
            aim = np.add(aim, (0, 0 if view < 0.2 else 20, 0))
        aim = aim + random.normal(0, 10, 3)
        beam /= np.linalg.norm(beam)
        back = np.arange(200.0)
        way = back[liver.at(aim - back[:, None] * beam) > 0].max(initial=0)
        if 20 < way < 0.85 * probe.depth_mm - gap_mm:
            break
    along = np.cross(beam, random.normal(size=3))
    along /= np.linalg.norm(along)
    axes = np.column_stack([along, beam, np.cross(along, beam) * (rigid or random.choice([-1, 1]))])
    squeeze = np.exp(random.normal((-0.03, 0.08, -0.03), 0.1) + random.uniform(-0.15, 0.2))
    squeeze = np.ones(3) if rigid else squeeze
    affine = np.eye(4)
    affine[:3, :3] = axes * squeeze
    affine[:3, 3] = aim - (way + gap_mm * squeeze[1]) * beam
    return affine
