import numpy as np
import pytest
from scipy import special

from livervessels.methods.metrics import dice
from livervessels.methods.wall import sharpened
from livervessels.values.volume import Volume

RADII = np.hypot(*(np.indices((20, 41, 41))[1:] - 20))


def wall(drawn_mm, image):
    probability = Volume(special.expit(1.5 * (drawn_mm - RADII)).astype("f4"), np.eye(4))
    return sharpened(probability, probability.with_array(image.astype("f4"))).array > 0.5


@pytest.mark.parametrize("drawn_mm", [6, 8])
def test_a_wall_a_millimetre_off_moves_towards_the_images_edge(drawn_mm):
    image = 90 + 80 * (RADII < 7) + np.random.default_rng(0).normal(0, 15, RADII.shape)
    assert dice(wall(drawn_mm, image), RADII < 7) > dice(drawn_mm > RADII, RADII < 7) + 0.03


@pytest.mark.parametrize("image", [90 - 40 * (RADII < 7), 170 + 600 * (abs(RADII - 8) < 1)])
def test_clot_or_a_stent_moves_nothing(image):
    np.testing.assert_array_equal(wall(6.5, image), RADII < 6.5)
