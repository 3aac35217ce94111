"""How each tissue echoes and attenuates. Levels are in dB above the liver's, drawn anew a scan."""

from typing import NamedTuple

import torch
from torch import Tensor

from livervessels.simulation.body import Anatomy
from livervessels.simulation.fields import Beams, power, ramp


class Medium(NamedTuple):
    """Beam arrays."""

    scatter: Tensor  # Power that comes back as speckle.
    specular: Tensor  # Power from walls that face the beam.
    loss: Tensor  # In dB a millimetre, there and back, beyond the liver's own.
    eclipse: (
        Tensor  # The same for narrow things, whose shadows fade as the aperture sees round them.
    )
    lung: Tensor  # Where gas mirrors the beam.
    portal: Tensor  # The share of each sample that is this.
    hepatic: Tensor
    liver: Tensor
    twigs: Tensor


class _Canvas:
    def __init__(self, beams: Beams) -> None:
        self.beams = beams
        self.level, self.loss, self.eclipse, self.specular = torch.zeros(
            (4, *beams.probe.shape), device=beams.device
        )
        self.fine, self.patchy, self.broad = (beams.texture(mm) for mm in (1.6, 5, 14))
        self.grain = beams.texture(beams.between(0.6, 1.2), beams.between(1.2, 3.5))
        self._roughness = beams.texture(2, 3.5) * beams.between(0.5, 3.5)

    def paint(self, share: Tensor, level: Tensor | float, loss: Tensor | float) -> None:
        self.level += share * (level - self.level)
        self.loss += share * (loss - self.loss)
        self.specular *= 1 - share

    def wall(self, depth: Tensor, level: Tensor, spread: float, offset_mm: float = 0.7) -> None:
        """A sheet just outside a surface, which echoes within `spread` radians of head-on."""
        width = max(self.beams.between(0.3, 0.55), 0.7 * self.beams.step_mm)
        away = ((depth + offset_mm) / width).square_() + self.beams.slant(depth) / spread**2
        self.specular += power(level + self._roughness - 4.343 * away)


def medium(body: Anatomy, points: Tensor, beams: Beams, wall_mm: float) -> Medium:
    """`wall_mm` is the abdominal wall's thickness, or zero for a probe on the liver."""
    canvas, between = _Canvas(beams), beams.between
    beyond_wall = beams.depth_mm - wall_mm * (1 + between(0, 0.12) * canvas.broad[:1])
    # The gloss of all walls varies together, as it does with a scanner's frequency and filters.
    gloss = between(-4, 4) - between(10, 30, chance=0.12)
    lung = _surroundings(canvas, body, beyond_wall, on_liver=not wall_mm)
    body = _with_cava_narrowed(canvas, body)
    liver = ramp(torch.minimum(body.liver, beyond_wall))
    mottle = canvas.grain * beams.flaw(0.5, 2.6) + canvas.fine * between(0, 1.2)
    canvas.paint(liver, mottle + canvas.patchy * between(0, 1) + canvas.broad * between(0, 1.6), 0)
    capsule = between(6, 24) + gloss + between(0, 8) * (body.hu < -100) + 4 * canvas.broad
    canvas.wall(body.liver, capsule, between(0.25, 0.7), between(0.7, 1.8))
    canvas.wall(body.liver, capsule - between(0, 15), between(0.25, 0.6), between(2.5, 4.5))
    _fibres(canvas, body, liver, gloss)
    other = torch.maximum(_fluids(canvas, body, gloss), _masses(canvas, points, liver))
    portal, hepatic, twigs = _veins(
        canvas, body, torch.minimum(beyond_wall - 2, -other - 0.5), gloss
    )
    if wall_mm:
        layers = beams.texture(between(0.6, 1.5), between(6, 20)) * between(3, 8)
        canvas.paint(ramp(-beyond_wall), layers + 2 * canvas.fine + between(-6, 6), 0)
        canvas.wall(-beyond_wall, canvas.patchy * 3 + between(4, 18), 0.6, 0)
    liver *= (1 - ramp(other)) * (1 - portal) * (1 - hepatic)
    echoes = power(canvas.level), canvas.specular
    return Medium(*echoes, canvas.loss, canvas.eclipse, lung, portal, hepatic, liver, twigs)


