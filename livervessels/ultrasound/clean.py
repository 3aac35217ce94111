"""From any volume to the network's input: downsampled, turned to the beam, and normalised."""

import numpy as np
from scipy import ndimage

from livervessels.methods.masks import eroded
from livervessels.methods.resample import Device, resample, shrunk
from livervessels.values.errors import InputError
from livervessels.values.volume import Grid, Volume

MAX_VOXELS = 30_000_000
MIN_THICKNESS_MM = 8.0
LIT = 1e-5  # Anything darker was not imaged, or is black.
_GLIMPSE_MM = 2.0
_MARGIN_MM = 3.0


def clean(
    volume: Volume, spacing_mm: float, beam_lps: np.ndarray | None = None, device: Device = "cpu"
) -> Volume:
    """The imaged sector in multiples of its mean, with the beam running down the second axis.

    The grid follows from the picture, and from `beam_lps` if that is known, so a file's axis
    order does not matter.
    """
    floor, top = _range(volume.array)
    small = shrunk(volume.reordered(), spacing_mm, (floor, top), device)
    grey = small.array
    grey -= floor
    grey /= top - floor
    glimpse = resample(small, Grid.covering(small.grid.bounds, _GLIMPSE_MM), device=device)
    sector = glimpse.with_array(glimpse.array > LIT).points_lps()
    if len(sector) < 100 or np.linalg.eigvalsh(np.cov(sector.T))[0] * 12 < MIN_THICKNESS_MM**2:
        raise InputError(
            f"What was imaged is under {MIN_THICKNESS_MM:g} mm thick: sweep across the liver."
        )
    grid = Grid.turned(sector, _beam_axes(glimpse, beam_lps), spacing_mm, _MARGIN_MM)
    if np.prod(grid.shape) > MAX_VOXELS:
        raise InputError("The imaged region is far larger than a liver: check the calibration.")
    image = resample(small, grid, device=device)
    lit = image.array > LIT
    return image.with_array(image.array / image.array.mean(where=lit))


def _range(array: np.ndarray) -> tuple[float, float]:
    """The background's value and the brightest. Where NaN is the background, black is zero."""
    if array.dtype.kind != "f" or (finite := np.isfinite(array)).all():
        return float(array.min()), float(array.max())
    return float(array.min(where=finite, initial=0)), float(array.max(where=finite, initial=0))


def _beam_axes(glimpse: Volume, known_lps: np.ndarray | None) -> np.ndarray:
    """Three unit vectors in LPS, a row each. The second runs along the beam, away from the probe.

    Echoes change fastest along the beam. A sector widens with depth, and its detail fades.
    """
    lit = glimpse.array > LIT
    core = eroded(lit, 2)
    inside = core if core.sum() > 100 else lit
    root = np.sqrt(glimpse.array)
    detail = root - ndimage.uniform_filter(root, 5)  # Without the broad edges of shadows.
    slopes = np.stack([slope[inside] for slope in np.gradient(detail)[::-1]], axis=1)
    energy = np.linalg.norm(slopes, axis=1) + 1e-9
    points = glimpse.with_array(inside).points_lps()
    points -= points.mean(axis=0)

    def towards_probe(axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much the sector narrows, and its detail grows, along each axis."""
        places = points @ axes.T
        places /= places.std(axis=0) + 1e-6
        return (places * places * places).mean(axis=0), energy @ places / energy.sum()

    if known_lps is None:
        strengths, candidates = np.linalg.eigh(np.cov(slopes.T))
        scores = strengths / (strengths[2] + 1e-12) + 0.9 * np.abs(towards_probe(candidates.T)[0])
    beam = candidates[:, scores.argmax()] if known_lps is None else known_lps
    across, along = _tightest(points, np.linalg.svd(beam[None])[2][1:])
    axes = np.array([across, beam, along])
    narrowing, sharpening = towards_probe(axes)
    benefit_of_doubt = (0, 0 if known_lps is None else 0.4, 0)
    return np.asarray(
        axes * np.where(1.5 * narrowing + sharpening > benefit_of_doubt, -1, 1)[:, None]
    )


def _tightest(points: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The two axes in `plane` along which `points` need the smallest box, the shorter first."""
    turns = np.radians(np.arange(0, 180, 3))
    axes = np.column_stack([np.cos(turns), np.sin(turns)]) @ plane
    widths = np.ptp(axes @ points[:: len(points) // 20_000 + 1].T, axis=1).reshape(2, -1)
    best = int(widths.prod(axis=0).argmin())
    return np.asarray(axes.reshape(2, -1, 3)[np.argsort(widths[:, best]), best])
