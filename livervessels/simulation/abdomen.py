"""A synthetic portal-phase CT of the upper abdomen, for the demo and the self-test."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from livervessels.ct.anatomy import USUAL
from livervessels.simulation.vessels import Point, depth_inside, hepatic_veins, portal_tree, vessel
from livervessels.values.tree import Branch
from livervessels.values.volume import Box, Grid, Volume

_FIELD = Box(np.array([-125.0, -110, -120]), np.array([215.0, 150, 110]))
_ENDLESS = 1e4
AIR, FAT, MUSCLE, LIVER, VEIN = -1000, -100, 55, 105, 175


@dataclass(frozen=True, eq=False)
class Phantom:
    ct: Volume
    organs: dict[str, Volume]  # The true masks, on the grid of `ct`.

    @property
    def portal(self) -> Volume:
        return self.organs["portal"]


def simulate_abdomen(
    *, seed: int = 0, branching: str = USUAL, spacing_mm: Point = (1.25, 1.25, 2.5)
) -> Phantom:
    """The portal bifurcation lies at the origin. `seed` varies the noise."""
    canvas = _Canvas(Grid.covering(_FIELD, spacing_mm))
    _paint_body(canvas)
    organs = _paint_organs(canvas)
    organs["aorta"] = canvas.tubes(
        [vessel("Aorta", [(52, 36, -125), (55, 40, 0), (62, 52, 115)], (9.5, 12))], 185
    )
    organs["cava"] = canvas.tubes(
        [vessel("Cava", [(18, 32, -125), (12, 30, 0), (12, 26, 90)], (11, 12))], 135
    )
    artery = vessel("Mesenteric artery", [(54, 30, -32), (57, 2, -46), (60, -14, -100)], (3.6, 2.8))
    canvas.tubes([artery], 185)
    canvas.tubes(hepatic_veins(), 165)
    organs["portal"] = canvas.tubes(portal_tree(branching), VEIN)
    noise = np.random.default_rng(seed).standard_normal(canvas.grid.shape, np.float32) * 26
    image = ndimage.gaussian_filter(canvas.image + noise, (0, 0.55, 0.55))
    return Phantom(Volume(image.round().astype(np.int16), canvas.grid.affine), organs)


class _Canvas:
    """Shapes are given by their depth in millimetres, which gives edges a partial volume."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.image = grid, np.full(grid.shape, AIR, np.float32)
        k, j, i = np.indices(grid.shape, np.float32, sparse=True)
        (dz, dy, dx), (x0, y0, z0) = grid.spacing_mm.tolist(), grid.affine[:3, 3].tolist()
        self.x, self.y, self.z = x0 + i * dx, y0 + j * dy, z0 + k * dz

    def ellipsoid(self, centre: Point, radii: Point) -> np.ndarray:
        axes = zip((self.x, self.y, self.z), centre, radii, strict=True)
        squares = sum(((place - middle) / radius) ** 2 for place, middle, radius in axes)
        return np.asarray((1 - np.sqrt(squares)) * min(radii))

    def paint(self, depth_mm: np.ndarray, hu: float) -> Volume:
        """Returns the shape's mask."""
        near = np.broadcast_to(depth_mm > -1, self.grid.shape)
        share = np.minimum(np.broadcast_to(depth_mm, near.shape)[near] / 2 + 0.5, 1)
        self.image[near] += (hu - self.image[near]) * share
        return Volume(np.broadcast_to(depth_mm > 0, self.grid.shape), self.grid.affine)

    def tubes(self, branches: list[Branch], hu: float) -> Volume:
        return self.paint(depth_inside(branches, self.grid, 1).array, hu)


def _cavity(canvas: _Canvas) -> np.ndarray:
    return canvas.ellipsoid((45, 18, 0), (138, 98, _ENDLESS))


def _paint_body(canvas: _Canvas) -> None:
    cavity = _cavity(canvas)
    canvas.paint(cavity + 22, FAT)
    canvas.paint(cavity + 10, MUSCLE)
    turn = np.arctan2(np.abs(canvas.x - 45), canvas.y - 18)
    rib = 5 - np.hypot(cavity + 5, ((canvas.z + 45 * turn) % 30 - 15) * 0.7)
    canvas.paint(np.minimum(rib, np.minimum(canvas.z + 85, 40 * (2.3 - turn))), 450)
    canvas.paint(cavity, FAT)
    dome = np.maximum(
        canvas.ellipsoid((-8, 12, -20), (125, 130, 108)),
        canvas.ellipsoid((112, 22, -30), (115, 125, 102)),
    )
    canvas.paint(np.minimum(np.minimum(cavity, -dome), canvas.z), -850)
    canvas.paint(canvas.ellipsoid((68, -20, 108), (62, 50, 42)), 150)  # The heart.
    for x in (17, 73):
        canvas.paint(canvas.ellipsoid((x, 106, 0), (26, 18, _ENDLESS)), MUSCLE)
    spine = canvas.ellipsoid((45, 70, 0), (20, 17, _ENDLESS))
    canvas.paint(np.maximum(spine, canvas.ellipsoid((45, 97, 0), (13, 16, _ENDLESS))), 420)
    canvas.paint(spine - 2, 190)
    canvas.paint(np.minimum(spine, 3 - np.abs(canvas.z % 32 - 16)), 85)  # The discs.
    canvas.paint(canvas.ellipsoid((45, 95, 0), (8, 8, _ENDLESS)), 25)


def _paint_organs(canvas: _Canvas) -> dict[str, Volume]:
    inside = _cavity(canvas) - 2
    lobes = np.logaddexp(
        canvas.ellipsoid((-30, 15, 4), (70, 84, 80)) / 8,
        canvas.ellipsoid((36, -40, 30), (70, 32, 40)) / 8,
    )
    hollow = canvas.ellipsoid((36, 8, -62), (72, 78, 66))
    caudate = canvas.ellipsoid((24, 14, 22), (18, 14, 26))
    liver = np.maximum(np.minimum(np.minimum(8 * lobes, -hollow), inside), caudate)
    masks = {"liver": canvas.paint(liver, LIVER)}
    masks["gallbladder"] = canvas.paint(canvas.ellipsoid((-20, -38, -34), (14, 22, 18)), 10)
    organs: list[tuple[Point, Point, float]] = [
        ((150, 62, 8), (26, 42, 52), 125),  # Spleen.
        ((-16, 66, -82), (27, 27, 50), 185),  # Kidneys and their sinuses.
        ((-6, 58, -82), (13, 9, 20), -40),
        ((112, 68, -72), (27, 27, 50), 185),
        ((102, 60, -72), (13, 9, 20), -40),
        ((112, -12, 18), (36, 36, 46), 80),  # Stomach wall and content.
        ((112, -12, 18), (31, 31, 41), 15),
        ((4, -4, -62), (10, 11, 30), 60),  # Duodenum.
        ((112, -38, -78), (30, 18, 18), 70),  # Bowel.
        ((150, 8, -70), (15, 16, 42), 40),
    ]
    for centre, radii, hu in organs:
        canvas.paint(np.minimum(canvas.ellipsoid(centre, radii), inside), hu)
    pancreas: list[Point] = [(24, -10, -60), (42, -29, -40), (76, -21, -30), (124, 38, -18)]
    canvas.tubes([vessel("Pancreas", pancreas, (12, 9))], 100)
    return masks
