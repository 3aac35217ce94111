import numpy as np
import pytest
import torch
from scipy import ndimage

from livervessels.simulation.fields import Beams
from livervessels.simulation.growth import grow
from livervessels.simulation.imaging import b_mode
from livervessels.simulation.probe import PROBES, Probe, random_probe
from livervessels.simulation.tissues import Medium
from livervessels.values.tree import VesselTree
from livervessels.values.volume import Volume

CPU = torch.device("cpu")


@pytest.mark.parametrize("kind", PROBES)
@pytest.mark.parametrize("seed", range(4))
def test_scan_conversion_inverts_the_probes_geometry(kind, seed):
    random = np.random.default_rng(seed)
    probe = random_probe(kind, seed % 2 == 0, random)
    line, frame, sample = wanted = torch.tensor(random.uniform(-1, 1, (3, 200)))
    points = probe.point((sample + 1) / 2 * probe.depth_mm, frame, line)
    torch.testing.assert_close(probe.places(points), wanted.T)
    assert probe.bounds.grown(0.01).contains(points.numpy()).all()


def test_a_stone_casts_a_shadow_and_fluid_brightens_what_lies_behind():
    probe = Probe(2000, 0.03, 2000, 0.01, 80, 0.6, (160, 20, 90))
    ones, zeros = torch.ones(probe.shape), torch.zeros(probe.shape)
    loss = zeros.clone()
    loss[30:50, :, 10:30], loss[30:70, :, 60:80] = 3, -0.35
    medium = Medium(ones, zeros, loss, *[zeros] * 6)
    images = [b_mode(medium, Beams(probe, CPU, np.random.default_rng(n)), 0) for n in range(8)]
    grey, margin = (
        torch.stack(part)[:, 90:130].mean((0, 1, 2)) for part in zip(*images, strict=True)
    )
    assert grey[20] < 0.6 * grey[45] < 0.55 * grey[70]
    assert margin[20] < 0 < 6 < margin[45]


def test_grown_veins_taper_and_keep_to_the_liver_and_off_the_other_tree():
    places = np.moveaxis(np.indices((50, 50, 50)), 0, -1) * 3.0
    liver = Volume(65 - np.linalg.norm(places - 75, axis=-1), np.diag([3.0, 3, 3, 1]))
    taken = liver.with_array(np.linalg.norm(places[..., :2] - (75, 95), axis=-1) < 12)
    root = VesselTree(np.array([[75.0, 20, 75]]), np.array([7.0]), np.array([-1]))
    tree = grow(root, liver, taken, 7, np.random.default_rng(0))
    assert len(tree.tips) > 200
    assert (tree.radii_mm[1:] <= np.maximum(tree.radii_mm[tree.parents[1:]], 2)).all()
    assert (liver.at(tree.points_lps) > -1).mean() > 0.99
    assert taken.at(tree.points_lps).mean() < 0.01


def test_lumens_are_dark_and_portal_walls_are_the_brighter(ultrasound):
    image, truth = (volume.array for volume in ultrasound)
    liver = np.median(image[truth == 3])
    portal, hepatic = (
        np.median(image[ndimage.binary_dilation(truth == kind, iterations=2) & (truth == 3)])
        for kind in (1, 2)
    )
    assert np.median(image[ndimage.binary_erosion(np.isin(truth, (1, 2)))]) < 0.8 * liver
    assert portal > 1.05 * hepatic