def _with_cava_narrowed(canvas: _Canvas, body: Anatomy) -> Anatomy:
    """Breathing and the probe's pressure flatten the cava, and can close it. The liver follows."""
    beams, between = canvas.beams, canvas.beams.between
    closing_mm = (canvas.broad * between(0, 4) + between(0, 7)).clamp_(min=0) * between(1, 1, 0.6)
    samples = torch.arange(len(closing_mm), device=beams.device)[:, None, None]
    front, back = (
        body.cava.gather(
            0,
            (samples + side * closing_mm / beams.step_mm)
            .round_()
            .long()
            .clamp_(0, len(samples) - 1),
        )
        for side in (-1, 1)
    )
    cava = torch.minimum(front, back) + between(-1.5, 0.5)
    vacated = torch.minimum(torch.minimum(body.cava + 2, -cava), body.liver + 5.5)
    return body._replace(cava=cava, liver=torch.maximum(body.liver, vacated))


def _surroundings(canvas: _Canvas, body: Anatomy, beyond_wall: Tensor, on_liver: bool) -> Tensor:
    """Fat, soft tissue, bone and gas, from the CT's density. Returns where the gas is."""
    beams, between = canvas.beams, canvas.beams.between
    fat = ramp(-10 - body.hu, 70)
    streaks = beams.texture(between(0.8, 2), between(2, 7))
    level = streaks * between(2, 6) + canvas.patchy * between(1, 5) + canvas.grain * 2
    level += canvas.broad * between(0, 4) + between(-12, 2)
    canvas.level += level + fat * between(4, 17)
    canvas.loss += (canvas.broad * 0.15 + between(-0.3, 0.6)).clamp_(min=-0.1)
    outside = ramp(-body.liver - 1) * ramp(beyond_wall)
    if between(1, 1, chance=0.25 if on_liver else 0.08):  # Saline or ascites.
        canvas.paint(outside * ramp(body.liver + between(3, 7) + 3 * canvas.broad), -30, -0.2)
    bowel = (canvas.patchy + canvas.broad - between(1, 4)) * 60 - 160
    hu = body.hu - 400 * ramp(canvas.broad + between(-1, 2)) * (on_liver and between(0, 1) < 0.3)
    gas = ramp(torch.maximum(-150 - hu, bowel + 160), 30) * outside
    hard = torch.maximum(gas, ramp(body.hu - between(200, 270), 30) * outside)
    entered = hard.diff(dim=0, prepend=hard[:1]).clamp_(min=0)
    canvas.paint(hard, between(-8, 6), between(0.6, 4))
    canvas.specular += entered * power(4 * canvas.patchy + between(10, 28))
    return gas


def _fibres(canvas: _Canvas, body: Anatomy, liver: Tensor, gloss: float) -> None:
    """The round ligament, fissures and specks: bright, and often with a shadow."""
    between = canvas.beams.between
    cord = body.ligament + canvas.patchy * 0.8 + between(-2.5, 1)
    if between(0, 1) < 0.35:  # A cord is seldom in view, so scars stand in for it.
        scars = canvas.beams.texture(between(4, 7), between(6, 12)) - between(2, 2.7)
        cord = torch.maximum(cord, torch.minimum(5 * scars, body.liver))
    dense = ramp(cord, 1.5)
    canvas.paint(dense, canvas.grain * 3 + between(3, 16), 0)
    canvas.eclipse += dense * between(0.5, 3.5, chance=0.9)
    if between(0, 1) < 0.6:
        sheet = canvas.beams.texture(45) * 30 + between(-15, 15)
        extent = ramp(canvas.broad - between(0, 1), 0.6) * liver
        canvas.paint(ramp(between(0.3, 1.2) - sheet.abs(), 1) * extent, between(3, 10), 0.5)
        canvas.wall(sheet, 40 * (extent - 1) + between(6, 18) + gloss, 0.5, 0)
    specks = canvas.beams.texture(0.9, between(1.2, 3)) - between(2, 3.4)
    canvas.specular += specks.clamp_(min=0) * liver * 10 ** (between(0.6, 1.5) + gloss / 10)


def _fluids(canvas: _Canvas, body: Anatomy, gloss: float) -> Tensor:
    """The heart, the aorta and the gallbladder, which may be contracted. Returns their depth."""
    between = canvas.beams.between
    bile = body.gallbladder - between(0, 4, chance=0.4)
    canvas.paint(ramp(bile + between(1, 3), 1), canvas.fine * 2 + between(2, 12), 0.2)
    blood = torch.minimum(body.blood + canvas.patchy * between(0, 0.6), -body.liver - 2)
    canvas.paint(ramp(blood + between(1, 3.5), 1), canvas.grain * 2 + between(-2, 10), 0.2)
    fluid = torch.maximum(bile, blood.minimum(-body.cava - 2))
    canvas.paint(ramp(fluid), canvas.patchy * 2 + between(-35, -14), between(-0.35, -0.05))
    canvas.wall(fluid, canvas.broad * 3 + between(6, 22) + gloss, between(0.25, 0.6))
    return fluid


