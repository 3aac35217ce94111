import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from livervessels.ultrasound.clean import clean
from livervessels.values.volume import Volume


def beam_of(image, known=None):
    return clean(image, 2.0, known).affine[:3, 1] / 2


def turned(image, array, seed):
    motion = np.eye(4)
    motion[:3, :3] = Rotation.random(random_state=seed).as_matrix()
    return Volume(array, motion @ image.affine), motion[:3, 1]


def with_lost_frames(array, _):
    return array * (np.arange(len(array)) // 5 != len(array) // 15)[:, None, None]


def with_coarse_speckle(array, random):
    grain = np.kron(random.lognormal(0, 0.3, np.array(array.shape) // 3 + 1), np.ones((3, 3, 3)))
    return np.sqrt(array, dtype=np.float32) * grain[tuple(map(slice, array.shape))]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "change", [with_lost_frames, with_coarse_speckle, lambda array, _: array[:, :, 30:]]
)
def test_the_beam_is_found_in_any_pose(ultrasound, change, seed):
    image = ultrasound[0]
    image, beam = turned(image, change(image.array, np.random.default_rng(seed)), seed)
    assert beam_of(image) @ beam > np.cos(np.radians(10))


def test_tracking_gives_the_axis_and_frames_stored_upside_down_are_noticed(ultrasound):
    image, beam = turned(ultrasound[0], ultrasound[0].array, 3)
    for known in (beam, -beam):
        np.testing.assert_allclose(beam_of(image, known), beam, atol=1e-6)
