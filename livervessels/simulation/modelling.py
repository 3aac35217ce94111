"""From a label map, and its CT where there is one, to a liver that the simulator can scan."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from livervessels.ct.settings import WINDOW_HU
from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.masks import dilated, heaviest_component
from livervessels.methods.resample import resample
from livervessels.simulation.growth import STEP_MM, grow
from livervessels.simulation.liver import DEPTH_LIMIT_MM, Liver, Organs, Surroundings, Veins
from livervessels.values.errors import InputError
from livervessels.values.tree import VesselTree
from livervessels.values.volume import Box, Grid, Volume

ORGAN_SPACING_MM, CONTEXT_SPACING_MM = 1.5, 3.0
GAS_HU, FAT_HU, MUSCLE_HU = -250, -70, 50


def model_liver(
    patient: str, masks: dict[str, Volume], ct: Volume | None, variants: int, random: Generator
) -> Liver:
    """`masks` holds liver, portal and cava; beside a CT, also aorta and gallbladder."""
    if missing := [name for name in Organs._fields if not masks[name].array.any()]:
        raise InputError(f"The labels of {patient} have no {missing[0]}.")
    box = Box.around(masks["liver"].points_lps())
    grid = Grid.covering(box.grown(20), ORGAN_SPACING_MM)
    liver, portal, cava = (_depth(masks[name], grid) for name in Organs._fields)
    # The veins have labels of their own, and so are holes in the liver's.
    organ = ndimage.binary_closing(liver.array > 0, iterations=3) & (cava.array < 0)
    organs = Organs(_depth(liver.with_array(organ), grid), portal, cava)
    trunk = trace_centerlines(portal.with_array(heaviest_component(portal.array > 0)))
    outlet = _outlet_lps(organs)
    veins = [_veins(organs, trunk, outlet, random) for _ in range(variants)]
    return Liver(patient, organs, veins, _surroundings(ct, masks, box, outlet) if ct else None)


def _depth(mask: Volume, grid: Grid) -> Volume:
    """The signed distance to a mask's wall, smoothed so that thick slices leave no steps."""
    inside = ndimage.gaussian_filter(resample(mask, grid).array, 1.2 / grid.spacing_mm) > 0.45
    depth = np.full(grid.shape, -DEPTH_LIMIT_MM, np.float32)
    if inside.any():
        window = grid.window(Box.around(grid.to_lps(np.argwhere(inside))).grown(DEPTH_LIMIT_MM))
        within, without = (
            np.maximum(ndimage.distance_transform_edt(side) - 0.35, 0) * grid.spacing_mm[0]
            for side in (inside[window], ~inside[window])
        )
        depth[window] = ndimage.gaussian_filter(within - without, 0.9)
    return Volume(depth.clip(-DEPTH_LIMIT_MM, DEPTH_LIMIT_MM), grid.affine)


def _outlet_lps(organs: Organs) -> np.ndarray:
    """Where the hepatic veins meet the cava: the top of the stretch that the liver touches."""
    cava = organs.cava.with_array(organs.cava.array > 0).points_lps()
    beside = cava[organs.liver.at(cava) > -3]
    top = np.percentile((beside if len(beside) else cava)[:, 2], 96)
    return np.asarray(cava[np.abs(cava[:, 2] - top) < 5].mean(axis=0))


def _veins(organs: Organs, trunk: VesselTree, outlet: np.ndarray, random: Generator) -> Veins:
    liver = organs.liver
    trunk = trunk.rooted_at(int(trunk.points_lps[:, 0].argmax()))
    # The left vein ends in a wide, blunt part that runs forwards, and the ligament carries it on.
    ahead = trunk.points_lps @ (0.2, -1, 0.7) - 1e3 * (liver.at(trunk.points_lps) < -4)
    forwards = _unit(random.normal((0, -1, -0.1), 0.25))
    trunk = _extended(trunk, int(ahead.argmax()), forwards, random.integers(1, 6), random)
    onwards = _unit(forwards + random.normal((0, 0, -1.2), 0.3))
    start = _root(trunk.points_lps[-1] + onwards * trunk.radii_mm[-1], 3)
    ligament = _extended(start, 0, onwards, 14, random)
    portal = grow(trunk, liver, _near(organs.cava), random.uniform(5.5, 9), random)
    hepatic = _root(outlet - (0, 0, random.uniform(0, 10)), 7)
    taken = _near(organs.portal)
    wide = portal.points_lps[portal.radii_mm > 1.5]
    crossed = np.zeros(taken.array.shape, bool)
    crossed[taken.grid.nearest(wide[taken.grid.contains(wide)])[0]] = 1
    taken.array[dilated(crossed, 2)] = True
    return Veins(portal, grow(hepatic, liver, taken, random.uniform(4.5, 8.5), random), ligament)


def _near(depth: Volume) -> Volume:
    return depth.with_array(depth.array > -3)


def _unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / np.linalg.norm(vector))


def _root(point_lps: np.ndarray, radius_mm: float) -> VesselTree:
    return VesselTree(point_lps[None], np.array([radius_mm], float), np.array([-1]))


def _extended(
    tree: VesselTree, joint: int, heading: np.ndarray, steps: int | np.integer, random: Generator
) -> VesselTree:
    """`tree` with a nearly straight branch of one calibre."""
    points = tree.points_lps[joint] + random.normal(heading, 0.12, (steps, 3)).cumsum(0) * STEP_MM
    return VesselTree(
        np.vstack([tree.points_lps, points]),
        np.append(tree.radii_mm, np.full(steps, random.uniform(2.8, 5.5))),
        np.concatenate([tree.parents, [joint], len(tree) + np.arange(steps - 1)]),
    )


def _surroundings(
    ct: Volume, masks: dict[str, Volume], liver: Box, outlet: np.ndarray
) -> Surroundings:
    grid = Grid.covering(liver.grown(45).intersection(ct.grid.bounds), CONTEXT_SPACING_MM)
    hu = resample(ct, grid, FAT_HU, WINDOW_HU).array
    # Some scans are clipped near the density of fat, so gas is whatever reaches the clip.
    gas = ndimage.binary_opening(hu < -121)
    body = np.array([ndimage.binary_fill_holes(~plane) for plane in gas])
    hu[gas] = np.where(body, GAS_HU, FAT_HU)[gas]
    # No label covers the heart, so two chambers stand in for it.
    places = grid.centres_lps() - outlet
    heart = np.maximum(
        24 - np.linalg.norm(places - (6, -14, 34), axis=-1),
        28 - np.linalg.norm((places - (48, -48, 30)) * (0.7, 1, 1), axis=-1),
    )
    depths = {name: _depth(mask, grid) for name, mask in masks.items()}
    hu[heart > -7] = MUSCLE_HU
    hu[np.max([depths[name].array for name in (*Organs._fields, "aorta")], axis=0) > -1] = FAT_HU
    blood = np.maximum(np.minimum(heart, -3 - depths["liver"].array), depths["aorta"].array)
    return Surroundings(
        Volume(hu, grid.affine),
        Volume(blood.clip(-DEPTH_LIMIT_MM, DEPTH_LIMIT_MM), grid.affine),
        depths["gallbladder"],
    )
