"""Simulated trials for registration: real vein trees, through the simulator and the network."""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.masks import heaviest_component
from livervessels.methods.sampling import largest_piece
from livervessels.simulation.body import random_body
from livervessels.simulation.modelling import model_liver
from livervessels.simulation.scan import random_setup, scan_with
from livervessels.ultrasound.pipeline import segment_vessels
from livervessels.ultrasound.result import HEPATIC, PORTAL
from livervessels.values.cropping import tight
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.volume import Box, Grid, Volume

COVERAGE = (0.27, 0.4)
DEFORMATION_MM = 3.0
VOXEL_MM = 0.9


def real_liver(path):
    """The simulator's liver around a real pair of trees (1 hepatic, 2 portal), and their labels.

    The files have no liver label, so the organ is the hull of the veins inside it, plus 12 mm.
    """
    source = read_volume(path)
    labels = source.with_array(np.array([0, HEPATIC, PORTAL], np.uint8)[source.array.astype(int)])
    portal, hepatic = (labels.with_array(labels.array == kind) for kind in (PORTAL, HEPATIC))
    grid = Grid.covering(Box.around(labels.points_lps()).grown(20), 2.0)
    centres = grid.centres_lps()
    veins = hepatic.at(centres)
    wide = heaviest_component(ndimage.distance_transform_edt(veins, 2) > 8)
    cava = veins & (ndimage.distance_transform_edt(~wide, 2) < 10)
    rim = centres[veins & ~ndimage.binary_dilation(cava, iterations=4)]
    rim = np.vstack([rim, centres[portal.at(centres) & (centres[..., 0] < np.median(rim[:, 0]))]])
    hull = Delaunay(rim[::5]).find_simplex(centres) >= 0
    organ = ndimage.distance_transform_edt(~hull, 2) < 12
    masks = {
        "liver": Volume(organ, grid.affine),
        "portal": portal,
        "cava": Volume(cava, grid.affine),
    }
    liver = model_liver(path.name, masks, None, 1, np.random.default_rng(0))
    trees = [trace_centerlines(largest_piece(mask)) for mask in (portal, hepatic)]
    real = liver.veins[0]._replace(portal=trees[0], hepatic=trees[1])
    return replace(liver, veins=[real]), tight(labels, 10)


def make_trial(liver, labels, hosts, random):
    """Both label maps, and pairs of target points spread over the imaged liver."""
    body = random_body(liver, hosts, torch.device("cpu"), random)
    organ = liver.organs.liver.with_array(liver.organs.liver.array > 0).points_lps()[::50]
    while True:
        setup = random_setup(body, random, true_to_shape=True)
        seen = Grid((1, 1, 1), setup.to_lps).to_index(organ)
        imaged = (setup.probe.places(torch.tensor(seen)).abs().amax(-1) <= 1).numpy()
        if COVERAGE[0] <= imaged.mean() <= COVERAGE[1]:
            break
    image, _ = scan_with(body, setup, random, VOXEL_MM).volume(VOXEL_MM)
    try:
        vessels = segment_vessels(image).vessels
    except InputError:
        vessels = image.with_array(np.zeros((2, 2, 2), np.uint8))
    pose = np.eye(4)
    pose[:3, :3] = Rotation.random(random_state=random).as_matrix()
    pose[:3, 3] = random.uniform(-200, 200, 3)
    shift = _deformation(organ[imaged], random)
    before = organ[imaged]
    for _ in range(8):  # Inverts the field.
        before = organ[imaged] - shift(before)
    centres = labels.grid.centres_lps()
    return {
        "ultrasound": vessels.array,
        "ultrasound_affine": pose @ vessels.affine,
        "preoperative": labels.at(centres + shift(centres)),
        "preoperative_affine": labels.affine,
        "targets": Grid((1, 1, 1), pose).to_lps(seen[imaged]),
        "truth": before,
    }


def _deformation(targets, random):
    """Waves 150 to 300 mm long, which move `targets` by `DEFORMATION_MM` on average."""
    waves = Rotation.random(6, random_state=random).apply([1, 0, 0])
    waves *= 2 * np.pi / random.uniform(150, 300, (6, 1))
    phases, pushes = random.uniform(0, 2 * np.pi, 6), random.normal(size=(6, 3))
    moves = np.sin(targets @ waves.T + phases) @ pushes
    # A shift of the whole would be no deformation.
    middle = moves.mean(axis=0)
    scale = DEFORMATION_MM / np.linalg.norm(moves - middle, axis=1).mean()
    return lambda points: (np.sin(points @ waves.T + phases) @ pushes - middle) * scale
