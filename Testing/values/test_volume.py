import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from livervessels.values.errors import InputError
from livervessels.values.volume import Box, Grid, Volume, check_shape


def random_grid(random):
    affine = np.eye(4)
    turn = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
    affine[:3, :3] = turn * random.uniform(0.5, 3, 3) * random.choice([-1, 1], 3)
    affine[:3, 3] = random.uniform(-200, 200, 3)
    return Grid(tuple(random.integers(5, 14, 3).tolist()), affine)


@pytest.mark.parametrize("seed", range(20))
def test_cropping_keeps_every_voxel_of_the_box_in_place(seed):
    random = np.random.default_rng(seed)
    grid = random_grid(random)
    volume = Volume(random.uniform(1, 2, grid.shape), grid.affine)
    points = volume.points_lps()
    box = Box.around(random.choice(points, 2))
    part, inside = volume.cropped(box), points[box.contains(points)]
    np.testing.assert_array_equal(part.at(inside), volume.at(inside))
    np.testing.assert_array_equal(part.padded_to(grid).at(inside), volume.at(inside))
    np.testing.assert_array_equal(volume.at(points), volume.array.ravel())
    assert not volume.at(grid.bounds.grown(10).corners).any()


def test_a_covering_grid_is_axial_and_centred():
    grid = Grid.covering(Box(np.array([0.0, 10, 20]), np.array([9.0, 14, 30])), (2, 1, 5))
    assert grid.shape == (3, 5, 6)
    np.testing.assert_allclose(grid.to_lps([[0, 0, 0], [2, 4, 5]]), [[-0.5, 10, 20], [9.5, 14, 30]])


def test_a_turned_box_holds_what_lies_between_its_faces():
    box = Grid.of_box([1, 1, 0], [[10, 10, 0], [-1, 1, 0], [0, 0, 2]])
    assert box.contains(np.array([[5.5, 5.5, 0], [5.5, 1, 0], [7, 7, 0]])).tolist() == [1, 0, 0]
    with pytest.raises(InputError, match="no volume"):
        Grid.of_box([0, 0, 0], np.diag([1, 0, 1]))


def test_a_huge_image_is_refused_by_its_shape():
    check_shape((512, 512, 3000))
    with pytest.raises(InputError, match="voxels"):
        check_shape((30000, 30000, 30000))
