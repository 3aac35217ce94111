"""Cropping a volume to what it holds."""

import numpy as np

from livervessels.values.volume import Volume


def tight(mask: Volume, margin_mm: float = 0) -> Volume:
    """`mask` cropped to its content and a margin, or to one voxel if it is empty."""
    rows = np.asarray(mask.array.any(axis=2))
    if not rows.any():
        return Volume(mask.array[:1, :1, :1], mask.affine)
    steps = np.ceil(margin_mm / mask.grid.spacing_mm - 1e-3).astype(int).tolist()
    spans = map(np.flatnonzero, (rows.any(axis=1), rows.any(axis=0), mask.array[rows].any(axis=0)))
    window = tuple(
        slice(max(int(span[0]) - step, 0), min(int(span[-1]) + step + 1, count))
        for span, step, count in zip(spans, steps, mask.array.shape, strict=True)
    )
    return Volume(mask.array[window], mask.grid.cropped(window).affine)


def kept_map(probability: Volume) -> Volume:
    """A probability map in bytes, with few levels and mostly zero, so that it is small to store."""
    return tight(probability.with_array((probability.array * 15 + 0.5).astype(np.uint8) * 17), 2)
