"""Voxels as a stream of slices, so that a long scan is never held twice."""

from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from isal import igzip

from livervessels.values.volume import Grid, Volume


def planes_of(part: Volume, grid: Grid) -> Iterator[np.ndarray]:
    """Each slice of `part`, padded with zeros to `grid`. One array is refilled for them all."""
    slices, *window = grid.window_of(part.grid)
    kind = np.uint8 if part.array.dtype == bool else part.array.dtype.newbyteorder("<")
    empty, plane = np.zeros((2, *grid.shape[1:]), kind)
    for k in range(grid.shape[0]):
        if inside := slices.start <= k < slices.stop:
            plane[tuple(window)] = part.array[k - slices.start]
        yield plane if inside else empty


def write_gzip(file: IO[bytes], parts: Iterable[bytes | np.ndarray]) -> None:
    with igzip.IGzipFile("", "wb", 1, file, mtime=0) as packed:
        for part in parts:
            packed.write(memoryview(part).cast("B"))  # type: ignore[arg-type]
