"""One simulated ultrasound scan of a body, and its truth, on any grid."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from livervessels.methods.resample import to_array, voxel_centres
from livervessels.simulation.body import Body
from livervessels.simulation.fields import Beams
from livervessels.simulation.imaging import b_mode
from livervessels.simulation.probe import PROBES, Probe, hold, random_probe
from livervessels.simulation.tissues import medium
from livervessels.ultrasound.result import HEPATIC, PORTAL
from livervessels.values.volume import Grid, Volume

CHANNELS = ("grey", "portal", "hepatic", "liver", "twigs", "margin_db")
PARENCHYMA = 3
SEVERITIES = (0.3, 1.15)  # From a slim patient on a good scanner to a barely usable picture.
SEEN_DB = 3.0  # Where liver would stand less than this above the haze, nothing can be seen.


@dataclass(frozen=True, eq=False)
class Scan:
    """`beams` holds `CHANNELS`. Its space is the probe's frame."""

    probe: Probe
    beams: Tensor

    def on(self, grid: Grid) -> Tensor:
        """`CHANNELS` on a grid in the probe's frame; zero outside the sector."""
        places = self.probe.places(voxel_centres(grid, self.beams.device))
        values = functional.grid_sample(self.beams[None], places[None], "bilinear", "border", True)
        return values[0] * (places.abs().amax(-1) <= 1)

    def volume(self, spacing_mm: float) -> tuple[Volume, Volume]:
        """What a scanner would export, and the truth: `PORTAL`, `HEPATIC` or `PARENCHYMA`."""
        grid = Grid.covering(self.probe.bounds, spacing_mm)
        image, labels = np.empty((2, *grid.shape), np.uint8)
        for k in range(0, grid.shape[0], 16):
            window = slice(k, min(k + 16, grid.shape[0])), *map(slice, (0, 0), grid.shape[1:])
            grey, portal, hepatic, liver, _, margin = to_array(self.on(grid.cropped(window)))
            image[window] = np.rint(255 * grey)
            labels[window] = np.select(
                [portal > 0.5, hepatic > 0.5, liver > 0.5], [PORTAL, HEPATIC, PARENCHYMA]
            )
            labels[window][margin < SEEN_DB] = 0
        return Volume(image, grid.affine), Volume(labels, grid.affine)


@dataclass(frozen=True, eq=False)
class Setup:
    """A probe in place. `to_lps` maps its frame to the patient, whose body wall it may lie on."""

    kind: str
    probe: Probe
    wall_mm: float
    severity: float
    to_lps: np.ndarray
    true_to_shape: bool  # False when the anatomy is stretched and bent, for variety.


def simulate_scan(
    body: Body,
    random: Generator,
    kind: str | None = None,
    on_liver: bool | None = None,
    share: float = 1,
    voxel_mm: float = 0.5,
    severity: float | None = None,
) -> Scan:
    """Whatever is not given is random: the probe, its access, its pose and the scanner.

    The grey is averaged as voxels of `voxel_mm` would average it. `share` narrows the sector.
    """
    return scan_with(
        body, random_setup(body, random, kind, on_liver, share, severity), random, voxel_mm
    )


def random_setup(
    body: Body,
    random: Generator,
    kind: str | None = None,
    on_liver: bool | None = None,
    share: float = 1,
    severity: float | None = None,
    true_to_shape: bool = False,
) -> Setup:
    kind = kind or str(random.choice(PROBES, p=(0.55, 0.15, 0.3)))
    if on_liver is None:
        on_liver = random.random() < (0.85 if kind == "linear" else 0.3)
    severity = severity or random.uniform(*SEVERITIES)
    probe = random_probe(kind, on_liver, random, severity).narrowed(share)
    wall_mm = 0.0 if on_liver else random.uniform(10, 38)
    to_lps = hold(body, probe, wall_mm - random.uniform(1, 8), random, true_to_shape)
    return Setup(kind, probe, wall_mm, severity, to_lps, true_to_shape)


def scan_with(body: Body, setup: Setup, random: Generator, voxel_mm: float) -> Scan:
    probe, wall_mm = setup.probe, setup.wall_mm
    beams = Beams(probe, body.device, random, setup.severity)
    points = probe.points(body.device)
    bent = points
    if not setup.true_to_shape:
        bends = torch.stack([beams.texture(beams.between(14, 30)) for _ in range(3)], -1)
        bent = points + bends * beams.between(0, 3)
    tissues = medium(body.at(bent, setup.to_lps), points, beams, wall_mm)
    grey, margin = b_mode(tissues, beams, wall_mm)
    truth = tissues.portal, tissues.hepatic, tissues.liver, tissues.twigs
    grey = beams.blurred(_tracked(grey, beams), (0.3 * voxel_mm,) * 3)
    if random.random() < 0.7:  # Voxels on the sector's edge are only partly lit.
        grey = functional.pad(grey[:, 1:-1, 1:-1], (1, 1, 1, 1))
    channels = torch.stack([grey, *truth, margin.clamp_(-20, 20)])
    if setup.kind != "3d" and random.random() < 0.08:  # The tracker lost the probe for a while.
        first = int(random.integers(probe.shape[1]))
        channels[:, :, first : first + int(random.integers(2, 12))] = 0
    return Scan(probe, channels)


def _tracked(grey: Tensor, beams: Beams) -> Tensor:
    """Frames as tracking places them: each a little off, and sometimes too few."""
    samples, frames, lines = (
        torch.linspace(-1, 1, count, device=beams.device) for count in grey.shape
    )
    error_mm = beams.flaw(0, 0.8, chance=0.6) * beams.between(0.3, 1)
    off = beams.normal(2, len(frames), 1) * (error_mm * 2 / beams.probe.depth_mm)
    if step := beams.between(1.3, 3, chance=0.2) * 2 / len(frames):
        frames = frames.lerp((frames / step).round() * step, beams.between(0.5, 1))
    axes = lines + off[0], frames[:, None], samples[:, None, None] + off[1]
    places = torch.stack(torch.broadcast_tensors(*axes), -1)
    return functional.grid_sample(grey[None, None], places[None], "bilinear", "border", True)[0, 0]
