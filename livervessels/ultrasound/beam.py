"""Which way the beam runs through a volume. The network expects it down the second axis."""

import numpy as np
from scipy import ndimage

from livervessels.methods.masks import eroded
from livervessels.methods.sampling import even_directions
from livervessels.values.volume import Volume, indices

_POINTS = 20_000
_TRUST_IN_TRACKING = 3.0  # How much better the opposite direction must score.


def beam_axes(glimpse: Volume, lit: np.ndarray, known_lps: np.ndarray | None) -> np.ndarray:
    """Three unit vectors in LPS, a row each. The second runs along the beam, away from the probe.

    `glimpse` lies on an axial grid of about 2 mm. `known_lps` is the direction that tracking gives.
    """
    sector, beam = _Sector(glimpse.array, lit), known_lps
    if beam is None:
        directions = even_directions(1500)
        scores = sector.scores(directions)
        near_best = directions @ directions[scores.argmax()] > 0.9
        beam = (np.exp(scores - scores.max()) * near_best) @ directions
    across, along = _tightest(sector.points, np.linalg.svd(beam[None])[2][1:])
    axes = np.array([across, beam / np.linalg.norm(beam), along])
    # The other two get their sense from the picture too, so a file's axis order does not matter.
    needed = (0, 0 if known_lps is None else _TRUST_IN_TRACKING, 0)
    reverse = sector.scores(-axes) - sector.scores(axes) > needed
    return np.asarray(axes * np.where(reverse, -1, 1)[:, None])


class _Sector:
    """Moments of the shape and the texture, from which any direction is quickly scored."""

    def __init__(self, image: np.ndarray, lit: np.ndarray) -> None:
        voxels = _some_voxels(lit)
        size = np.sqrt(voxels.var(axis=0).mean())
        self.points = points = (voxels - voxels.mean(axis=0))[:, ::-1] / size
        self._spread = points.T @ points / len(points)
        self._skew = np.array([(axis * points.T) @ points for axis in points.T]) / len(points)

        core = eroded(lit, 3)  # Out of the filters' reach of the sector's edge.
        voxels = _some_voxels(core) if core.sum() > 100 else voxels
        root = np.sqrt(image)
        broad = ndimage.uniform_filter(root, 5)
        self._detail, self._shadows = _slopes(root - broad, voxels), _slopes(broad, voxels)
        greys = root[tuple(voxels.T)]
        self._brighter = (greys / greys.mean() - 1) @ voxels[:, ::-1] / size / len(voxels)

    def scores(self, directions: np.ndarray) -> np.ndarray:
        """Each unit vector's log odds. The weights are a fit to simulated scans, cropped or not."""

        def along(moment: np.ndarray) -> np.ndarray:
            return np.asarray(np.einsum("na,...ab,nb->...n", directions, moment, directions))

        variance = along(self._spread)
        widening = directions @ self._skew.trace() - (along(self._skew) * directions.T).sum(axis=0)
        lopsided = np.square(directions @ self._spread).sum(axis=1) - variance**2
        return np.asarray(
            (17 * widening - 12 * directions @ self._brighter) / np.sqrt(variance)
            - 10 * np.sqrt(lopsided + 1e-3)
            + 2 * np.log(variance)
            + 10 * along(self._detail)  # Echoes change fastest along the beam,
            - 5 * along(self._shadows)  # and shadows across it.
        )


def _some_voxels(mask: np.ndarray) -> np.ndarray:
    voxels = indices(mask)
    return voxels[:: len(voxels) // _POINTS + 1]


def _slopes(image: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """The structure tensor over `voxels`, in LPS, with a trace of one."""
    flat, here = image.ravel(), np.ravel_multi_index(tuple(voxels.T), image.shape)[:, None]
    steps = np.cumprod([1, *image.shape[:0:-1]])
    slopes = flat.take(here + steps, mode="clip") - flat.take(here - steps, mode="clip")
    tensor = slopes.T @ slopes
    return np.asarray(tensor / (tensor.trace() + 1e-12))


def _tightest(points: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The two axes in `plane` along which `points` need the smallest box, the shorter first."""
    turns = np.radians(np.arange(0, 180, 3))
    axes = np.column_stack([np.cos(turns), np.sin(turns)]) @ plane
    widths = np.ptp(axes @ points.T, axis=1).reshape(2, -1)
    best = int(widths.prod(axis=0).argmin())
    return np.asarray(axes.reshape(2, -1, 3)[np.argsort(widths[:, best]), best])
