import numpy as np
import pytest
from scipy import ndimage

from livervessels.methods.centerline import trace_centerlines, with_centerlines
from livervessels.methods.masks import components
from livervessels.methods.resample import resample
from livervessels.simulation.vessels import vessel
from livervessels.values.volume import Grid, Volume
from support.shapes import points_along, tubes

FORK = [
    vessel("trunk", [(0, 0, -40), (0, 0, 0)], (6, 6)),
    vessel("a", [(0, 0, 0), (30, 0, 25)], (4, 4)),
    vessel("b", [(0, 0, 0), (-25, 10, 30)], (3, 3)),
]
OFFSETS = np.indices((25, 61, 61)) - np.array([12, 30, 30]).reshape(3, 1, 1, 1)


def traced(mask):
    branches = trace_centerlines(mask).branches(mask)
    for branch in branches:
        assert mask.at(points_along(branch.points_lps, 0.1)).all(), "a curve leaves the mask"
        assert branch.radii_mm.shape == (len(branch.points_lps),)
        assert branch.length_mm > 0
    return branches


@pytest.mark.parametrize("spacing", [1.0, (0.7, 0.7, 2.5)])
def test_a_fork_gives_three_branches_that_meet_with_their_radii(spacing):
    trunk, *arms = traced(tubes(FORK, spacing))
    assert len(arms) == 2
    assert trunk.parent is None
    assert np.linalg.norm(trunk.points_lps[0] - (0, 0, -40)) < 4
    assert np.linalg.norm(trunk.points_lps[-1]) < 5
    for arm in arms:
        assert arm.parent == trunk.name
        np.testing.assert_array_equal(arm.points_lps[0], trunk.points_lps[-1])
    radii = sorted(np.median(branch.radii_mm) for branch in (trunk, *arms))
    np.testing.assert_allclose(radii, [3, 4, 6], atol=0.6)


def test_a_rough_wall_grows_no_extra_branches():
    mask = tubes(FORK)
    noise = np.random.default_rng(0).normal(0, 1.2, mask.array.shape)
    rough = ndimage.gaussian_filter(mask.array + noise * ndimage.maximum_filter(mask.array, 3), 1)
    assert len(traced(mask.with_array(rough > 0.5))) == 3


def test_a_flat_vessel_is_one_branch():
    k, j, i = OFFSETS
    assert len(traced(Volume((k / 3) ** 2 + (j / 8) ** 2 + (i / 29) ** 8 <= 1, np.eye(4)))) == 1


@pytest.mark.parametrize("radius", [-1, 0, 1, 4, 10])
def test_empty_tiny_and_round_masks_have_no_centerline(radius):
    assert traced(Volume(np.linalg.norm(OFFSETS, axis=0) <= radius, np.eye(4))) == []


def test_a_ring_is_followed_nearly_all_the_way_round():
    k, j, i = OFFSETS
    branches = traced(Volume(np.hypot(np.hypot(j, i) - 22, k) <= 4, np.eye(4)))
    assert 0.8 < sum(branch.length_mm for branch in branches) / (2 * np.pi * 22) < 1.05


def test_a_gap_is_never_crossed():
    mask = tubes([vessel("", [(0, 0, -40), (0, 0, 40)], (4, 4))])
    middle = len(mask.array) // 2
    mask.array[middle - 1 : middle + 2] = False
    assert [branch.parent for branch in traced(mask)] == [None, None]


def test_a_hairpin_is_followed_and_not_cut_short():
    hairpin = [(0, 0, 0), (0, 0, 30), (0, 0, 50), (4, 0, 55), (8, 0, 50), (8, 0, 30), (8, 0, 0)]
    (branch,) = traced(tubes([vessel("", hairpin, (2.5, 2.5))]))
    assert branch.length_mm > 100


@pytest.mark.parametrize("seed", range(25))
def test_any_tangle_gives_curves_inside_it(seed):
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=(26, 26, 26)), random.uniform(0.8, 2.5))
    affine = np.diag([*random.uniform(0.7, 3, 3), 1])
    assert traced(Volume(field > np.quantile(field, random.uniform(0.7, 0.9)), affine))


def test_a_thin_branch_stays_whole_on_thick_slices():
    fine = tubes([vessel("", [(0, 0, 0), (60, 0, 22)], (1.6, 1.6))])
    thick = resample(fine, Grid.covering(fine.grid.bounds, (1, 1, 6)))
    thick = thick.with_array(thick.array > 0.5)
    assert components(thick.array)[1] > 1
    mended = with_centerlines(thick, trace_centerlines(fine).branches(fine))
    assert components(mended.array)[1] == 1
    assert mended.array[thick.array].all()
