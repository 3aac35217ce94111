import numpy as np
import pytest

from livervessels.methods import voting

K, J, I = np.indices((50, 60, 60))  # noqa: E741
DIAMETERS = (3, 32)


def tube(radius, j=30, i=30):
    return (np.hypot(J - j, I - i) <= radius) & (K > 3) & (K < 46)


def trace(mask):
    q = mask.astype(np.float32)
    walls = voting.Walls(q)
    votes = walls.votes(DIAMETERS, 0.1)
    points = voting.centerline_points(votes, q)
    return votes, points, walls.radii(points, DIAMETERS)


@pytest.mark.parametrize("radius", [2.5, 6, 12])
def test_votes_peak_on_the_axis_and_radii_grow_with_the_tube(radius):
    votes, points, radii = trace(tube(radius))
    peak = np.unravel_index(votes[20:30].sum(axis=0).argmax(), (60, 60))
    assert np.hypot(peak[0] - 30, peak[1] - 30) <= 1.5
    # The mean over all directions exceeds the radius, as slanted rays travel further.
    on_axis = np.linalg.norm(points - (25, 30, 30), axis=1) < 3
    assert radius - 0.5 <= np.median(radii[on_axis]) <= 1.6 * radius + 0.5


def test_walls_that_face_the_same_way_do_not_vote():
    steps = (0.5 * (I > 20) + 0.5 * (I > 30)).astype(np.float32)
    assert not voting.Walls(steps).votes((3, 20), 0.1).any()


@pytest.mark.parametrize(
    "vein", [tube(12), ((J - 30) / 11) ** 2 + ((I - 30) / 4) ** 2 + 2 * (abs(K - 25) > 20) <= 1]
)
def test_spheres_keep_a_wide_or_oval_vein_and_drop_its_neighbour(vein):
    neighbour = tube(2, 30, 53)
    _, points, radii = trace(vein | neighbour)
    labels = voting.sphere_labels((vein | neighbour).astype(np.float32), points, radii + 3)
    assert labels[vein].mean() > 0.995
    assert not labels[~vein].any()


def test_a_sphere_keeps_what_is_above_half_of_its_highest():
    q = np.zeros((9, 9, 9), np.float32)
    q[4, 4, 3:] = 0.29, 0.6, 0.31, 0, 0.9, 0
    assert np.argwhere(
        voting.sphere_labels(q, np.array([[4, 4, 4]]), np.array([2.0]))
    ).tolist() == [
        [4, 4, 4],
        [4, 4, 5],
    ]


def test_an_empty_map_has_no_centerline():
    assert trace(tube(-1))[1].shape == (0, 3)
