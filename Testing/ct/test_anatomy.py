import numpy as np
import pytest

from livervessels.ct import anatomy
from livervessels.ct.extent import cut_to_extent
from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.masks import components
from livervessels.simulation.vessels import BIFURCATION, CONFLUENCE, portal_tree, vessel
from livervessels.values.tree import VesselTree
from support.shapes import tubes

HILUM = np.array([5.0, -4, -3])


def read(branches):
    mask = tubes(branches)
    return mask, anatomy.read_anatomy(trace_centerlines(mask), HILUM)


@pytest.mark.parametrize("kind", [anatomy.USUAL, anatomy.TRIFURCATION, anatomy.EARLY_POSTERIOR])
def test_each_branching_type_is_named(kind):
    truth = portal_tree(kind)
    _, found = read(truth)
    assert found.branching == kind
    assert found.confluence_seen
    landmarks = found.landmarks()
    assert np.linalg.norm(np.subtract(landmarks["confluence"], CONFLUENCE)) < 6
    assert np.linalg.norm(np.subtract(landmarks["bifurcation"], BIFURCATION)) < 7
    for branch in truth:
        if branch.name.endswith("vein"):
            beyond_fork = branch.points_lps[len(branch.points_lps) * 6 // 10]
            assert found.names[found.tree.nearest(beyond_fork)] == branch.name
    assert (anatomy.RIGHT in found.names) == (kind == anatomy.USUAL)


def test_a_long_mesenteric_vein_does_not_draw_the_confluence_down():
    longer = vessel(anatomy.MESENTERIC, [(44, -24, -80), (50, -30, -200)], (5, 4))
    _, found = read([*portal_tree(), longer])
    assert np.linalg.norm(np.subtract(found.landmarks()["confluence"], CONFLUENCE)) < 6
    assert {anatomy.SPLENIC, anatomy.MESENTERIC} <= set(found.names)


def test_the_extent_runs_from_the_confluence_to_the_first_forks():
    truth = portal_tree()
    mask, found = read(truth)
    points = found.tree.points_lps
    vein = cut_to_extent(mask, found.tree, points[found.confluence], points[found.ends])
    assert components(vein.array)[1] == 1
    for branch in truth:
        kept = vein.at(branch.points_lps)
        if branch.name in (anatomy.MAIN, anatomy.LEFT, anatomy.RIGHT):
            assert kept[5:-7].all(), branch.name
        else:
            assert not kept[8:].any(), branch.name


def test_ends_are_cut_square_and_the_wall_is_kept():
    mask = tubes([vessel("", [(0, 0, -40), (0, 0, 40)], (9, 9))])
    vein = cut_to_extent(mask, trace_centerlines(mask), np.array([0, 0, -20]), [(0, 0, 15)])
    z = mask.grid.to_lps(np.moveaxis(np.indices(mask.array.shape), 0, -1))[..., 2]
    np.testing.assert_array_equal(vein.array, mask.array & (z >= -20) & (z <= 15))


def test_a_bare_trunk_has_no_bifurcation_or_confluence():
    _, found = read([vessel("", [(25, -5, -25), (0, 0, 0)], (6, 6))])
    assert (found.bifurcation, found.confluence_seen) == (None, False)
    assert found.branching == anatomy.UNKNOWN


def test_the_right_veins_fork_is_not_taken_for_the_bifurcation():
    left_lobe = anatomy.LEFT, "Umbilical part", "Segment II"
    _, found = read([branch for branch in portal_tree() if branch.name not in left_lobe])
    assert found.bifurcation is None
    assert anatomy.LEFT not in found.names


@pytest.mark.parametrize("seed", range(150))
def test_any_tree_gets_an_extent(seed):
    random = np.random.default_rng(seed)
    points, parents = [random.normal(0, 20, 3)], [-1]
    for _ in range(random.integers(1, 7)):
        parent, step = int(random.integers(len(points))), random.normal(0, 0.8, 3)
        for _ in range(random.integers(3, 70)):
            points.append(points[parent] + step)
            parents.append(parent)
            parent = len(points) - 1
    tree = VesselTree(np.array(points), random.uniform(2, 6, len(points)), np.array(parents))
    found = anatomy.read_anatomy(tree, HILUM)
    assert found.tree.roots == [found.confluence]
    assert found.confluence not in found.ends
