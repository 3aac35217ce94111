import itertools

import numpy as np
import pytest

from livervessels.methods.mrf import mrf_labels


def energy(labels, probability, alpha, sigma):
    """Eq. 4, written out."""
    total = np.where(labels, 1 - probability, probability).sum()
    for axis in range(3):
        alike = np.exp(-(np.diff(probability, axis=axis) ** 2) / (2 * sigma**2))
        total += alpha * (alike * np.diff(labels, axis=axis)).sum()
    return total


@pytest.mark.parametrize("seed", range(8))
def test_the_cut_finds_the_least_energy(seed):
    random = np.random.default_rng(seed)
    problem = random.uniform(0.02, 1, (2, 2, 3)), random.uniform(0.05, 2), random.uniform(0.05, 0.4)
    every = (np.reshape(bits, (2, 2, 3)) for bits in itertools.product([False, True], repeat=12))
    least = min(energy(labels, *problem) for labels in every)
    assert energy(mrf_labels(*problem), *problem) == pytest.approx(least)


def test_a_faint_speck_goes_and_a_pit_is_filled():
    probability = np.full((12, 12, 12), 0.002)
    probability[1:8, 1:8, 1:8] = 0.7
    probability[4, 4, 4], probability[10, 10, 10] = 0.4, 0.55
    wanted = probability > 0.3
    wanted[10, 10, 10] = False
    np.testing.assert_array_equal(mrf_labels(probability, 5, 0.18), wanted)


def test_an_empty_map_has_no_labels():
    assert not mrf_labels(np.zeros((3, 3, 3)), 5, 0.1).any()
