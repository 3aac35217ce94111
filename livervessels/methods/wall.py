"""Moving a vein's wall, which a network draws softly, onto the CT's own edge."""

import numpy as np
from scipy import ndimage, special

from livervessels.methods.masks import dilated
from livervessels.methods.sampling import values_at
from livervessels.values.volume import Volume

WALL_LEVEL = 0.45  # Between the tissue around (0) and the lumen (1).
PULL = 4.0  # In logits, for the whole of that range.
NOISE = 20.0  # A weaker contrast than this hardly pulls.
METAL = 450.0  # Near a stent or a fiducial, the edge is not the vessel's.
_SMOOTHING = 0.8  # Or noise would fray the wall.
_BLOCK = 3


def sharpened(probability: Volume, image: Volume) -> Volume:
    """`probability` raised where `image` is like the lumen nearby, and lowered where it is not.

    Both lie on one grid of about 1 mm. A lumen that is no brighter, as with clot, stays as it is.
    """
    unsure = (probability.array > 0.03) & (probability.array < 0.97)
    unsure &= ~dilated(image.array > METAL, 3)
    points, chance = probability.with_array(unsure).points_lps(), probability.array[unsure]
    inside, outside = (
        _local_mean(image, np.square(np.square(share)), points)
        for share in (probability.array, 1 - probability.array)
    )
    contrast = (inside - outside).clip(0)
    greys = ndimage.gaussian_filter(image.array, _SMOOTHING, truncate=2.5)[unsure]
    lead = (greys - outside - WALL_LEVEL * contrast) * contrast
    pull = PULL * (lead / (contrast**2 + NOISE**2)).clip(-0.6, 0.6)
    result = probability.array.copy()
    result[unsure] = special.expit(special.logit(chance) + pull)
    return probability.with_array(result)


def _local_mean(image: Volume, weights: np.ndarray, points_lps: np.ndarray) -> np.ndarray:
    blocks = image.grid.coarsened(np.full(3, _BLOCK), partial=True)

    def summed(array: np.ndarray) -> np.ndarray:
        for axis, count in enumerate(array.shape):
            array = np.add.reduceat(array, range(0, count, _BLOCK), axis)
        return values_at(Volume(ndimage.gaussian_filter(array, 1), blocks.affine), points_lps)

    return np.asarray(summed(image.array * weights) / (summed(weights) + 1e-6))
