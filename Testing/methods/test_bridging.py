import numpy as np
import pytest

from livervessels.methods.bridging import bridge_mask, find_bridges
from livervessels.methods.masks import components
from livervessels.values.volume import Volume


def broken_ring(gaps, trace):
    """A ring of radius 20, and its probability, with gaps of these lengths."""
    k, j, i = np.indices((9, 56, 56)) - np.array([4, 28, 28])[:, None, None, None]
    ring = np.hypot(np.hypot(j, i) - 20, k) < 2.5
    along = (np.arctan2(j, i) + np.pi) * 20
    gap = np.any([abs(along - 15 - 30 * n) < length / 2 for n, length in enumerate(gaps)], axis=0)
    return Volume(ring & ~gap, np.eye(4)), ring * np.where(gap, trace, 1.0), ring


@pytest.mark.parametrize(
    ("gaps", "trace", "pieces"),
    [((4, 6, 8), 0.3, 1), ((4, 20, 20), 0.3, 2), ((4, 6, 8), 0.05, 3), ((4,), 0.3, 1)],
)
def test_only_short_gaps_with_a_trace_are_bridged_and_no_loop_is_closed(gaps, trace, pieces):
    mask, probability, ring = broken_ring(gaps, trace)
    paths = find_bridges(mask, probability, 12)
    assert len(paths) == len(gaps) - pieces
    assert components(mask.array | bridge_mask(paths, ring.shape))[1] == pieces
    assert all(ring[tuple(path.T)].all() for path in paths)