def _masses(canvas: _Canvas, points: Tensor, liver: Tensor) -> Tensor:
    """Cysts and tumours. Returns their depth."""
    random, between = canvas.beams.random, canvas.beams.between
    deepest = torch.full_like(liver, -10)
    for _ in range(random.choice([0, 0, 1, 2, 3])):
        centre = points[tuple(int(n * between(0.15, 0.85)) for n in points.shape[:3])]
        is_cyst = random.random() < 0.45
        radius = 3 * (6 if is_cyst else 11) ** random.random() + (not is_cyst)
        stretch = canvas.beams.normal(3).mul(0.12).exp()
        depth = radius - ((points - centre) * stretch).norm(dim=-1)
        if is_cyst:
            canvas.paint(ramp(depth) * liver, between(-40, -20), between(-0.5, -0.15))
            canvas.wall(depth, 40 * (liver - 1) + between(-5, 14), 0.3)
        else:
            depth += (canvas.patchy * 0.5 + canvas.broad) * (radius * between(0.02, 0.14))
            edge = between(0.5, 4)
            canvas.paint(ramp(depth + between(0, 3), edge) * liver, between(-12, -3, 0.5), 0)
            level = (canvas.patchy + canvas.fine) * between(0, 2.2) + canvas.grain * 1.5
            level += between(-15, 8)
            canvas.paint(ramp(depth, edge) * liver, level, between(-0.15, 0.25))
        deepest = torch.maximum(deepest, depth - 20 * (1 - liver))
    return deepest


def _veins(
    canvas: _Canvas, body: Anatomy, room: Tensor, gloss: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Portal veins lie in a bright sheath; hepatic ones echo only where they face the beam."""
    between = canvas.beams.between
    ripple = canvas.patchy * between(0, 0.2)
    cava = body.cava.minimum(room)
    hepatic = torch.maximum(body.hepatic + ripple + between(-0.3, 0.5), cava).minimum(room)
    wider = between(-0.2, 0.5)
    portal = (body.portal + ripple + wider).minimum(room).minimum(-hepatic - 1)
    twigs = body.twigs.minimum(room)
    blood = canvas.broad * 3 + canvas.grain * 2 + canvas.beams.flaw(-34, -9)

    canvas.paint(ramp(twigs + 0.3) * 0.4, canvas.broad * 6 + between(-8, 4), 0)
    canvas.wall(twigs, canvas.broad * 4 + between(6, 19) + gloss, between(0.12, 0.4), 0.4)
    sheath = body.sheath + canvas.patchy * between(0.1, 0.7) + wider + between(0, 1.2)
    dense = (canvas.broad + between(-0.5, 1)).clamp_(min=0) * canvas.beams.flaw(0, 1.4)
    bright = canvas.grain * 2 + canvas.patchy * 2 + between(0, 9) + max(-gloss - 6, 0) / 5
    # Even a sheath fades where the beam runs along it.
    fading = 1 - canvas.beams.slant(body.portal) * between(0.2, 1.3)
    canvas.paint(ramp(sheath.minimum(room), 1), bright * fading, 0)
    canvas.eclipse += ramp(sheath.minimum(room), 1) * ramp(-portal) * dense
    canvas.wall(
        portal, canvas.patchy * 2 + between(11, 23) + gloss, between(0.2, 0.5), between(1, 1.7)
    )
    canvas.eclipse += ramp(hepatic + 1) * ramp(-hepatic) * between(0, 0.8, chance=0.5)
    canvas.paint(ramp(cava + between(0, 1.5), 1) * (1 - ramp(hepatic)), between(0, 7), 0.1)
    glint = canvas.broad * 2.5 + between(7, 22) + gloss
    canvas.wall(hepatic, glint, between(0.1, 0.3), between(0.8, 1.5))
    glint = canvas.broad * 3 + between(8, 28) + gloss - 30 * ramp(body.hepatic + 2)
    canvas.wall(cava, glint, between(0.2, 0.6), between(1, 2))
    lumens = ramp(portal), ramp(hepatic)
    canvas.paint(torch.maximum(*lumens), blood, between(-0.25, 0.05))
    return *lumens, ramp(twigs + 0.3)
